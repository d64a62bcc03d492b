import re

import httpx
import pytest

from app.main import _ROUTERS
from tests.npcs.body import GATE, PAID, claims_of, judge, public_key, wish
from tests.support.api import Persona, Room, ok, refused, stream
from tests.support.db.postgres import tables_with
from tests.support.exports import whatsapp
from tests.support.module_server import KEY, bearer, module_server

SITE = "https://site.example"
PUBLIC = {"/", "/console/{name:path}", "/healthz", "/readyz", "/status", "/.well-known/jwks.json"}
ROUTES = [
    (method, route.path)
    for router in _ROUTERS
    for route in router.routes
    for method in route.methods
    if route.path not in PUBLIC and not route.path.startswith("/v1/images/")
]
C = "/v1/personas/{persona_id}/conversations/{conversation_id}"
OPENED = {("GET", C + suffix) for suffix in ("", "/messages", "/events", "/stream")}
OPENED |= {("POST", C + suffix) for suffix in ("/messages", "/attachments", "/typing", "/read")}
OPENED |= {(method, C + "/messages/{message_id}") for method in ("GET", "PATCH", "DELETE")}
OPENED |= {(method, C + "/messages/{message_id}/reaction") for method in ("PUT", "DELETE")}
OPENED |= {("GET", C + "/attachments/{attachment_id}"), ("POST", C + "/turns/{turn_id}/regenerate")}
OPENAI = {
    ("GET", "/v1/models"),
    ("GET", "/v1/models/{model:path}"),
    ("POST", "/v1/chat/completions"),
}
NPC = {
    ("POST", "/npcs/{npc_id}/" + step) for step in ("process", "directive", "context", "verdict")
}
NPC |= {("POST", "/bridge/validate/{npc_id}")}
TOKEN_SCOPES = {
    "settings": {("PUT", C), ("DELETE", f"{C}/pause")},
    "export": {("GET", f"{C}/export")},
    "erase": {("DELETE", C)},
    "renew": {("POST", f"{C}/tokens")},
}
PERSON = "/v1/people/{person_id}"
LINKING = {
    ("GET", PERSON),
    ("PUT", PERSON),
    ("POST", f"{PERSON}/link-codes"),
    ("POST", f"{C}/link"),
}
R = "/v1/rooms/{room_id}"
IN_A_ROOM = {(m, p.replace(C, R)) for m, p in OPENED if not re.search("typing|read|turns", p)}
IN_A_ROOM |= {("GET", f"{R}/members"), ("DELETE", R + "/members/{person_id}")}
HOSTING = {("POST", R + suffix) for suffix in ("/tokens", "/turns", "/turns/{turn_id}/regenerate")}
HOSTING |= {("PUT", R), ("DELETE", R + "/turns/{turn_id}"), *IN_A_ROOM}
KEY_SCOPES = {
    "chat": HOSTING
    | {*LINKING, *OPENED, *OPENAI, *NPC, *TOKEN_SCOPES["settings"], *TOKEN_SCOPES["renew"]}
    | {("POST", f"{C}/turns"), ("DELETE", C + "/turns/{turn_id}"), ("POST", "/bridge/validate")},
    "read": {
        (m, p)
        for m, p in ROUTES
        if m == "GET" and not p.startswith(("/v1/keys", "/v1/webhooks", "/v1/channels", "/v1/mcp"))
    }
    | {("POST", "/v1/personas/{persona_id}/recall")},
    "manage": set(ROUTES),
}
LISTS = {
    ("GET", f"/v1/{name}") for name in ("personas", "availability", "events", "stream", "usage")
} | {("GET", "/v1/insights")}


@pytest.fixture(scope="module")
def keyed(request):
    with module_server(request, api_keys=KEY, cors_origins=SITE, log_level="debug") as server:
        yield server


@pytest.fixture
def persona(keyed, script, clock):
    return Persona.create(keyed)


@pytest.fixture
def stranger(keyed):
    with httpx.Client(base_url=keyed.url, timeout=30, trust_env=False) as http:
        yield http


def token_for(chat, **body):
    return chat.post("/tokens", body)["token"]


def walk(http, headers=None, **ids):
    """Every guarded route's status."""

    def status(method, template):
        path = re.sub(r"{(\w+)[^}]*}", lambda name: ids.get(name[1], "x"), template)
        with http.stream(method, path, headers=headers) as response:
            return response.status_code

    # What erases comes last, since a token ends with its conversation.
    in_order = sorted(ROUTES, key=lambda route: (route[0] == "DELETE", -len(route[1])))
    return {route: status(*route) for route in in_order}


