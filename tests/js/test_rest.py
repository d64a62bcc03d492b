import json
import sys

import pytest

from tests.js.tools import node, run
from tests.support.api import Persona
from tests.support.exports import long_whatsapp
from tests.support.life import calling, follow_up
from tests.support.media.samples import photo
from tests.support.script import in_order, reply, send_photo
from tests.support.servers import ROOT

PRELUDE = """
    const { Offhours } = await import("offhours-client");
    const server = new Offhours({ url: given.url });
    const all = async (items) => { const found = []; for await (const item of items) found.push(item); return found; };
"""


def test_the_types_are_those_of_the_openapi_document(server):
    document = run(sys.executable, "scripts/print_openapi.py").stdout
    assert json.loads(document) == server.http.get("/openapi.json").json()
    written = run("npm", "run", "--silent", "types", typed=document).stdout
    is_current = written == (ROOT / "client-js/src/rest/schema.ts").read_text("utf-8")
    assert is_current, "The API has changed. Run `make types`."


def test_filters_repeats_notices_and_flags_reach_a_program(server, persona, script, clock):
    clock.set("2027-03-12T12:00Z")
    meds = follow_up("2027-03-13T10:17", user_asked=True, repeat="daily")
    asked = calling(meds, follow_up("sixish", user_asked=True), text="**will** do")
    script["Plan"] = in_order(asked, asked, {"mode": "silent", "flags": ["user_is_minor"]})
    program = """
        const chat = server.persona(given.id).conversation("sam");
        await chat.configure({ filters: ["markdown"] });
        const { replies, notices } = await chat.send("remind me", { wait: 30 });
        const [{ repeat }] = await all(chat.turns("follow_up"));
        const { plan } = await chat.trace((await chat.send("i'm 14", { wait: 30 })).turn.id);
        for await (const { type, data } of chat.events({ after: 0 }))
            if (type === "conversation.flagged")
                return [replies[0].text, notices[0].kind, repeat, plan.mode, plan.flags, data.flag];
    """
    assert node(PRELUDE + program, url=server.url, id=persona.id) == [
        *("will do", "reminder_missed", "daily"),
        *("silent", ["user_is_minor"], "user_is_minor"),
    ]


def test_a_room_from_making_to_erasure_with_a_key_and_a_token(server, persona):
    program = """
        const room = server.room("a+b@c"), kim = { person_id: "kim" };
        await room.update({ title: "Flat", persona_ids: [given.id], settings: { talkativeness: 0 } });
        const { message, replies } = await room.send("tea?", { ...kim, mentions: [given.id], wait: 30 });
        const later = await room.speakFirst({ persona_id: given.id, at: "2040-01-09T12:00Z" });
        await room.cancel(later.turn.id);
        const turns = (await all(room.turns())).map((turn) => turn.status);

        const { last_event_id: after } = await room.latest();
        const key = async () => (await room.createToken({ person_id: "lee", name: "Lee" })).token;
        const lees = new Offhours({ url: given.url, key }).room("a+b@c");
        const files = [new Uint8Array(given.photo)];
        const { id, attachments } = (await lees.send("look", { reply_to: message.id, files })).message;
        const { type } = await lees.download(attachments[0].id);
        await lees.edit(id, "see");
        await lees.react(message.id, "👍");
        await room.react(message.id, "😂", kim);
        await room.react(message.id, null, kim);
        const reacted = (await room.message(message.id)).reactions.map((one) => one.author.name);
        let heard;
        for await (const { room_id, data } of lees.events({ after, types: ["message.edited"] }))
            if (data.text) { heard = [room_id, data.text, data.reply_to === message.id]; break; }
        await lees.delete(id);
        await lees.leave("lee");

        const left = [(await all(room.messages())).length, (await all(room.members())).length];
        const listed = async (query) => (await all(server.rooms(query))).map((one) => one.title);
        const lists = [await listed(kim), await listed({ person_id: "lee" })];
        const exported = JSON.stringify(await room.export()).includes("tea?");
        await room.erase();
        const gone = await room.get().catch((error) => error.code);
        return [replies[0].author.name, turns, type, reacted, heard, left, lists, exported, gone];
    """
    assert node(PRELUDE + program, url=server.url, id=persona.id, photo=list(photo())) == [
        *("Mira", ["cancelled", "completed"], "image/jpeg", ["Lee"], ["a+b@c", "see", True]),
        *([2, 1], [["Flat"], []], True, "room_not_found"),
    ]


