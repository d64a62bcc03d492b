import time

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.life import NIGHTS
from tests.support.memory import add_fact, recalled
from tests.support.script import rewording
from tests.support.scripted_model import Raw
from tests.support.servers import eventually


@pytest.fixture(autouse=True)
def _start_on_a_monday_at_noon(clock):
    clock.set("2027-03-01T12:00Z")


def diary(text, latest=None, *, is_over=False, mood="weary"):
    threads = [{"title": "The move", "latest": latest, "is_over": is_over}] if latest else []
    return {"days": [{"text": text, "mood": mood}], "threads": threads}


@pytest.fixture
def live_a_day(script, clock):
    def live(persona, written):
        script["Diary"], count = written, len(persona.all("/diary"))
        persona.chat().ask("my secret is quokkas")
        used = "SELECT used_on = $2 FROM offhours.personas WHERE id = $1"
        url = persona.server.settings["database_url"]
        eventually(lambda: fetch_value(url, used, persona.id, clock.now().date()))
        clock.advance(days=1)
        eventually(lambda: len(persona.all("/diary")) > count)

    return live


def test_threads_advance_and_end_and_everyone_hears_the_same(persona, script, live_a_day):
    span = {"start_at": "2027-03-01T15:00Z", "end_at": "2027-03-01T16:00Z"}
    persona.post("/schedule/events", {"title": "Viewing a flat", **span})
    persona.post("/schedule/events", {"title": "Quokkas", "conversation_id": "u1", **span})
    add_fact(persona, "The user keeps quokkas.")
    live_a_day(persona, diary("The flat had a damp wall.", "She is still looking."))
    live_a_day(persona, diary("I signed the lease.", "She has the keys.", mood="giddy"))

    for name in ("u1", "u2"):
        persona.chat(name).ask("hey")
        prompt = script.last_prompt()
        assert 'Yesterday, from your diary: "I signed the lease."' in prompt
        assert "The move: She has the keys." in prompt
        assert "Your mood lately: giddy." in prompt
        assert "still looking" not in prompt
    live_a_day(persona, diary("Unpacked.", "She has moved in.", is_over=True))

    first, second, _ = (call.text for call in script.calls("Diary"))
    assert "2027-03-01 (Monday): Viewing a flat" in first
    assert "The move: She is still looking." in second
    assert not any("quokka" in call.text.lower() for call in script.calls("Diary"))
    threads = [
        (e["date"], t["text"], t["status"])
        for e in persona.all("/diary", limit=1)
        for t in e["threads"]
    ]
    assert threads == [
        ("2027-03-01", "She is still looking.", "open"),
        ("2027-03-02", "She has the keys.", "open"),
        ("2027-03-03", "She has moved in.", "ended"),
    ]
    (entry,) = persona.all("/diary", **{"from": "2027-03-02", "to": "2027-03-02T23:00:00Z"})
    assert (entry["text"], entry["mood"]) == ("I signed the lease.", "giddy")
    assert "`to`" in refused(
        persona.request("GET", "/diary", to="2027-01-01", **{"from": "2027-02-01"}), 422
    )


def test_the_next_days_schedule_follows_from_it(server, script, live_a_day):
    script["Day"] = {
        "blocks": [
            {"start": "09:00", "end": "10:00", "title": "Work", "availability_mode": "online"}
        ]
    }
    live_a_day(Persona.create(server, auto_schedule=True), diary("Damp.", "She views another."))

    def planned():
        return [call.text for call in script.calls("Day") if "Plan Wednesday 3 March" in call.text]

    assert "The move: She views another." in eventually(planned)[0]


def test_an_idle_persona_costs_nothing_and_her_gap_takes_one_call(
    persona, chat, script, clock, live_a_day
):
    live_a_day(persona, diary("Monday."))
    clock.advance(days=20)
    due = "SELECT schedule_due_at IS NULL FROM offhours.personas WHERE id = $1"
    eventually(lambda: fetch_value(persona.server.settings["database_url"], due, persona.id))
    assert len(script.calls("Diary")) == 1

    def slowly(_call):
        time.sleep(0.5)
        return {"days": [{"date": f"2027-03-{n}", "text": f"Day {n}."} for n in range(15, 22)]}

    script["Diary"] = slowly
    chat.ask("how was yesterday?")

    assert 'Yesterday, from your diary: "Day 21."' in script.last_prompt()
    assert len(script.calls("Diary")) == 2
    assert len(persona.all("/diary")) == 8