def let_in(statuses):
    return {route for route, status in statuses.items() if status not in (401, 403)}


def test_every_route_needs_a_key(chat, stranger):
    statuses = walk(stranger, persona_id=chat.persona.id, conversation_id=chat.id)
    assert set(statuses.values()) == {401}
    documented = ok(stranger.get("/openapi.json"))["paths"]
    guarded = {
        (method.upper(), path)
        for path, operations in documented.items()
        for method, operation in operations.items()
        if operation.get("security") != []
    }
    assert guarded <= {(method, path.replace(":path", "")) for method, path in statuses}


def test_a_token_opens_the_chat_routes_of_its_own_conversation_and_none_of_another(keyed, stranger):
    personas = {name: Persona.create(keyed, id=name) for name in ("m", "mi", "mir")}
    for name in ("u", "u12", "U1"):
        personas["mi"].chat(name, pace="instant")
    token = bearer(token_for(personas["mi"].chat("u1")))

    for persona, other in [("mi", "u"), ("mi", "u12"), ("mi", "U1"), ("m", "u1"), ("mir", "u1")]:
        ids = {"persona_id": persona, "conversation_id": other, "model": "mi"}
        assert let_in(walk(stranger, token, **ids)) == OPENAI
    own = {"persona_id": "mi", "conversation_id": "u1", "model": "mi"}
    assert let_in(walk(stranger, token, **own)) == OPENED | OPENAI


@pytest.mark.parametrize("scope", TOKEN_SCOPES)
def test_a_tokens_scope_adds_its_own_routes(chat, stranger, scope):
    token = bearer(token_for(chat, scopes=[scope]))
    ids = {"persona_id": chat.persona.id, "model": chat.persona.id}
    assert let_in(walk(stranger, token, conversation_id="other", **ids)) == OPENAI
    opened = let_in(walk(stranger, token, conversation_id=chat.id, **ids))
    assert opened == OPENED | OPENAI | TOKEN_SCOPES[scope]


def test_a_rooms_token_and_a_limited_key_open_no_other_room(keyed, persona, stranger):
    room, _ = (Room(keyed, persona, room_id=id_) for id_ in ("r1", "r12"))
    token = bearer(token_for(room, person_id="kim"))
    ids = {"persona_id": persona.id, "conversation_id": "kim", "person_id": "kim"}
    assert let_in(walk(stranger, token, room_id="r12", **ids)) == set()
    assert let_in(walk(stranger, token, room_id="r1", **ids)) == IN_A_ROOM

    key = bearer(key_for(keyed, "manage", persona_ids=["another"])["key"])
    opened = {route for route in let_in(walk(stranger, key, room_id="r12")) if R in route[1]}
    assert opened == {("PUT", R)}  # With no body it is refused before the room is read.


def test_those_scopes_reach_only_what_is_the_users(persona, stranger, clock):
    chat = persona.chat(instructions="Sell the gold plan.", budget={"tokens_per_day": 9999})
    chat.post("/turns", {"context": "Push the gold plan."}, wait=30)
    scopes = ["settings", "export", "renew"]
    stranger.headers.update(bearer(token_for(chat, scopes=scopes, ttl_seconds=60)))

    own = {"timezone": "Asia/Tokyo", "user_name": "Sam", "proactive": {"enabled": True}}
    changed, export = stranger.put(chat.path, json=own), stranger.get(f"{chat.path}/export")
    assert ok(changed)["settings"]["user_name"] == ok(export)["settings"]["user_name"] == "Sam"
    assert "gold plan" not in changed.text + export.text
    for name in ("instructions", "budget", "minor", "model", "pace", "proactive"):
        assert name in refused(stranger.put(chat.path, json={name: None}), 403)
    refused(stranger.put(chat.path, json={"proactive": {"max_per_day": 1000}}), 403)

    refused(stranger.post(f"{chat.path}/tokens", json={"scopes": ["erase"]}), 403)
    clock.advance(seconds=50)
    renewed = bearer(ok(stranger.post(f"{chat.path}/tokens", json={"ttl_seconds": 9999}))["token"])
    for status in (200, 401):
        clock.advance(seconds=40)
        assert stranger.get(f"{chat.path}/export", headers=renewed).status_code == status


def key_for(server, *scopes, **more):
    return ok(server.http.post("/v1/keys", json={"name": "app", "scopes": scopes, **more}), 201)


