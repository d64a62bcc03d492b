from tests.support.api import Persona, ok, pace
from tests.support.servers import eventually


def block(title, days, start, end, mode):
    return {"title": title, "days": days, "start": start, "end": end, "availability_mode": mode}


SLEEP = block("Sleep", "daily", "23:00", "7:00", "offline")


def test_the_prompt_has_the_personas_own_date_and_time(server, script, clock):
    clock.set("2026-05-16T18:45Z")
    Persona.create(server, timezone="Asia/Tokyo").chat().ask("hi")
    assert "Sunday 17 May, 03:45" in script.last_prompt()


def test_a_night_belongs_to_the_day_that_it_starts_on(server, persona, chat, script, clock):
    clock.set("2026-05-18T02:00Z")  # A Monday.
    nights = [SLEEP | {"days": "Sunday"}, block("Shift", "Mon", "23:00", "07:00", "do_not_disturb")]
    persona.put("/routine", {"blocks": nights})

    (listed,) = ok(server.http.get("/v1/availability"))["items"]
    asleep = {"mode": "offline", "source": "schedule", "reason": "Sleep"}
    for snapshot in (persona.get("/availability"), chat.get()["availability"], listed):
        assert snapshot["current"] == asleep | {"until": "2026-05-18T07:00:00Z"}
        assert snapshot["back_at"] == "2026-05-18T07:00:00Z"
    turn = chat.send("hi")["turn"]
    assert (turn["status"], turn["expected_at"]) == ("deferred", "2026-05-18T07:00:00Z")
    assert not script.calls("Plan")


def test_the_list_follows_the_clock_and_each_change_made_on_another_server(start_server, clock):
    clock.set("2026-05-18T12:00Z")
    lister, persona = start_server(), Persona.create(start_server())

    def reason():
        (listed,) = ok(lister.http.get("/v1/availability"))["items"]
        assert listed == persona.get("/availability") | {"persona_id": persona.id}
        return listed["current"]["reason"]

    assert reason() is None
    work = block("Work", "daily", "11:00", "17:00", "do_not_disturb")
    persona.put("/routine", {"blocks": [work, SLEEP]})
    assert reason() == "Work"
    times = {"start_at": "2026-05-18T14:00Z", "end_at": "2026-05-18T15:00Z"}
    meeting = {"title": "Meeting", "availability_mode": "do_not_disturb"} | times
    event = persona.post("/schedule/events", meeting)
    assert reason() == "Work"
    for now, expected in (("14:30", "Meeting"), ("13:00", "Work"), ("14:30", "Meeting")):
        clock.set(f"2026-05-18T{now}Z")
        assert reason() == expected
    override = persona.override("offline", reason="Ill")
    assert reason() == "Ill"
    persona.delete(f"/availability/overrides/{override['id']}")
    assert reason() == "Meeting"
    persona.delete(f"/facts/{event['id']}", erase=True)
    assert reason() == "Work"
    persona.patch("", {"timezone": "Asia/Tokyo"})
    assert reason() == "Sleep"


def test_each_transition_is_announced_once(persona, chat, clock):
    clock.set("2026-05-18T12:00Z")
    chat.ask("hi")
    work = block("Work", "daily", "13:00", "17:00", "do_not_disturb")
    meeting = block("Meeting", "daily", "14:00", "15:00", "do_not_disturb")
    persona.put("/routine", {"blocks": [work, meeting, SLEEP]})
    persona.override("online", end_at="2026-05-18T12:30Z")
    persona.server.settle()

    def announced():
        return [e["data"]["current"]["mode"] for e in chat.events("availability.changed")]

    for count, moment in enumerate(("18T13:01", "18T17:01", "18T23:01", "19T07:01"), 1):
        clock.set(f"2026-05-{moment}Z")
        eventually(lambda count=count: len(announced()) >= count)

    assert announced() == ["do_not_disturb", "online", "offline", "online"]


