"""How an event goes is decided when its day is planned, and known once it is over."""

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.servers import eventually

FINDING = "It showed mild arthritis."


def block(title, start, end, **more):
    return {"title": title, "start": start, "end": end, "availability_mode": "online", **more}


@pytest.fixture(autouse=True)
def _start_on_a_monday_morning(clock, script):
    clock.set("2027-03-01T08:00Z")
    script["Day"] = {"blocks": [block("X-ray", "14:00", "15:00", outcome=FINDING)]}


def plan(persona, day="2027-03-01"):
    return persona.post("/schedule/generate", {"scope": "day", "anchor_date": day}, wait=60)


def outcomes(persona):
    events = persona.all("/facts", kind="persona.schedule")
    return {e["statement"]: e["metadata"]["outcome"] for e in events if "outcome" in e["metadata"]}


def test_nothing_gives_it_away_before_the_event_is_over(persona, chat, script, clock):
    made = plan(persona)
    clock.set("2027-03-01T14:59Z")
    chat.ask("what did today's X-ray show?")

    seen = [made, script.last_prompt(), persona.request("GET", "/schedule.ics").text]
    seen += [persona.get(path) for path in ("/schedule", "/facts", "/availability", "/topics")]
    seen += [chat.get("/export"), persona.post("/recall", {"query": "X-ray"})]
    assert "X-ray" in script.last_prompt()
    assert "arthritis" not in str(seen)

    clock.set("2027-03-01T15:00Z")
    assert outcomes(persona) == {"X-ray": FINDING}


def test_the_diary_and_later_days_follow_from_it(persona, chat, script, clock):
    late = block("Poker", "22:00", "01:00", outcome="She lost ten euros.")
    script["Day"]["blocks"] += [late, block("Bed", "02:00", "08:00", kind="sleep")]
    plan(persona)
    chat.ask("hi")
    clock.set("2027-03-02T00:30Z")
    eventually(lambda: persona.all("/diary"))
    plan(persona, "2027-03-02")

    assert f"Outcome of X-ray: {FINDING}" in script.last_prompt("Diary")
    assert "ten euros" not in script.last_prompt("Diary")
    assert f"X-ray. Outcome: {FINDING}" in script.last_prompt("Day")
    assert "2027-03-01: A quiet day." in script.last_prompt("Day")


def test_a_split_block_has_it_only_after_its_last_piece(persona, script, clock):
    trial = block("Trial", "09:00", "17:00", outcome="She won.")
    script["Day"] = {"blocks": [trial, block("Lunch", "12:00", "13:00")]}
    plan(persona)
    clock.set("2027-03-01T16:00Z")
    assert outcomes(persona) == {}
    clock.set("2027-03-01T17:00Z")
    assert outcomes(persona) == {"Trial": "She won."}


def test_a_hand_written_event_gets_one_once_unless_it_is_over(persona, script, clock):
    def add(title, hour, **more):
        span = {"start_at": f"2027-03-01T{hour}:00Z", "end_at": f"2027-03-01T{hour}:30Z"}
        return persona.post("/schedule/events", {"title": title, **span, **more})

    add("Swim", "07")
    add("Lesson", "10", conversation_id="u1")
    test = add("Driving test", "11")
    for verdict in ("She passed.", "She failed."):
        script["Day"]["fixed_outcomes"] = [{"event": n, "outcome": verdict} for n in range(3)]
        plan(persona)

    assert script.calls("Day")[0].text.endswith("Fixed events to decide:\n0. Driving test")
    assert test in persona.all("/schedule")
    clock.set("2027-03-01T12:00Z")
    assert outcomes(persona) == {"Driving test": "She passed."}
    persona.delete(f"/schedule/events/{test['id']}")
    assert outcomes(persona) == {}


def test_it_survives_an_archive(server, persona, clock):
    plan(persona)
    archive = persona.get("/export")
    ok(server.http.post("/v1/personas/restore?id=x-rayed", json=archive), 201)
    clock.set("2027-03-01T15:00Z")
    assert outcomes(Persona(server, "x-rayed")) == {"X-ray": FINDING}

    next(f for f in archive["facts"] if f["statement"] == "X-ray")["metadata"]["outcome"] = [1]
    assert "outcome" in refused(server.http.post("/v1/personas/restore?id=bad", json=archive), 422)


def test_a_title_is_not_read_for_sleep_and_a_long_one_fails_no_day(persona, script):
    long = block("y" * 900, "16:00", "17:00", description="z" * 5000, topics=["t" * 300] * 30)
    script["Day"] = {"blocks": [block("Bed shopping", "10:00", "15:00"), long]}
    events = plan(persona)["items"]
    assert [e["title"][:3] for e in events if e["availability_mode"] == "online"] == ["Bed", "yyy"]