@pytest.mark.parametrize("scope", KEY_SCOPES)
def test_a_key_opens_its_scopes_routes_and_only_for_its_personas(keyed, persona, stranger, scope):
    def opened(key, persona_id):
        ids = dict.fromkeys(("persona_id", "npc_id", "model"), persona_id)
        return let_in(walk(stranger, bearer(key["key"]), conversation_id="u1", **ids))

    narrow = key_for(keyed, scope, persona_ids=[persona.id])
    people = {route for route in ROUTES if route[1].startswith(("/v1/people", "/v1/rooms"))}
    shared = (LISTS | OPENAI | people) & KEY_SCOPES[scope]
    named = {route for route in KEY_SCOPES[scope] if re.search("{(persona|npc)_id}", route[1])}
    assert opened(narrow, persona.id) == named | shared
    assert opened(narrow, persona.id[:-1]) == shared - {("GET", "/v1/models/{model:path}")}
    assert opened(key_for(keyed, scope), Persona.create(keyed).id) == KEY_SCOPES[scope]


def test_only_a_key_that_manages_may_import_a_chat_export(keyed, chat, stranger):
    def status(secret):
        path, export = f"{chat.path}/history/file?persona_speaker=Mira", whatsapp("Mira: hi")
        return stranger.post(path, content=export, headers=bearer(secret)).status_code

    token = token_for(chat, scopes=[*TOKEN_SCOPES])
    keys = [key_for(keyed, scope, persona_ids=[chat.persona.id])["key"] for scope in KEY_SCOPES]
    assert [*map(status, [token, *keys])] == [403, 403, 403, 202]


def test_a_narrow_key_sees_only_its_personas_and_gives_no_more_than_it_has(keyed, chat, stranger):
    other, key = (
        Persona.create(keyed),
        key_for(keyed, "chat", "read", persona_ids=[chat.persona.id]),
    )
    stranger.headers.update(bearer(key["key"]))
    with stream(keyed, "/v1/stream", headers=bearer(key["key"])) as live:
        other.chat().ask("hi")
        chat.ask("hi")
        assert other.id not in str(live.until("turn.completed"))
    for path in (
        "personas",
        "availability",
        "events?limit=1000",
        "usage?group_by=persona",
        "models",
    ):
        listed = stranger.get(f"/v1/{path}").text
        assert (chat.persona.id in listed, other.id in listed) == (True, False)
    assert ok(stranger.get("/v1/insights"))["items"][-1]["user_messages"] == 1
    refused(stranger.get(f"/v1/insights?persona_id={other.id}"), 403)
    asked = {"model": f"{other.id}/u1", "messages": [{"role": "user", "content": "hi"}]}
    refused(stranger.post("/v1/chat/completions", json=asked), 403)
    assert "manage" in refused(
        stranger.post(f"{chat.path}/tokens", json={"scopes": ["erase"]}), 403
    )
    assert "manage" in refused(stranger.put(chat.path, json={"budget": None}), 403)


def test_a_key_is_stored_hashed_and_its_revocation_holds_on_every_replica(
    keyed, chat, start_server
):
    replica = start_server(database_url=keyed.settings["database_url"], api_keys=KEY)
    key = key_for(keyed, "chat")
    token = ok(replica.http.post(f"{chat.path}/tokens", headers=bearer(key["key"])))["token"]
    assert tables_with(keyed, key["key"].lower()) == set()
    assert key["key"] not in keyed.http.get("/v1/keys").text + keyed.log

    with (
        stream(replica, f"{chat.path}/stream", headers=bearer(key["key"])) as by_key,
        stream(replica, f"{chat.path}/stream", token=token) as by_token,
    ):
        assert by_key.next()["type"] == by_token.next()["type"] == "stream.ready"
        ok(keyed.http.delete(f"/v1/keys/{key['id']}"))
        for secret in (key["key"], token):
            assert "revoked" in refused(replica.http.get(chat.path, headers=bearer(secret)), 401)
        chat.ask("not for them")
        assert list(by_key.frames) == list(by_token.frames) == []


def test_a_token_ends_with_the_key_that_made_it(start_server):
    server = start_server()
    chat = Persona.create(server).chat()
    unnamed = bearer(token_for(chat, scopes=["renew"]))  # Like an older release's, it names no key.
    server.restart(api_keys="first-secret,second-secret")

    def made_by(maker):
        server.http.headers.update(maker)
        own = bearer(token_for(chat, scopes=["renew"]))
        renewed = bearer(ok(server.http.post(f"{chat.path}/tokens", headers=own))["token"])
        return [own, renewed] if maker is unnamed else [own, renewed, npc_token(server, "guard")]

    def are_ended(tokens):
        return {server.http.get(chat.path, headers=one).status_code == 401 for one in tokens}

    first, second = made_by(bearer("first-secret")), made_by(bearer("second-secret"))
    key = key_for(server, "manage")
    stored, renewals = made_by(bearer(key["key"])), made_by(unnamed)
    assert are_ended(first + second + stored + renewals) == {False}

    server.restart(api_keys="third-secret,second-secret")
    assert are_ended(first + renewals) == {True}
    assert are_ended([*second, *stored, unnamed]) == {False}
    ok(server.http.delete(f"/v1/keys/{key['id']}", headers=bearer("third-secret")))
    assert are_ended(stored) == {True}


