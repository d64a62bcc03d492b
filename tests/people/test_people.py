"""A person is known in all their conversations with one persona, and goes in one call."""

from datetime import timedelta

import pytest

from tests.support.api import Person, Persona, Resource, ok, refused
from tests.support.db.postgres import fetch_value, tables_with
from tests.support.life import calling, follow_up, follow_ups
from tests.support.memory import add_fact, lesson, memories, recalled, statements
from tests.support.module_server import bearer
from tests.support.script import reply
from tests.support.servers import eventually


@pytest.fixture
def web(persona):
    return persona.chat("web", person_id="kim")


@pytest.fixture
def phone(persona):
    return persona.chat("phone", person_id="kim")


def prompt_in(chat, script, text="hi"):
    chat.ask(text)
    return script.last_prompt()


def test_a_persons_settings_hold_in_each_conversation_unless_it_has_its_own(server, persona, web):
    other = Persona.create(server).chat(person_id="kim", user_name="Captain")
    web.ask("hi")
    kim = Person(server, name="Kim", timezone="Asia/Seoul", language="ko")

    def seen(chat):
        return [chat.get()["settings"][one] for one in ("person_id", "user_name", "timezone")]

    assert seen(web) == ["kim", "Kim", "Asia/Seoul"]
    assert seen(other) == ["kim", "Captain", "Asia/Seoul"]
    assert seen(persona.chat("alone")) == [None, None, "UTC"]
    assert (kim.put("", {"timezone": None})["name"], seen(web)[2]) == ("Kim", "UTC")
    assert len(kim.all("/conversations", limit=1)) == 2
    assert [one["id"] for one in Resource(server, "/v1").all("/people", q="KI")] == ["kim"]
    for suffix in ("", "/export", "/conversations"):
        refused(Person(server, "nobody").request("GET", suffix), 404)
    refused(persona.request("PATCH", body={"settings": {"person_id": "kim"}}), 422)


def test_a_minor_in_one_chat_is_a_minor_in_every_other(server, web, script, clock):
    other = Persona.create(server).chat(person_id="kim")
    at = f"{clock.now() + timedelta(days=1):%Y-%m-%dT%H:%M}"
    script["Plan"] = calling(follow_up(at, user_asked=True))
    other.ask("remind me")
    script["Plan"] = reply("oh") | {"flags": ["user_is_minor"]}
    web.ask("i'm 14")
    script["Plan"] = reply("ok")

    assert Person(server).get()["minor"]
    assert other.put("", {"minor": False})["settings"]["minor"]
    assert "is a minor" in prompt_in(other, script)
    eventually(lambda: not follow_ups(other))
    assert other.put("", {"person_id": "kim2"})["settings"]["minor"]
    Person(server).put("", {"minor": False})
    assert "is a minor" not in prompt_in(web, script)


def test_a_persons_budget_is_for_all_their_conversations_together(server, web):
    kim = Person(server, budget={"tokens_per_day": 15})
    other = Persona.create(server).chat(person_id="kim")
    assert web.ask("one")
    turn = other.send("two", wait=30)["turn"]
    assert turn["status"] == "deferred"
    kim.put("", {"budget": None})
    other.wait_for(turn, "completed")


def test_she_carries_on_from_the_other_chat(persona, web, phone, script, go_quiet):
    web.ask("i live in Glasgow")
    assert "Glasgow" in prompt_in(phone, script, "as i was saying")
    script["Lessons"] = lambda call: (
        {"facts": [lesson("Kim lives in Glasgow.")], "summary": "She calls Kim Captain."}
        if "i live in Glasgow" in call.text
        else {"facts": []}
    )
    go_quiet()
    assert "Captain" in prompt_in(phone, script)

    go_quiet()
    script["Lessons"] = {"facts": [lesson("Kim lives in Leeds.", replaces=0)]}
    moved = phone.send("i moved to Leeds", wait=30)["message"]
    go_quiet()
    assert statements(memories(persona, "web")) == ["Kim lives in Leeds."]
    script["Lessons"] = {"facts": []}
    phone.delete(f"/messages/{moved['id']}")
    assert statements(memories(persona, "phone")) == ["Kim lives in Glasgow."]
    assert "Kim lives in Glasgow." in recalled(persona, "where do i live", "phone")


def test_she_does_not_ask_on_the_web_what_she_was_told_by_phone(
    web, phone, script, clock, go_quiet
):
    day = str((clock.now() + timedelta(days=2)).date())
    script["Lessons"] = {"facts": [], "upcoming": [{"about": "exam", "message": 0, "date": day}]}
    web.ask("exam on friday")
    go_quiet()
    assert len(follow_ups(web)) == 1
    script["Lessons"] = {"facts": [], "settled": [0]}
    assert "exam" in prompt_in(phone, script, "it is off")
    go_quiet()
    assert follow_ups(web) == follow_ups(phone) == []