def test_a_persona_is_made_talked_to_exported_and_erased(server, persona):
    program = """
        const mira = server.persona(given.id), chat = mira.conversation("a+b@c");
        await chat.configure({ pace: "instant" });
        const { replies } = await chat.send("héllo 😀", { wait: 30 });
        const facts = Array.from({ length: 120 }, (_, n) => ({ statement: `Fact number ${n}.` }));
        for (const fact of facts) await mira.addFact(fact);
        await server.restore(await mira.export(), "first");
        const archive = await new Response(await server.persona("first").exportStream()).blob();
        await server.persona("first").erase();
        await server.restore(archive, "twin");
        const twin = server.persona("twin");
        const copied = await all(twin.conversation("a+b@c").messages());
        const kept = (await all(twin.facts())).filter((fact) => fact.statement.startsWith("Fact n"));
        await twin.erase();
        const failure = await twin.get().catch(({ name, status, code }) => [name, status, code]);
        const badId = await (async () => mira.conversation(".."))().catch((error) => error.message);
        return [replies.map((one) => one.text), copied.map((one) => one.text), kept.length, failure, badId];
    """
    assert node(PRELUDE + program, url=server.url, id=persona.id) == [
        ["hello!"],
        ["héllo 😀", "hello!"],
        120,
        ["ApiError", 404, "persona_not_found"],
        '".." cannot be an id.',
    ]


def test_a_message_whose_answer_is_lost_is_sent_again_and_stored_once(server, chat):
    program = """
        let sent = 0;
        const lossy = async (request) => {
          const response = await fetch(request);
          return ++sent === 1 ? new Response("<h1>Bad Gateway</h1>", { status: 502 }) : response;
        };
        const chat = new Offhours({ url: given.url, fetch: lossy }).persona(given.id).conversation("u1");
        await chat.send("once", { wait: 30 });
        return sent;
    """
    assert node(PRELUDE + program, url=server.url, id=chat.path.split("/")[3]) == 2
    assert chat.texts("user") == ["once"]


@pytest.mark.parametrize("poll", [False, True])
def test_events_resume_through_a_cut_a_proxys_502_and_an_expired_token(server, script, clock, poll):
    persona = Persona.create(server)
    persona.chat().send("earlier", wait=30)
    program = """
        const fs = await import("node:fs");
        const backend = server.persona(given.id).conversation("u1");
        let tokens = 0, faults = 0, drops = 0, cut;
        const key = async () => (await backend.createToken(++tokens * 600)).token;
        const throughProxy = async (request) => {
          if (faults-- > 0) return new Response("Bad Gateway", { status: 502 });
          cut = new AbortController();
          return fetch(request, { signal: AbortSignal.any([request.signal, cut.signal]) });
        };
        const chat = new Offhours({ url: given.url, key, fetch: throughProxy }).persona(given.id).conversation("u1");
        const seen = [];
        for await (const event of chat.events({ poll: given.poll, onDisconnect: () => drops++ })) {
          if (event.type === "stream.ready" && !seen.length) {
            seen.push("ready");
            await backend.send("hi", { wait: 30 });
          }
          if (event.type !== "message.sent") continue;
          seen.push(event.data.text);
          if (event.data.text === "four") break;
          if (event.data.text === "three") {
            const offset = fs.readFileSync(given.clock);
            offset.writeDoubleLE(offset.readDoubleLE() + 601); // The server's clock passes the token's end.
            fs.writeFileSync(given.clock, offset, { flag: "r+" });
            faults = 2;
            cut.abort();
            await backend.send("more", { wait: 30 });
          }
        }
        return [seen, tokens, drops >= 2];
    """
    script["Plan"] = in_order(reply("uno", "dos", "three"), reply("four"))
    seen = node(PRELUDE + program, url=server.url, id=persona.id, poll=poll, clock=str(clock.path))
    assert seen == [["ready", "uno", "dos", "three", "four"], 2, True]


def test_a_stream_ends_on_a_refusal_or_an_abort(server, persona):
    program = """
        const refused = await all(server.persona("nobody").conversation("u").events()).catch((e) => e.status);
        const stop = new AbortController(), types = [];
        for await (const event of server.events({ signal: stop.signal })) {
          types.push(event.type);
          setTimeout(() => stop.abort(), 10);
        }
        return [refused, types[0]];
    """
    assert node(PRELUDE + program, url=server.url) == [404, "stream.ready"]


def test_a_dm_with_a_photo_a_quote_an_edit_and_a_regeneration(server, persona):
    program = """
        const chat = server.persona(given.id).conversation("u1");
        const { message, replies: [hers] } = await chat.send("", { files: [Uint8Array.from(given.photo)], wait: 30 });
        const { type } = await chat.download(message.attachments[0].id);
        await chat.typing();
        await chat.react(hers.id, "👍");
        const { reactions } = await chat.message(hers.id);
        await chat.react(hers.id, null);
        const { text } = await chat.edit(message.id, "look");
        const { turn } = await chat.send("this", { reply_to: hers.id, wait: 30 });
        const unread = await chat.markRead(hers.id);
        const { status } = await chat.regenerate(turn.id, { hint: "shorter", wait: 30 });
        await chat.delete(message.id);
        return [type, reactions[0].emoji, text, unread, status, (await all(chat.messages())).length];
    """
    seen = node(PRELUDE + program, url=server.url, id=persona.id, photo=list(photo()))
    assert seen == ["image/jpeg", "👍", "look", 1, "completed", 3]


