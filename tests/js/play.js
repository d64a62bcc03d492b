/** Plays steps of scenarios.json on a JavaScript body, and gives what happened at each. */

import { Faults } from "./faults.js";

export async function play(body, createMemory, { apiUrl, modelUrl, keys, npc, path, steps }) {
  const [store, faults] = [body.createSDKStore(), new Faults(apiUrl)];
  const run = (thunk) => store.dispatch(thunk).unwrap();
  const endpoint = body.createOpenAICortex({ url: modelUrl, model: "scripted" });
  const memory = createMemory(faults.before("embedder", bagOfWords));
  const npcId = npc.id;
  const failure = ({ message, playerMessage }) => ({ error: { message, playerMessage } });
  let saved, signature;

  const deeds = {
    async say({ during, fault, forged, listener, ...turn }) {
      const seen = { streamed: "", pieces: 0 };
      async function complete(prompt, options) {
        seen.prompt = prompt;
        await faults.pass("inference");
        if (during) await take(during);
        return endpoint.complete(prompt, options);
      }
      const cancelling = new AbortController();
      const strike = (how) => {
        if (how === "is cancelled") cancelling.abort();
        if (how === "goes stale") deeds.update({ changes: { asleep: true } });
      };
      const listen = () => {
        if (!listener || store.getState().directive.runs.at(-1).status === "running") return;
        if (listener === "cancels") running.abort();
        else throw new Error("The listener failed.");
      };
      faults.begin({ fault, forged: forged === "replay" ? { signature } : forged, strike });
      const running = store.dispatch(
        body.processNPC({
          ...{ ...turn, apiUrl, npcId, path, keys, signal: cancelling.signal },
          cortex: { init: faults.before("load", endpoint.init), complete },
          memory: faults.memory(memory),
          timeoutMs: fault?.how === "times out" ? 200 : undefined,
          onSpeech(words) {
            Object.assign(seen, { streamed: seen.streamed + words, pieces: seen.pieces + 1 });
            listen();
          },
        }),
      );
      const unsubscribe = store.subscribe(listen);
      const outcome = await running.unwrap().then((verdict) => ({ verdict }), failure);
      unsubscribe();
      signature = outcome.verdict?.signature || signature;
      const [state, { passed }] = [store.getState().npc.byId[npcId]?.state ?? null, faults];
      faults.begin({});
      const remembered = (await memory.all(npcId)).map(({ text }) => text);
      return { ...seen, ...outcome, state, passed, remembered };
    },
    together: (step) => Promise.all(step.steps.map(take)),
    observe: (step) => run(body.observe({ ...step, npcId, memory })),
    forget: (step) => run(body.forget({ ...step, npcId, memory })),
    update: ({ changes }) => store.dispatch(body.updateNPCState({ id: npcId, changes })),
    remove: () => store.dispatch(body.removeNPC(npcId)),
    save: async () => (saved = await run(body.snapshot({ memory }))),
    async load({ save = saved, fault }) {
      faults.begin({ fault });
      return run(body.restore({ save, memory })).catch(failure);
    },
    look: () => run(body.snapshot({ memory })),
    exportSoul: () => run(body.exportSoul({ apiUrl, npcId, memory })),
    importSoul: ({ signed }) => run(body.importSoul({ apiUrl, signed, memory })),
  };
  const take = (step) => deeds[step.do](step);

  store.dispatch(body.setNPCInfo(npc));
  const results = [];
  for (const step of steps) results.push(await take(step));
  return JSON.parse(JSON.stringify(results));
}

/** An embedder under which texts are alike when they share words. */
function bagOfWords(text) {
  const vector = Array(512).fill(0);
  for (const word of text.toLowerCase().match(/\w+/g) ?? []) {
    vector[[...word].reduce((hash, letter) => (hash * 131 + letter.codePointAt(0)) % 509, 7)] += 1;
  }
  return vector;
}
