import re
from itertools import pairwise

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.script import DEFAULTS
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

ALL_TIME = {"from": "2000-01-01T00:00Z", "to": "2100-01-01T00:00Z"}
BROKEN = Raw(500, {"error": {"message": "Out of order."}})


def generate(persona, scope, anchor_date="2026-06-08", wait=60, **fields):
    body = {"scope": scope, "anchor_date": anchor_date, **fields}
    return persona.post("/schedule/generate", body, wait=wait)


def days_asked(script):
    return [int(re.search(r"Plan \w+ (\d+) ", call.text)[1]) for call in script.calls("Day")]


def announced(persona, type_):
    events = ok(persona.server.http.get("/v1/events?limit=1000"))["items"]
    return [e["data"] for e in events if (e["persona_id"], e["type"]) == (persona.id, type_)]


def spans(events):
    return [f"{e['start_at'][8:13]}/{e['end_at'][8:13]} {e['title']}" for e in events]


def assert_no_overlap(events):
    assert all(earlier["end_at"] <= later["start_at"] for earlier, later in pairwise(events))


def test_a_day_is_one_call_in_wall_times_and_code_does_the_zone(server, script):
    persona = Persona.create(server, timezone="America/New_York")

    made = generate(persona, "day", "2026-10-31")

    assert spans(made["items"]) == ["31T04/31T11 Sleep", "31T13/31T21 Work", "01T03/01T12 Sleep"]
    assert (days_asked(script), script.calls("Outline")) == ([31], [])
    assert persona.all("/schedule", **ALL_TIME) == made["items"]
    assert [data["id"] for data in announced(persona, "schedule.generated")] == [made["id"]]
    elsewhere = generate(persona, "day", timezone="Asia/Tokyo")
    assert "08T00/08T08 Work" in spans(elsewhere["items"])