def test_webhooks_keys_and_usage(server, persona, receiver):
    program = """
        const made = await server.createWebhook({ url: given.receiver, types: ["message.sent"] });
        const hook = server.webhook(made.id), chat = server.persona(given.id).conversation("u1");
        const key = await server.createKey({ name: "app", scopes: ["chat"] });
        await chat.send("hi", { wait: 30 });
        let sent;
        for await (sent of chat.events({ after: 0, types: ["message.sent"] })) if (sent.type !== "stream.ready") break;
        while (!(await all(hook.deliveries("delivered"))).length);
        await hook.resend(sent.id);
        await hook.replay(sent.id);
        const isNew = (await hook.rotate()) !== made.secret;
        await hook.update({ enabled: false });
        const { enabled } = await hook.get();
        await hook.delete();
        await server.revokeKey(key.id);
        const [used] = await all(server.usage({ group_by: "persona" }));
        const today = (await server.insights({ persona_id: given.id })).at(-1);
        return [today.active_people, sent.type, isNew, enabled, await all(server.webhooks()), (await all(server.keys())).some(({ id }) => id === key.id), used.prompt_tokens];
    """
    seen = node(PRELUDE + program, url=server.url, id=persona.id, receiver=receiver.url)
    assert seen == [1, "message.sent", True, False, [], False, 10]


def test_a_person_from_a_link_to_erasure(server, persona):
    program = """
        const kim = server.person("kim"), mira = server.persona(given.id);
        await kim.update({ name: "Kim" });
        await mira.conversation("web").configure({ person_id: "kim" });
        await mira.conversation("phone").link((await kim.createLinkCode()).code);
        const seen = [(await kim.get()).name, (await all(kim.conversations())).length];
        seen.push((await all(mira.conversations({ q: "we", order: "recent" }))).length);
        seen.push((await kim.export()).conversations.length);
        const waits = [0, 40];
        const cutShort = ({ url, method }) => fetch(`${url}?wait=${waits.shift()}`, { method });
        await new Offhours({ url: given.url, fetch: cutShort }).person("kim").erase();
        return [...seen, [...waits, ...(await all(server.people("kim")))]];
    """
    assert node(PRELUDE + program, url=server.url, id=persona.id) == ["Kim", 2, 1, 2, []]


def test_a_chat_export_is_imported(server, persona):
    program = """
        const chat = server.persona(given.id).conversation("kim"), file = new Blob([given.text]);
        const { details } = await chat.importFile(file).catch((error) => error);
        const { id } = await chat.importFile(file, { persona_speaker: "Mira" });
        const { status, imported } = await chat.importProgress(id, { wait: 30 });
        return [details.choices.persona_speaker.map(({ value }) => value), status, imported];
    """
    found = node(PRELUDE + program, url=server.url, id=persona.id, text=long_whatsapp(500))
    assert found == [["Kim", "Mira"], "completed", 500]


def test_a_channel(server, persona, receiver):
    program = """
        const fields = { kind: "telegram", token: "1:a", open_to: "anyone", base_url: given.receiver };
        const channel = server.channel((await server.createChannel({ persona_id: given.id, ...fields })).id);
        await channel.update({ enabled: false, open_to: ["7"] });
        const seen = [(await channel.get()).open_to, (await all(server.channels(given.id)))[0].status];
        await channel.delete();
        return [...seen, await all(server.channels(given.id))];
    """
    seen = node(PRELUDE + program, url=server.url, id=persona.id, receiver=receiver.url)
    assert seen == [["7"], "disabled", []]


def test_her_album_a_photo_from_it_and_the_mcp_servers(start_server, script, tmp_path):
    servers = {"mcpServers": {"town": {"command": str(tmp_path / "no-such-program")}}}
    (config := tmp_path / "mcp.json").write_text(json.dumps(servers))
    server = start_server(mcp_config=config)
    script["Plan"] = calling(send_photo("the harbour and its boats"))
    program = """
        const mira = server.persona(given.id), chat = mira.conversation("sam");
        const { id } = await mira.album.add(new Uint8Array(given.photo), "The harbour & its boats");
        const [sent] = (await chat.send("show me", { wait: 30 })).replies.at(-1).attachments;
        const [hers, theirs] = [await mira.album.download(id), await chat.download(sent.id)];
        const listed = (await all(mira.album.pictures())).map((one) => one.description);
        await mira.album.remove(id);
        const [{ name, status }] = await server.mcpServers();
        return [sent.source, theirs.type, hers.size === theirs.size, listed, await all(mira.album.pictures()), name, status];
    """
    given = {"url": server.url, "id": Persona.create(server).id, "photo": list(photo())}
    assert node(PRELUDE + program, **given) == [
        *("album", "image/jpeg", True, ["The harbour & its boats"], []),
        *("town", "unreachable"),
    ]
