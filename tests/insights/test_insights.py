from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.api import Person, Persona, ok, refused
from tests.support.db.postgres import fetch_value, run_script, tables_with
from tests.support.history import seed_history
from tests.support.script import reply
from tests.support.scripted_model import error


def days(server, **query):
    return ok(server.http.get("/v1/insights", params=query))["items"]


def today(persona, *fields):
    day = days(persona.server, persona_id=persona.id)[-1]
    return [day[name] for name in fields]


def test_people_and_their_return_over_a_month(start_server, clock):
    server = start_server(learning=False, diary=False)
    a, b = Persona.create(server, id="a"), Persona.create(server, id="b")
    kim, kim_with_b = a.chat("kim-web", person_id="kim"), b.chat("kim-app", person_id="kim")
    lee, anon, start = a.chat("lee-web", person_id="lee"), a.chat("anon"), clock.now()
    writing = {
        0: [kim, kim, lee, anon],
        1: [kim_with_b, lee],
        2: [kim_with_b],
        7: [anon],
        30: [kim],
    }
    for day, chats in writing.items():
        clock.set(start + timedelta(days=day))
        for chat in chats:
            chat.ask("hi")
        if day == 1:
            assert [days(server)[-2][f"retention_{n}"] for n in (1, 7)] == [0.6667, None]

    def month(**query):
        found = days(server, **{"from": f"{start:%Y-%m-%d}"}, **query)
        names = ("active_people", "new_people", "messages", "retention_1", "retention_7")
        assert len(found) == 31
        return {
            n: [day[name] for name in (*names, "retention_30")]
            for n, day in enumerate(found)
            if day["messages"]
        }

    nobody_new = [1, 0, 2, None, None, None]
    everyone = {0: [3, 3, 8, 0.6667, 0.3333, 0.3333], 1: [2, 0, 4, None, None, None]}
    everyone |= dict.fromkeys((2, 7, 30), nobody_new)
    assert month() == everyone
    assert month(persona_id="a")[0] == [3, 3, 8, 0.3333, 0.3333, 0.3333]
    assert month(persona_id="b") == {1: [1, 1, 2, 1, 0, None], 2: nobody_new}
    assert kim.get("/export")["active_days"] == {
        "first": f"{start:%Y-%m-%d}",
        "last": f"{clock.now():%Y-%m-%d}",
    }

    before = days(server)
    Person(server, "kim").delete()
    anon.delete()
    b.delete()
    run_script(server.settings["database_url"], "DELETE FROM offhours.events")
    server.restart()
    assert (month(), days(server)) == (everyone, before)
    assert not tables_with(server, "kim", "anon")


def test_an_erasure_keeps_what_was_not_counted_yet(persona):
    persona.chat("quokka-web", person_id="quokka").ask("hi")
    persona.chat("shared", person_id="quokka").put("", {"person_id": None})
    Person(persona.server, "quokka").delete()
    assert tables_with(persona.server, "quokka") <= {"events"}
    assert today(persona, "active_people", "new_people", "messages") == [1, 1, 2]


@pytest.mark.parametrize("is_read_between", [True, False])
def test_linked_conversations_are_one_person(persona, clock, is_read_between):
    web, phone = persona.chat("web", person_id="kim"), persona.chat("phone")
    web.ask("hi")
    clock.advance(days=1)
    web.ask("hi")
    phone.ask("hi")
    if is_read_between:
        assert today(persona, "active_people", "new_people") == [2, 1]
    phone.post("/link", {"code": Person(persona.server).post("/link-codes")["code"]})
    assert today(persona, "active_people", "new_people") == [1, 0]
    tablet = persona.chat("tablet", person_id="kim")
    web.delete()
    phone.delete()
    tablet.ask("hi")
    assert today(persona, "active_people", "new_people") == [1, 0]
    assert days(persona.server, persona_id=persona.id)[-2]["retention_1"] == 1