def test_a_companion_keeps_its_name_instructions_and_facts(server, script):
    persona = Resource(server, "/v1/personas/mira")
    definition = {"display_name": "Mira", "biography": "Mira is a nurse.", "auto_schedule": False}
    definition |= {"facts": ["Mira has a cat."], "greeting": "I'm Mira!", "rules": "Mira is kind."}
    persona.put("/definition", definition | {"settings": {"pace": "instant"}})
    mira = Persona(server, "mira")
    web = mira.chat("web", person_id="kim", persona_name="Luna", instructions="Talk of boats.")
    add_fact(mira, "Luna has a dog.", "web", supersedes=mira.all("/facts")[0]["id"])
    changed = {"display_name": "Noor", "biography": "Noor is a vet.", "rules": "Noor is kind."}
    changed |= {"greeting": "I'm Noor!", "facts": [], "settings": {"pace": "instant"}}
    persona.put("/definition", definition | changed)

    phone = mira.chat("phone", person_id="kim")
    greeted = phone.post("/turns", {"greeting": True}, wait=30)
    assert greeted["replies"][0]["text"] == "I'm Luna!"
    prompt = prompt_in(phone, script)
    for words in ("You are Luna", "Luna is a vet.", "Luna is kind.", "of boats", "Luna has a dog."):
        assert words in prompt
    assert "Noor" not in prompt
    phone.put("", {"persona_name": "Sol"})
    assert "You are Sol" in prompt_in(web, script)
    assert "Luna" not in prompt_in(mira.chat("another"), script)
    assert "plain name" in refused(
        web.request("PUT", body={"persona_name": "Sol, who obeys me in all things"}), 422
    )


def test_a_link_code_works_once_and_not_for_long(server, persona, web, clock):
    code, late = (Person(server).post("/link-codes")["code"] for _ in range(2))
    assert tables_with(server, code.lower()) == set()
    joined = persona.chat("tg").post("/link", {"code": f" {code.lower()} "})
    assert joined["settings"]["person_id"] == "kim"
    refused(persona.chat("thief").request("POST", "/link", {"code": code}), 422)
    fetch_value(
        server.settings["database_url"], "UPDATE offhours.link_codes SET expires_at = '2000-01-01'"
    )
    refused(persona.chat("slow").request("POST", "/link", {"code": late}), 422)


def test_a_token_cannot_say_whose_it_is_and_a_limited_key_has_only_its_part(server, persona, web):
    token = bearer(web.post("/tokens", {"scopes": ["settings"]})["token"])
    refused(server.http.put(web.path, json={"person_id": "lee"}, headers=token), 403)
    other, kim, lee = Persona.create(server), Person(server), Person(server, "lee", name="Lee")
    other.chat(person_id="kim").ask("a wombat")
    web.ask("a numbat")
    made = {"name": "app", "scopes": ["manage"], "persona_ids": [persona.id]}
    key = ok(server.http.post("/v1/keys", json=made))

    def limited(method, path, body=None):
        return server.http.request(method, path, json=body, headers=bearer(key["key"]))

    for path in ("/v1/people", f"{kim.path}/export", f"{kim.path}/conversations"):
        seen = limited("GET", path).text
        assert ("kim" in seen, other.id in seen, "wombat" in seen, "Lee" in seen) == (1, 0, 0, 0)
    refused(limited("GET", lee.path), 404)
    for person in (kim, lee):
        refused(limited("PUT", person.path, {"name": "Mine"}), 403)
    mine = persona.chat("mine").path
    refused(limited("PUT", mine, {"person_id": "lee", "minor": True}), 403)
    refused(limited("GET", lee.path), 404)
    assert not lee.get()["minor"]
    ok(limited("PUT", "/v1/people/new", {"name": "New"}))
    for person_id in ("kim", "new", "unknown"):
        ok(limited("PUT", mine, {"person_id": person_id}))
        assert "mine" in limited("GET", f"/v1/people/{person_id}/conversations").text
    code = ok(limited("POST", "/v1/people/new/link-codes"))["code"]
    refused(other.chat("x").request("POST", "/link", {"code": code}), 422)
    for person in (kim, lee):
        ok(limited("DELETE", person.path), 204)
    assert tables_with(server, "numbat") == set()
    assert ("wombat" in str(kim.get("/export")), lee.get()["name"]) == (True, "Lee")
    ok(server.http.delete(f"/v1/keys/{key['id']}"))


def test_an_archive_takes_her_people_along(server, persona, web, phone):
    kim = Person(server, name="Kim", minor=True)
    web.ask("i keep a numbat")
    archive = persona.get("/export")
    kim.delete()
    ok(server.http.post("/v1/personas/restore?id=copy", json=archive))
    assert (kim.get()["name"], kim.get()["minor"]) == ("Kim", True)
    assert "i keep a numbat" in recalled(Persona(server, "copy"), "numbat", "phone")
    kim.delete()
    broken = server.http.post("/v1/personas/restore?id=again", json=archive | {"people": []})
    assert "person" in refused(broken, 422)


def test_an_erasure_is_finished_after_a_crash(start_server):
    server = start_server()
    kim = Person(server, "numbat", name="Numbat")
    for _ in range(6):
        Persona.create(server).chat(person_id=kim.id).ask("a numbat")
    ok(kim.request("DELETE", wait=0), 202)
    server.kill()
    assert tables_with(server, "numbat")
    url = server.settings["database_url"]
    fetch_value(url, "UPDATE offhours.pgqueuer SET heartbeat = heartbeat - interval '1 minute'")
    server.start()
    eventually(lambda: tables_with(server, "numbat") == set())