def test_a_token_can_chat_but_not_read_the_settings(persona, stranger):
    chat = persona.chat(instructions="Sell the gold plan.")
    stranger.headers.update(bearer(token_for(chat)))

    sent = ok(stranger.post(f"{chat.path}/messages?wait=30", json={"text": "hi"}))

    assert sent["replies"][0]["text"] == "hello!"
    assert set(chat.get()) - set(ok(stranger.get(chat.path))) == {"settings"}
    for suffix in ("", "/messages", "/events"):
        assert "gold plan" not in stranger.get(chat.path + suffix).text


def test_a_token_changes_the_users_messages_and_not_hers(chat, stranger):
    sent = chat.send("hi", wait=30)
    stranger.headers.update(bearer(token_for(chat)))
    own, hers = (f"{chat.path}/messages/{m['id']}" for m in (sent["message"], *sent["replies"]))

    refused(stranger.patch(hers, json={"text": "I owe you a refund."}), 403)
    refused(stranger.delete(hers), 403)
    ok(stranger.put(f"{hers}/reaction", json={"emoji": "👍"}))
    ok(stranger.patch(own, json={"text": "hello"}))
    ok(stranger.delete(own))
    assert chat.texts() == ["hello!"]


def test_a_url_may_carry_a_token_to_the_stream_only_and_neither_is_logged(persona, stranger):
    chat = persona.chat("stream")
    token = token_for(chat)

    with stranger.stream("GET", f"{chat.path}/stream", params={"token": token}) as response:
        assert response.status_code == 200
    for suffix in ("", "/messages", "/events"):
        refused(stranger.get(chat.path + suffix, params={"token": token}), 401)
    for path in (f"{chat.path}/stream", "/v1/stream"):
        refused(stranger.get(path, params={"token": KEY}), 401)
    ok(stranger.get(chat.path, headers=bearer(token)))

    assert f"{C}/stream" in chat.server.log
    assert not [secret for secret in (KEY, *token.split(".")) if secret in chat.server.log]


def test_expiry_closes_the_stream(chat, stranger, clock):
    token = bearer(token_for(chat, ttl_seconds=60))
    with chat.stream(headers=dict(token)) as live:
        live.next()
        clock.advance(seconds=62)
        chat.ask("too late to hear")
        assert list(live.frames) == []
    assert "expired" in refused(stranger.get(chat.path, headers=token), 401)


def test_erasure_revokes_the_token_and_closes_its_streams_on_every_replica(chat, start_server):
    replica = start_server(database_url=chat.server.settings["database_url"], api_keys=KEY)
    token = token_for(chat)
    with (
        chat.stream(headers=bearer(token)) as near,
        stream(replica, f"{chat.path}/stream", token=token) as far,
    ):
        assert near.next()["type"] == far.next()["type"] == "stream.ready"
        chat.delete()
        chat.ask("a new life")
        for live in (near, far):
            assert [frame.event for frame in live.frames] == ["conversation.erased"]
    for server in (chat.server, replica):
        assert "erased" in refused(server.http.get(chat.path, headers=bearer(token)), 401)
    ok(replica.http.get(chat.path, headers=bearer(token_for(chat))))


def npc_token(server, *npc_ids, **fields):
    body = {"npc_ids": npc_ids, **fields}
    return bearer(ok(server.http.post("/v1/npc-tokens", json=body), 201)["token"])


def test_an_npc_token_opens_its_npcs_protocol_until_it_expires(keyed, stranger, clock):
    token = npc_token(keyed, "guard")

    assert let_in(walk(stranger, token, npc_id="guard", persona_id="guard")) == NPC
    assert not let_in(walk(stranger, token, npc_id="guard2"))
    clock.advance(minutes=61)
    assert "expired" in refused(stranger.post("/npcs/guard/process", headers=token), 401)