def test_a_failure_holds_up_no_reply_and_is_tried_again(persona, chat, script, clock):
    clock.advance(days=1)
    script["Diary"] = Raw(503)
    assert chat.ask("how was yesterday?") == ["hello!"]
    given_up = "SELECT count(*) = 0 FROM offhours.claims"
    eventually(lambda: len(script.calls("Diary")) >= 4)
    eventually(lambda: fetch_value(persona.server.settings["database_url"], given_up))

    script["Diary"] = diary("At last.")
    clock.advance(minutes=61)

    assert eventually(lambda: persona.all("/diary"))[0]["text"] == "At last."


def test_it_is_written_from_what_she_really_did(persona, script, live_a_day):
    day = {"Shift": (13, 19), "Supper": (19, 21), "Sleep": (0, 7)}
    blocks = [
        {"title": title, "days": "daily", "start": str(start), "end": str(end)}
        | {"availability_mode": "offline" if title == "Sleep" else "do_not_disturb"}
        for title, (start, end) in day.items()
    ]
    persona.put("/routine", {"blocks": blocks})
    for title, start, end in (("Wedding", 14, 20), ("Sleepover", 21, 23)):
        span = {"start_at": f"2027-03-01T{start}:00Z", "end_at": f"2027-03-01T{end}:00Z"}
        persona.post("/schedule/events", {"title": title, "availability_mode": "offline", **span})

    live_a_day(persona, diary("What a day."))

    assert script.last_prompt("Diary").endswith("(Monday): Wedding; Supper; Sleepover")


def test_a_correction_reaches_the_diary_and_an_old_entry_is_recalled(
    persona, chat, script, clock, live_a_day
):
    cat = add_fact(persona, "Mira has a cat called Biscuit.", None)
    live_a_day(persona, diary("Biscuit fell into the glue.", "Biscuit hates the boxes."))
    script["Rewording"] = rewording(Biscuit="Pepper")
    add_fact(persona, "Mira has a cat called Pepper.", None, supersedes=cat["id"])
    persona.server.settle()
    clock.advance(days=30)

    chat.ask("any more accidents with glue?")

    assert (
        'Monday 1 March 2027, from your diary: "Pepper fell into the glue."' in script.last_prompt()
    )
    assert "Biscuit" not in script.last_prompt() + str(persona.all("/diary"))
    assert recalled(persona, "glue", None, limit=1) == ["Pepper fell into the glue."]


def test_it_survives_an_archive_and_is_not_written_twice(persona, server, script, live_a_day):
    live_a_day(persona, diary("Damp.", "She views another."))
    ok(server.http.post("/v1/personas/restore?id=twin", json=persona.get("/export")), 201)
    twin = Persona(server, "twin")

    twin.chat().ask("how was yesterday?")

    assert twin.all("/diary") == persona.all("/diary")
    assert "Damp." in script.last_prompt()
    assert len(script.calls("Diary")) == 1


def test_it_can_be_turned_off(start_server, script, clock):
    chat = Persona.create(start_server(diary=False)).chat()
    clock.advance(days=2)
    chat.ask("how was yesterday?")
    assert not script.calls("Diary")


def test_she_knows_her_whole_calendar(persona, chat, script):
    for day, title in (("01-20", "A weekend in Toledo"), ("03-30", "Dentist"), ("03-25", "Choir")):
        span = {"start_at": f"2027-{day}T10:00Z", "end_at": f"2027-{day}T12:00Z"}
        persona.post("/schedule/events", {"title": title, **span})
    swim = {"title": "Swimming", "days": "fri", "start": "18:00", "end": "19:00"}
    persona.put("/routine", {"blocks": [*NIGHTS["blocks"], swim]})

    def shown(said):
        persona.chat(str(len(script.calls("Plan")))).ask(said)
        return script.last_prompt()

    assert "20 January 2027 10:00-12:00, you did: A weekend in Toledo" in shown("how was Toledo?")
    assert "your plan: Dentist" in shown("are you free on 30 March?")
    assert "Choir" not in script.last_prompt()
    assert "Friday 5 March 2027 18:00-19:00, your plan: Swimming" in shown(
        "are you free on Friday?"
    )
    assert "your plan: Swimming" in shown("when do you next swim?")
    assert "Nothing is planned for Thursday 4 March 2027." in shown("can we talk on Thursday")


def test_she_is_asleep_for_the_first_message_ever(server, script, clock):
    clock.set("2027-03-01T03:47Z")
    persona = Persona.create(server, biography="Ana is in bed by 22:00.", auto_schedule=True)
    assert persona.get("/availability")["current"]["mode"] == "offline"

    with script.holding("Day"):
        turn = persona.chat().send("hello?")["turn"]

    assert (turn["status"], turn["expected_at"]) == ("deferred", "2027-03-01T06:00:00Z")
    # The day that is then planned has the last word.
    eventually(lambda: persona.chat().trace(turn)["expected_at"] == "2027-03-01T07:00:00Z")
