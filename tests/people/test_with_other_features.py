"""People together with edits, the OpenAI route, webhooks, tokens, keys and archives."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Person, Persona, ok, refused
from tests.support.db.postgres import tables_with
from tests.support.memory import add_fact, memories, recalled, statements
from tests.support.module_server import bearer
from tests.support.openai_sdk import history, sdk
from tests.support.script import reply
from tests.support.servers import eventually


@pytest.fixture
def web(persona):
    return persona.chat("web", person_id="kim", persona_name="Luna", instructions="Talk of boats.")


@pytest.fixture
def phone(persona, web):
    return persona.chat("phone", person_id="kim")


def companion(chat):
    return [chat.get()["settings"][name] for name in ("persona_name", "instructions")]


def test_what_a_conversation_is_given_as_it_joins_overwrites_no_other(persona, web):
    watch = persona.chat("watch", person_id="kim", instructions="Be brief.")
    assert (companion(web), companion(watch)) == (["Luna", "Talk of boats."], ["Luna", "Be brief."])
    web.put("", {"persona_name": "Sol", "instructions": "Talk of trains."})
    assert companion(watch) == ["Sol", "Be brief."]
    unnamed = persona.chat("a", person_id="lee")
    persona.chat("b", person_id="lee", persona_name="Ada")
    assert companion(unnamed) == ["Ada", None]


def test_a_conversation_that_passes_on_leaves_the_persons_companion_behind(persona, web, phone):
    lees = persona.chat("lee", person_id="lee", persona_name="Ada")
    phone.put("", {"person_id": "lee"})
    assert companion(phone) == companion(lees) == ["Ada", None]
    web.put("", {"person_id": None})
    assert companion(web) == ["Luna", "Talk of boats."]


def test_a_guest_who_signs_in_keeps_the_companion_in_each_conversation(server, web, phone):
    lee = Person(server, "lee", name="Lee")
    for chat in (web, phone):
        chat.post("/link", {"code": lee.post("/link-codes")["code"]})
    assert companion(web) == companion(phone) == ["Luna", "Talk of boats."]


def test_she_knows_the_names_that_she_had_in_older_facts(server, persona, web, phone, script):
    add_fact(persona, "Luna is learning the cello.", "web")
    for name in ("Sol", "Luna", "Ada"):
        web.put("", {"persona_name": name})
    ok(server.http.post("/v1/personas/restore?id=copy", json=persona.get("/export")))
    for chat in (phone, Persona(server, "copy").chat("new", person_id="kim")):
        chat.ask("hi")
        assert "Earlier names of Ada: Sol, Luna\n" in script.last_prompt()
    phone.put("", {"person_id": "lee"})
    phone.ask("hi")
    assert "Luna" not in script.last_prompt()


@pytest.mark.parametrize("leaves", ["erased", "passed on"])
def test_what_a_conversation_replaced_is_recalled_once_it_leaves(persona, web, phone, leaves):
    old = add_fact(persona, "Kim lives in Glasgow.", "web")
    add_fact(persona, "Kim lives in Leeds.", "phone", supersedes=old["id"])
    assert recalled(persona, "lives in Glasgow", "web") == ["Kim lives in Leeds."]
    phone.delete() if leaves == "erased" else phone.put("", {"person_id": "lee"})
    assert statements(memories(persona, "web")) == ["Kim lives in Glasgow."]
    assert recalled(persona, "lives in Glasgow", "web") == ["Kim lives in Glasgow."]
    if leaves == "passed on":
        phone.put("", {"person_id": "kim"})
        assert recalled(persona, "lives in Glasgow", "web") == ["Kim lives in Leeds."]


def test_the_openai_route_uses_the_users_name_for_her(server, persona, web):
    persona.override("offline", reason="Sleeping")
    answer = sdk(server).chat.completions.create(model=f"{persona.id}/web", messages=history("hi"))
    assert "[Notice] Luna is away" in answer.choices[0].message.content


def test_a_regenerated_reply_leaves_the_other_conversation_too(server, web, phone, script):
    script["Plan"] = reply("a wombat")
    turn = web.send("hi", wait=30)["turn"]
    script["Plan"] = reply("ok")
    phone.ask("and?")
    assert "a wombat" in script.last_prompt()
    web.post(f"/turns/{turn['id']}/regenerate", wait=30)
    assert tables_with(server, "wombat") == set()


def test_an_erasure_ends_tokens_codes_turns_and_deliveries(server, persona, script, receiver):
    receiver.answer = lambda _event: 500
    ok(server.http.post("/v1/webhooks", json={"url": receiver.url}))
    kim = Person(server, "numbat-id", name="Numbat")
    chat = persona.chat(person_id=kim.id)
    token, code = bearer(chat.post("/tokens")["token"]), kim.post("/link-codes")["code"]
    with script.holding() as asked:
        chat.send("a numbat")
        assert asked.wait(30)
        eventually(lambda: receiver.requests)
        kim.delete()
    receiver.answer = lambda _event: 204
    eventually(lambda: receiver.events(chat.id))
    assert [one["type"] for one in receiver.events(chat.id)] == ["conversation.erased"]
    refused(server.http.get(chat.path, headers=token), 401)
    refused(persona.chat("late").request("POST", "/link", {"code": code}), 422)
    server.settle()
    assert tables_with(server, "numbat") == set()


def test_after_a_limited_key_erases_its_part_the_person_is_gone_for_it(server, persona):
    made = {"name": "app", "scopes": ["manage"], "persona_ids": [persona.id]}
    key, kim = ok(server.http.post("/v1/keys", json=made)), Person(server)
    limited = {"headers": bearer(key["key"])}
    ok(server.http.put(kim.path, json={"name": "Kim"}, **limited))
    code = ok(server.http.post(f"{kim.path}/link-codes", **limited))["code"]
    Persona.create(server).chat(person_id="kim")
    ok(server.http.delete(kim.path, **limited), 204)
    refused(server.http.get(kim.path, **limited), 404)
    refused(persona.chat().request("POST", "/link", {"code": code}), 422)
    assert len(kim.all("/conversations")) == 1
    ok(server.http.delete(f"/v1/keys/{key['id']}"))


def test_changes_in_two_of_a_persons_conversations_at_once_both_succeed(web, phone):
    def change(chat):
        for number in range(4):
            chat.put("", {"instructions": f"{chat.id} {number}"})
            chat.delete(f"/messages/{sent[chat][number]}")

    sent = {c: [c.send("hi", wait=30)["message"]["id"] for _ in range(4)] for c in (web, phone)}
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(change, sent))
        assert web.texts("user") == phone.texts("user") == []
        list(threads.map(lambda chat: chat.delete(), sent))
    assert Person(web.server).all("/conversations") == []