@pytest.mark.parametrize(("scope", "days"), [("week", 7), ("month", 30)])
def test_a_long_scope_is_outlines_then_days_in_small_calls(persona, script, model, scope, days):
    made = generate(persona, scope, "2026-06-01")

    week = ["Outline", *["Day"] * 7]
    assert [call.shape for call in model.calls] == (week * 5)[: days + -(-days // 7)]
    assert days_asked(script) == list(range(1, days + 1))
    for number, call in enumerate(script.calls("Day")):
        assert f"In outline: outline {number % 7}" in call.text
    assert max(len(call.text) for call in model.calls) < 2000
    assert "Recent days:" in script.last_prompt("Day")
    assert [event["title"] for event in made["items"]] == ["Sleep", *["Work", "Sleep"] * days]
    assert_no_overlap(made["items"])


def test_the_prompt_has_facts_and_special_dates_but_nothing_from_a_conversation(server, script):
    persona = Persona.create(server, country="PT", facts=["Mira rows on Saturdays."])
    persona.chat().ask("my password is swordfish")

    generate(persona, "week", special_dates=[{"date": "2026-06-12", "name": "Yuna's birthday"}])

    outline, days = script.last_prompt("Outline"), [call.text for call in script.calls("Day")]
    for prompt in (outline, days[2]):
        assert re.search(r"Wednesday 10 June 2026 \(.*Portugal", prompt)
    for prompt in (outline, days[4]):
        assert "Friday 12 June 2026 (Yuna's birthday)" in prompt
    for prompt in (outline, *days):
        assert "Mira rows on Saturdays." in prompt
        assert "swordfish" not in prompt
        assert "hello!" not in prompt


def test_a_country_with_no_known_holidays_still_gets_its_day(server):
    assert generate(Persona.create(server, country="ZZ"), "day")["status"] == "completed"


def test_generating_again_retires_by_markers_and_keeps_what_is_written_by_hand(
    server, persona, script
):
    span = {"start_at": "2026-06-09T12:00Z", "end_at": "2026-06-09T13:00Z"}
    first = generate(persona, "week")["items"]
    dentist = persona.post("/schedule/events", {"title": "Dentist", **span})

    second = generate(persona, "week")["items"]

    events = persona.all("/schedule", **ALL_TIME)
    assert [event for event in events if event != dentist] == second
    assert spans(events)[3:6] == ["09T09/09T12 Work", "09T12/09T13 Dentist", "09T13/09T17 Work"]
    assert_no_overlap(events)
    assert "Already fixed:\nTuesday 12:00-13:00: Dentist" in script.last_prompt("Outline")
    retired = f"""
        SELECT array_agg(old.id) FROM {persona.get()["space_name"]}.facts old
        JOIN {persona.get()["space_name"]}.facts marker ON marker.supersedes = old.id
        WHERE marker.kind = 'persona.schedule.deleted'
    """
    assert sorted(fetch_value(server.settings["database_url"], retired)) == sorted(
        event["id"] for event in first
    )


def test_a_failure_is_an_event_and_leaves_the_old_schedule(persona, script):
    before = generate(persona, "day")["items"]
    script["Day"] = BROKEN

    body = {"scope": "day", "anchor_date": "2026-06-08"}
    message = refused(persona.request("POST", "/schedule/generate", body, wait=60), 502)

    (failure,) = announced(persona, "schedule.failed")
    assert failure["reason"] in message
    assert persona.all("/schedule", **ALL_TIME) == before


def test_a_kill_resumes_without_repeating_finished_days(start_server, script):
    server = start_server()
    persona = Persona.create(server)
    with script.holding("Day") as asked:
        hold = script["Day"]
        script["Day"] = lambda call: hold(call) if "Plan Thursday" in call.text else DEFAULTS["Day"]
        started = generate(persona, "week", wait=0)
        assert asked.wait(30)
        server.kill()
    days_done = fetch_value(
        server.settings["database_url"], "SELECT days_done FROM offhours.generations"
    )

    server.start()

    eventually(lambda: announced(persona, "schedule.generated"), 60)
    assert (days_done, days_asked(script)) == (3, [8, 9, 10, 11, 11, 12, 13, 14])
    assert len(script.calls("Outline")) == 1
    assert len(persona.get(f"/schedule/generations/{started['id']}")["items"]) == 15


def schedule_due_at(persona):
    query = "SELECT schedule_due_at FROM offhours.personas WHERE id = $1"
    return fetch_value(persona.server.settings["database_url"], query, persona.id)


def test_today_and_tomorrow_are_planned_while_a_persona_is_in_use_and_no_longer(
    server, script, clock
):
    clock.set("2026-06-08T12:00Z")
    idle, used = (Persona.create(server, auto_schedule=True) for _ in range(2))

    for text in ("hi", "again"):
        assert used.chat().ask(text) == ["hello!"]
    eventually(lambda: announced(used, "schedule.generated"))
    assert days_asked(script) == [8, 9]

    clock.set("2026-06-09T00:01Z")
    eventually(lambda: len(announced(used, "schedule.generated")) == 2)
    clock.set("2026-06-10T00:01Z")
    eventually(lambda: schedule_due_at(used) is None)
    assert days_asked(script) == [8, 9, 10]
    assert idle.all("/schedule", **ALL_TIME) == []


def test_a_persona_with_a_routine_is_not_planned_for(server, script):
    persona = Persona.create(server, auto_schedule=True)
    persona.put("/routine", {"blocks": [{"title": "Run", "days": "mon", "start": "7", "end": "8"}]})
    persona.chat().ask("hi")

    eventually(lambda: schedule_due_at(persona))

    count = "SELECT count(*) FROM offhours.generations"
    assert fetch_value(server.settings["database_url"], count) == 0


def test_a_slow_or_failing_generation_stops_no_reply_and_is_tried_again(server, script, clock):
    clock.set("2026-06-08T12:00Z")
    persona = Persona.create(server, auto_schedule=True)
    chat = persona.chat()
    script["Day"] = BROKEN
    with script.holding("Day") as asked:
        assert chat.ask("hi") == ["hello!"]
        assert asked.wait(30)
        assert chat.ask("still there?") == ["hello!"]
    eventually(lambda: announced(persona, "schedule.failed"))
    assert chat.ask("and now?") == ["hello!"]

    script["Day"] = DEFAULTS["Day"]
    clock.advance(minutes=61)

    assert eventually(lambda: announced(persona, "schedule.generated"))[0]["days"] == 2