def test_a_token_opens_npcs_by_prefix_with_their_own_rules_and_souls(keyed, stranger):
    for name in ("all", "bandits", "chiefs", "one"):
        ok(keyed.http.post("/rules", json=GATE | {"rulesetId": name}))
    rulesets = {"bandit_*": "bandits", "bandit_chief*": "chiefs", "bandit_chief": "one"}
    token = npc_token(keyed, "bandit_*", "guard", ruleset_id="all", rulesets=rulesets, souls=True)

    def ruleset_of(npc):
        body = {"observation": "hi", "generatedOutput": "Hm.", "rulesetId": "rpg"}
        verdict = ok(stranger.post(f"/npcs/{npc}/verdict", json=body, headers=token))
        return claims_of(verdict, public_key(keyed))["ruleset"]

    def sign(soul):
        return stranger.post("/v1/souls/sign", json={"soul": soul}, headers=token)

    npcs = ("guard", "bandit_17", "bandit_chief2", "bandit_chief")
    assert [*map(ruleset_of, npcs)] == ["all", "bandits", "chiefs", "one"]
    assert let_in(walk(stranger, token, npc_id="bandit")) == {
        ("POST", "/v1/souls/sign"),
        ("POST", "/v1/souls/verify"),
    }
    signed = {"soul": {"npcId": "bandit_17"}} | ok(sign({"npcId": "bandit_17"}))
    assert ok(stranger.post("/v1/souls/verify", json=signed, headers=token))["valid"]
    for soul in ({"npcId": "king"}, {"npcId": ["guard"]}, {}):
        assert "npcId" in refused(sign(soul), 403)
    for body in ({"npc_ids": ["a*b"]}, {"npc_ids": ["a"], "rulesets": {"b": "all"}}):
        assert "npc_ids" in refused(keyed.http.post("/v1/npc-tokens", json=body), 422)


def test_the_tokens_ruleset_outranks_the_personas_which_outranks_the_requests(keyed, stranger):
    for name in ("token", "persona", "request"):
        ok(keyed.http.post("/rules", json=GATE | {"rulesetId": name}))
    stored = Persona.create(keyed, ruleset_id="persona").id
    body = {"observation": "hi", "npcState": PAID, "generatedOutput": wish("SHRUG")}

    def ruleset_used(npc, **grant):
        stranger.headers.update(npc_token(keyed, npc, **grant))
        verdict = stranger.post(f"/npcs/{npc}/verdict", json=body | {"rulesetId": "request"})
        return claims_of(ok(verdict), public_key(keyed))["ruleset"]

    assert ruleset_used(stored, ruleset_id="token") == "token"
    assert (ruleset_used(stored), ruleset_used("guard")) == ("persona", "request")


def test_other_signatures_and_spliced_tokens_are_not_tokens(persona, chat, keyed, stranger):
    ok(keyed.http.post("/rules", json=GATE))
    verdict = judge(keyed, wish("SHRUG"))["signature"]
    soul = ok(keyed.http.post("/v1/souls/sign", json={"soul": {"npc_ids": ["guard"]}}))
    claims, signature = token_for(chat).rpartition(".")[0], token_for(persona.chat("b")).split(".")

    for fake in (verdict, soul["signature"], f"{claims}.{signature[2]}", f"{claims}."):
        assert "not know" in refused(stranger.get(chat.path, headers=bearer(fake)), 401)
        refused(stranger.post("/npcs/guard/process", headers=bearer(fake)), 401)


def preflight(http, origin):
    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    response = http.options("/v1/personas", headers={"Origin": origin, **asks})
    return response.headers.get("access-control-allow-origin")


def test_cors_is_closed_but_for_the_origins_named(server, stranger):
    assert preflight(server.http, SITE) is None
    assert preflight(stranger, SITE) == SITE
    assert preflight(stranger, "https://other.example") is None
    unauthorized = stranger.get("/v1/personas", headers={"Origin": SITE})
    assert unauthorized.headers["access-control-allow-origin"] == SITE


def test_only_a_keyless_server_refuses_foreign_hosts_and_origins(server, keyed):
    for host in ("site.example", "localhost.site.example", "site.example@localhost", "[", ""):
        assert "Host" in refused(server.http.get("/v1/personas", headers={"Host": host}), 403)
    for origin in (SITE, "null", "http://127.0.0.1:1"):
        response = server.http.post("/v1/personas", headers={"Origin": origin})
        assert "CORS_ORIGINS" in refused(response, 403)
    for own in ({"Host": "localhost:8080"}, {"Host": "[::1]:8080"}, {"Origin": server.url}):
        ok(server.http.get("/v1/personas", headers=own))
    ok(keyed.http.get("/v1/personas", headers={"Host": "site.example"}))


def test_a_token_is_just_as_narrow_on_a_keyless_server(server):
    token = bearer(token_for(Persona.create(server).chat()))
    refused(server.http.get("/v1/personas", headers=token), 403)
