"""What the scenarios do not reach: errors, streaming, the bridge, ghosts and WebLLM."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.js.tools import node
from tests.support.npcs.body import streamed

PRELUDE = """
    const body = await import("offhours-client/npc");
    const store = body.createSDKStore(), run = (thunk) => store.dispatch(thunk).unwrap();
    const failure = (thunk) => run(thunk).then(() => null, (error) => error.message);
    const cortex = body.createOpenAICortex({ url: given.modelUrl, model: "scripted" });
    const server = { apiUrl: given.apiUrl }, turn = { ...server, cortex, text: "Come along." };
    const brom = () => store.dispatch(body.setNPCInfo({ id: "brom", persona: "Brom, a smith.", rulesetId: "rpg" }));
"""
FOLLOWS = {"action": {"type": "FOLLOW"}, "dialogue": '*nods* Lead on, "Zoë" 😀. Now'}


@pytest.fixture
def js(server, model, script):
    script["NpcAnswer"] = FOLLOWS
    return lambda program: node(PRELUDE + program, apiUrl=server.url, modelUrl=model.url)


def test_a_missing_or_bad_input_is_named(js):
    messages = js("""
        const early = [await failure(body.processNPC(turn)), await failure(body.processNPC({ ...turn, npcId: "constructor" }))];
        brom();
        const slips = [{ apiUrl: "" }, { text: " " }, { cortex: null }, { path: "proces" }, { now: { day: 1, time: "25:00" } }, { text: "x".repeat(9000) }];
        return [
          ...early,
          ...(await Promise.all(slips.map((slip) => failure(body.processNPC({ ...turn, ...slip }))))),
          await failure(body.restore({ save: { format: "offhours.npcs", version: 2 } })),
          await failure(body.runGhost({ ...turn, suite: { steps: [{ observation: "Hi", expect: { acton: null } }] } })),
        ];
    """)
    causes = [
        "npcId",
        "no persona",
        "apiUrl",
        "text",
        "cortex",
        "path",
        "now.time",
        "8000",
        "version",
        "acton",
    ]
    assert [cause in message for cause, message in zip(causes, messages, strict=True)] == [
        True
    ] * 10


def test_the_seven_slices_follow_a_turn(js, script):
    script["NpcAnswer"] = streamed(FOLLOWS)
    pieces, statuses, state = js("""
        const pieces = [], statuses = new Set();
        store.subscribe(() => statuses.add(store.getState().cortex.status));
        brom();
        await run(body.processNPC({ ...turn, memory: body.createInMemory(), onSpeech: (words) => pieces.push(words) }));
        await run(body.loadRulesets(server));
        await run(body.validateAction({ ...server, action: { type: "FLY" } }));
        return [pieces, [...statuses], store.getState()];
    """)
    assert "".join(pieces) == 'Lead on, "Zoë" 😀. Now'
    assert statuses == ["idle", "loading", "ready", "thinking"]
    assert set(state) == {
        "npc",
        "directive",
        "memory",
        "cortex",
        "bridge",
        "soul",
        "ghost",
        "sdkApi",
    }
    assert state["npc"]["byId"]["brom"]["state"] == {"following": True}
    assert [run["status"] for run in state["directive"]["runs"]] == ["completed"]
    assert "Come along." in state["memory"]["stored"][0]["text"]
    assert "rpg" in state["bridge"]["rulesets"] and not state["bridge"]["lastValidation"]["valid"]


def test_only_a_verdict_that_the_mind_signed_verifies(js):
    claims, *refusals = js("""
        brom();
        const keys = await (await fetch(`${given.apiUrl}/.well-known/jwks.json`)).json();
        const verdict = await run(body.processNPC({ ...turn, turnId: "t1" }));
        const soul = await run(body.exportSoul({ ...server, npcId: "brom" }));
        const [head, , seal] = verdict.signature.split(".");
        const forged = { signature: [head, btoa('{"kind":"verdict" }').replaceAll("=", ""), seal].join(".") };
        const verify = (one) => body.verifyVerdict(one, keys).catch((error) => error.message);
        const edited = { ...soul, soul: { ...soul.soul, persona: "A king." } };
        return [await verify(verdict), await verify(forged), await verify(soul), await failure(body.importSoul({ ...server, signed: edited }))];
    """)
    assert (claims["sub"], claims["jti"], claims["action"]) == ("brom", "t1", {"type": "FOLLOW"})
    for cause, message in zip(
        ("does not hold", "not a verdict", "has changed"), refusals, strict=True
    ):
        assert cause in message


def test_only_a_verdict_from_elsewhere_is_held_to_the_clock(js, clock):
    clock.set(datetime.now(UTC) - timedelta(minutes=7))
    own, other = js("""
        brom();
        const keys = await (await fetch(`${given.apiUrl}/.well-known/jwks.json`)).json();
        const verdict = await run(body.processNPC(turn));
        return Promise.all([verdict, { ...verdict }].map((one) => body.verifyVerdict(one, keys).catch((e) => e.message)));
    """)
    assert own["sub"] == "brom" and '"exp"' in other


def test_a_write_that_lands_after_a_cancel_is_removed(js):
    cancelled, timed_out, late, left = js("""
        brom();
        const real = body.createInMemory();
        let begun, land, removed;
        const [begins, landing, removal] = [(r) => (begun = r), (r) => (land = r), (r) => (removed = r)].map((f) => new Promise(f));
        const memory = {
          ...real,
          store: async (id, items) => (begun(), await landing, real.store(id, items)),
          replace: async (id, items) => (removed(await real.all(id)), real.replace(id, items)),
        };
        const running = store.dispatch(body.processNPC({ ...turn, memory }));
        await begins;
        const waiting = await store.dispatch(body.processNPC({ ...turn, timeoutMs: 10 }));
        running.abort();
        const { meta, error } = await running;
        land();
        const late = await removal, { npcs, memories } = await run(body.snapshot({ memory }));
        return [[meta.aborted, error.playerMessage], waiting.error.name, late.length, [npcs[0].state, memories, await real.all("brom")]];
    """)
    assert (cancelled, timed_out) == ([True, "Cancelled."], "TimeoutError")
    assert (late, left) == (2, [{}, {}, []])


def test_a_listener_that_throws_does_not_fail_a_turn_in_our_store_or_a_games_own(js):
    outcomes = js("""
        const { configureStore } = await import("@reduxjs/toolkit");
        const middleware = (defaults) => defaults({ serializableCheck: false }).concat(body.sdkApi.middleware);
        const own = configureStore({ reducer: body.sdkReducers, middleware, enhancers: (all) => all({ autoBatch: false }) });
        const outcomes = [];
        for (const one of [store, own]) {
          one.dispatch(body.setNPCInfo({ id: "brom", persona: "Brom, a smith.", rulesetId: "rpg" }));
          const isFollowing = () => one.getState().npc.byId.brom.state.following;
          one.subscribe(() => { if (one === store || isFollowing()) throw new Error("The listener failed."); });
          const memory = body.createInMemory();
          const { valid } = await one.dispatch(body.processNPC({ ...turn, memory })).unwrap();
          outcomes.push([valid, isFollowing(), (await memory.all("brom")).length]);
        }
        return outcomes;
    """)
    assert outcomes == [[True, True, 2]] * 2


def test_whatever_hangs_is_given_up_and_works_the_next_time(js):
    """Long timers fire at once here, so each call meets its own default time limit."""
    failures, loads = js("""
        brom();
        const { sharedCortex } = await import("../client-js/dist/npc/cortex/shared.js");
        const [never, realTimeout, realFetch] = [() => new Promise(() => {}), setTimeout, fetch];
        let [loads, tokens] = [0, 0];
        const downloaded = sharedCortex(async ({ report }) => (loads++ ? cortex : never(report(0.5))));
        const apiKey = () => (tokens++ ? "" : never());
        const tell = (promise) => promise.then(() => "It ended.", (error) => error.message);

        globalThis.setTimeout = (work, ms) => realTimeout(work, ms >= 60_000 ? ms / 10_000 : ms);
        globalThis.fetch = (_, { signal } = {}) => new Promise((_, reject) => signal?.addEventListener("abort", reject));
        const failures = [
          await tell(run(body.loadRulesets(server))),
          await tell(run(body.processNPC({ ...turn, apiKey }))),
          await tell(run(body.loadCortex(downloaded))),
          await tell(cortex.complete("Hello.")),
          await tell(run(body.observe({ npcId: "brom", text: "Rain.", memory: body.createInMemory(never) }))),
        ];
        Object.assign(globalThis, { setTimeout: realTimeout, fetch: realFetch });
        return [[...failures, await tell(run(body.processNPC({ ...turn, apiKey, cortex: downloaded })))], loads];
    """)
    causes = ["The server", "The", "Loading the model", "The model", "The memory engine"]
    for cause, message in zip(causes, failures[:-1], strict=True):
        assert message.startswith(cause) and "time limit" in message
    assert (failures[-1], loads) == ("It ended.", 2)


def test_a_ghost_plays_a_copy_and_every_expectation_can_fail(js):
    ghost, state = js("""
        brom();
        const right = { action: "FOLLOW", dialogueContains: "LEAD", state: { following: true } };
        const wrong = { valid: false, action: null, dialogueContains: ["halt"], dialogueContainsAny: ["x1"], dialogueLacks: "on", state: { following: 1 } };
        const steps = [right, wrong].map((expect) => ({ observation: "Come.", expect }));
        return [await run(body.runGhost({ ...turn, suite: { steps } })), store.getState().npc.byId.brom.state];
    """)
    assert [len(result["failures"]) for result in ghost["results"]] == [0, 6]
    assert (ghost["status"], state) == ("failed", {})


def test_webllm_is_used_only_when_asked_for_and_the_gpu_can_run_it(js):
    """With a stand-in engine: WebLLM's weights have not been run."""
    output, progress, call, others = js("""
        const standIn = `export async function CreateMLCEngine(id, config) {
          config.initProgressCallback({ progress: 0.5 });
          const create = async function* (request) {
            globalThis.call = { id, appConfig: config.appConfig, ...request };
            for (const content of ["Hal", "t."]) yield { choices: [{ delta: { content } }] };
            yield { choices: [{ delta: {}, finish_reason: request.stop ? "abort" : "stop" }] };
          };
          return { chat: { completions: { create } } };
        }`;
        const asUrl = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
        (await import("node:module")).register(asUrl(`export const resolve = (name, context, next) =>
          next(name === "@mlc-ai/web-llm" ? ${JSON.stringify(asUrl(standIn))} : name, context);`));
        const { createBrowserCortex } = await import("offhours-client/browser");
        const withAdapter = (adapter) => Object.defineProperty(globalThis, "navigator", {
          value: { gpu: { requestAdapter: async () => adapter } }, configurable: true });
        const start = (webllm) => createBrowserCortex("smollm2-360m", { webllm }).init().catch((e) => e.message);

        withAdapter({ features: new Set(["shader-f16"]) });
        const progress = [], model = createBrowserCortex("smollm2-360m", { webllm: { appConfig: { own: 1 } } });
        await model.init((share) => progress.push(share));
        const cut = await model.complete("Hi", { stop: ["t."] }).catch((error) => error.message);
        const output = [cut, await model.complete("Hi", { jsonSchema: { type: "object" } })];
        const others = [await start(undefined)];
        for (const adapter of [null, { features: new Set() }]) others.push((withAdapter(adapter), await start(true)));
        return [output, progress, call, others];
    """)
    assert output == ["The model's answer was cut off (abort).", "Halt."]
    assert (progress, call["appConfig"]) == ([0.5], {"own": 1})
    assert call["id"] == "SmolLM2-360M-Instruct-q4f16_1-MLC"
    assert call["response_format"] == {"type": "json_object", "schema": '{"type":"object"}'}
    assert ["wasmUrl" in message for message in others] == [True] * 3