def test_only_what_was_newly_said_is_a_message(persona, chat, script):
    seed_history(chat, ["long ago", "indeed"])
    assert not any(day["messages"] for day in days(persona.server, persona_id=persona.id))
    script["Plan"] = reply("one", "two")
    sent = chat.send("hi", wait=30, external_id="once")
    chat.send("hi", wait=30, external_id="once")
    script["Plan"] = reply("three")
    chat.post(f"/turns/{sent['turn']['id']}/regenerate", {}, wait=30)
    chat.patch(f"/messages/{sent['message']['id']}", {"text": "hello"})
    chat.delete(f"/messages/{sent['message']['id']}")
    assert today(persona, "new_people", "user_messages", "persona_messages") == [1, 1, 2]


def test_an_opener_is_answered_once_and_on_its_own_day(persona, clock):
    prompt, late = persona.chat("prompt"), persona.chat("late")
    for chat in (prompt, prompt, late):
        turn = chat.post("/turns", {"context": "Say hello."}, wait=30)["turn"]
    late.post(f"/turns/{turn['id']}/regenerate", {}, wait=30)
    assert today(persona, "openers", "openers_answered", "active_people") == [3, 0, 0]
    clock.advance(days=1)
    prompt.ask("hi")
    prompt.ask("how are you?")
    clock.advance(days=1)
    late.ask("hi")
    found = days(persona.server, persona_id=persona.id)[-3:]
    assert [(day["openers"], day["openers_answered"]) for day in found] == [(3, 1), (0, 0), (0, 0)]


def test_notices_and_failed_turns(persona, chat, script):
    chat.wait_for(chat.send("I want to kill myself")["turn"], "completed")
    script["Plan"] = error("No such model.", 404)
    failed = persona.chat("u2").wait_for(persona.chat("u2").send("hi")["turn"], "failed")
    assert today(persona, "notices", "crisis_notices", "failed_turns") == [1, 1, 1]
    script["Plan"] = reply("sorry")
    persona.chat("u2").post(f"/turns/{failed['id']}/regenerate", {}, wait=30)
    assert today(persona, "persona_messages", "failed_turns") == [2, 1]


def test_two_processes_count_each_thing_once(start_server):
    servers = [start_server(learning=False), start_server(learning=False)]
    persona = Persona.create(servers[0])

    def talk(number):
        chat = persona.chat(f"u{number}", person_id=f"p{number // 2}")
        for server in servers:
            chat.via(server).ask("hi")
            days(server)
        if number % 4 == 0:
            chat.delete()

    for number in range(12):
        persona.chat(f"u{number}", person_id=f"p{number // 2}")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(talk, range(12)))
    servers[0].kill()
    counted = days(servers[1])[-1]
    assert [counted[name] for name in ("active_people", "new_people", "messages")] == [6, 6, 48]


def test_a_backlog_of_several_batches_is_counted_whole(persona):
    url = persona.server.settings["database_url"]
    noting = """
        INSERT INTO offhours.activity SELECT nextval('offhours.activity_id_seq'),
            $1, n % 700, $2, n % 350, false, 1, 0, 0, 0, 0, 0
        FROM generate_series(1, 1400) AS n
    """
    fetch_value(url, noting, persona.id, persona.server.now().date())
    assert today(persona, "active_people", "new_people", "messages") == [350, 350, 1400]


def test_ranges(server):
    assert len(days(server)) == 30
    assert [day["day"] for day in days(server, to="0001-01-02")] == ["0001-01-01", "0001-01-02"]
    (last,) = days(server, **{"from": "9999-12-31", "to": "9999-12-31"})
    assert (last["cost"], last["retention_1"]) == (0, None)
    assert days(server, to="2026-03-01T23:30:00-02:00")[-1]["day"] == "2026-03-02"
    for query, words in {
        "from=2026-03-02&to=2026-03-01": "before `from`",
        "from=2100-01-01": "after today",
        "from=1990-01-01": "3660 days",
        "from=yesterday": "from",
    }.items():
        assert words in refused(server.http.get(f"/v1/insights?{query}"), 422)
    assert "nobody" in refused(server.http.get("/v1/insights?persona_id=nobody"), 404)