def test_deleting_tonights_sleep_wakes_the_turn_and_leaves_tomorrows(persona, chat, clock):
    clock.set("2026-05-18T23:30Z")
    persona.put("/routine", {"blocks": [SLEEP]})
    turn = chat.send("hi")["turn"]
    tonight = persona.all("/schedule")[1]

    persona.delete(f"/schedule/events/{tonight['id']}")

    assert (turn["status"], chat.wait_for(turn)["status"]) == ("deferred", "completed")
    assert persona.get("/availability")["next"]["at"] == "2026-05-19T23:00:00Z"


def test_a_turn_sees_the_days_around_it(persona, chat, script, clock):
    clock.set("2026-05-18T12:00Z")
    for day, title in enumerate(("Archery", "Bowling", "Canoeing", "Dancing", "Fencing"), 16):
        span = {"start_at": f"2026-05-{day}T11:00Z", "end_at": f"2026-05-{day}T13:00Z"}
        persona.post("/schedule/events", {"title": title, **span})

    chat.ask("how is your week?")

    offered = script.last_prompt()
    assert "Yesterday 11:00-13:00, you did: Bowling" in offered
    assert "Tomorrow 11:00-13:00, your plan: Dancing" in offered
    assert "right now: Canoeing" in offered
    assert "Saturday 16 May 2026 11:00-13:00, you did: Archery" in offered
    assert "Wednesday 20 May 2026 11:00-13:00, your plan: Fencing" in offered


def test_a_message_to_a_sleeper_survives_a_restart_and_is_answered_once_and_late(
    start_server, script, model, clock
):
    clock.set("2026-05-18T02:00+09:00")
    server = start_server()
    persona = Persona.create(server, timezone="Asia/Tokyo")
    persona.put("/routine", {"blocks": [SLEEP]})
    chat = persona.chat()

    turn = ok(chat.request("POST", "/messages", {"text": "are you up?"}, wait=30), 202)["turn"]
    server.kill()
    server.start()

    for seen in (turn, chat.get()["active_turn"]):
        assert (seen["status"], seen["expected_at"]) == ("deferred", "2026-05-17T22:00:00Z")
    server.settle()
    assert {call.shape for call in model.calls} == {"Screening"}
    clock.set("2026-05-18T07:00:05+09:00")
    assert chat.wait_for(turn)["status"] == "completed"
    assert chat.texts("persona") == ["hello!"]
    (call,) = script.calls("Plan")
    for words in ("Monday 18 May, 07:00", "wrote 5 hours ago", "What kept you: Sleep"):
        assert words in call.text


def test_after_an_outage_a_greeting_expires_and_a_reply_is_written_for_now(
    start_server, script, clock
):
    clock.set("2026-05-18T08:55Z")
    server = start_server()
    persona = Persona.create(server)
    greeted, waiting = persona.chat("a"), persona.chat("b", pace=pace(first_reply_seconds=300))
    greeting = greeted.post("/turns", {"context": "Say good morning.", "at": "2026-05-18T09:00Z"})
    answer = waiting.send("hi")["turn"]
    server.kill()

    clock.set("2026-05-18T14:00Z")
    server.start()

    assert greeted.wait_for(greeting)["status"] == "expired"
    assert (len(greeted.events("turn.expired")), greeted.texts()) == (1, [])
    assert waiting.wait_for(answer)["status"] == "completed"
    (call,) = script.calls("Plan")
    assert "Monday 18 May, 14:00" in call.text


def test_the_sample_persona_is_awake_at_three_in_the_morning(start_server, script, clock):
    clock.set("2026-05-18T03:00+01:00")
    server = start_server(arguments=["--demo"])
    eventually(lambda: "Mira is ready" in server.log)
    mira = Persona(server, "mira")
    night = eventually(lambda: mira.all("/schedule"))[0]

    assert (night["title"], night["end_at"]) == ("Asleep", "2026-05-18T06:30:00Z")
    assert mira.get("/availability")["current"]["mode"] == "online"
    assert mira.chat("me", pace="instant").ask("hi") == ["hello!"]
    assert "right now: Asleep" not in script.last_prompt()
