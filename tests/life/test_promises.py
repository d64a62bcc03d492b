import pytest

from tests.support.api import Persona, ok, pace, when
from tests.support.life import NIGHTS, calling, follow_up, follow_ups
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

HOURLY = {"enabled": True, "after_silence_seconds": 3600, "quiet_hours": None}


@pytest.fixture(autouse=True)
def _start_on_a_monday_at_noon(clock):
    clock.set("2027-03-01T12:00Z")


def promise(chat, script, said, *calls):
    """Gives what came of each call."""
    script["Plan"] = calling(*calls)
    turn = chat.send(said, wait=30)["turn"]
    script["Plan"] = reply("as promised")
    return [result["reason"] or "done" for result in chat.trace(turn)["tool_results"]]


def times(chat):
    return [turn["expected_at"][5:16] for turn in follow_ups(chat)]


def test_one_that_was_asked_for_outlives_a_crash_and_wakes_her(start_server, script, clock):
    server = start_server()
    persona = Persona.create(server)
    persona.put("/routine", NIGHTS)
    chat = persona.chat(timezone="America/New_York")
    assert promise(
        chat, script, "wake me at 11 tonight", follow_up("2027-03-01T23:00", user_asked=True)
    ) == ["done"]
    (turn,) = follow_ups(chat)
    assert (turn["expected_at"], turn["context"]) == ("2027-03-02T04:00:00Z", "the parcel")
    server.kill()

    clock.set("2027-03-02T04:40Z")
    server.start()

    assert chat.wait_for(turn)["status"] == "completed"
    assert chat.texts("persona") == ["will do", "as promised"]
    assert "asked you to text now" in script.last_prompt()


def test_her_own_waits_until_both_are_awake(persona, script, clock):
    persona.put("/routine", NIGHTS)
    chat = persona.chat(max_wait_seconds=60)
    promise(chat, script, "my train gets in at 3am", follow_up("2027-03-02T03:00"))

    clock.set("2027-03-02T03:00:01Z")
    eventually(lambda: times(chat) == ["03-02T08:00"])
    clock.set("2027-03-02T08:00:01Z")

    eventually(lambda: chat.texts("persona") == ["will do", "as promised"])


def test_a_message_that_overtakes_it_does_not_break_the_promise(persona, chat, script, clock):
    persona.put("/routine", NIGHTS)
    promise(chat, script, "text me at 3am", follow_up("2027-03-02T03:00", user_asked=True))
    with script.holding() as asked:
        clock.set("2027-03-02T03:00:01Z")
        assert asked.wait(30)
        turn = chat.send("you up?")["turn"]

    assert chat.wait_for(turn)["status"] == "completed"
    assert "the parcel" in script.last_prompt()


def test_her_own_waits_out_a_fault_of_the_model(chat, script, clock):
    promise(chat, script, "my train gets in at six", follow_up("2027-03-01T18:00"))
    script["Plan"] = Raw(503)
    clock.set("2027-03-01T18:00:01Z")
    eventually(lambda: follow_ups(chat, "failed"))

    script["Plan"] = reply("sorry, late")
    clock.advance(hours=2)

    eventually(lambda: chat.texts("persona") == ["will do", "sorry, late"])


SIX = follow_up("2027-03-01T18:00", "pick up the parcel", user_asked=True)


@pytest.mark.parametrize(
    ("said", "call", "left"),
    [
        ("later?", follow_up("2027-03-02T09:00", "x", replaces=SIX["at"]), ["03-02T09:00"]),
        ("thanks", SIX, ["03-01T18:00"]),
        (
            "at 8pm, the kids",
            follow_up("2027-03-01T20:00", "pick up the kids"),
            ["03-01T18:00", "03-01T20:00"],
        ),
        ("make it seven", SIX | {"at": "2027-03-01T19:00"}, ["03-01T18:00", "03-01T19:00"]),
        ("and the kids", SIX | {"about": "pick up the kids"}, ["03-01T18:00"] * 2),
        ("never mind", {"name": "drop_promise", "at": SIX["at"]}, []),
        ("no need to text me after all", None, ["03-01T18:00"]),
    ],
)
def test_only_the_models_call_moves_or_drops_it(chat, script, said, call, left):
    promise(chat, script, "text me at six", SIX)

    assert promise(chat, script, said, *filter(None, [call])) == ["done"] * bool(call)

    assert "to text on Monday 2027-03-01T18:00: pick up the parcel" in script.last_prompt()
    assert times(chat) == left
    assert all(turn["is_asked_for"] for turn in follow_ups(chat)[:1])


@pytest.mark.parametrize(
    "call",
    [
        {"name": "drop_promise", "at": SIX["at"], "about": "the kids"},
        follow_up("2027-03-01T19:00", "the kids", replaces=SIX["at"]),
    ],
)
def test_of_two_at_one_time_only_the_one_named_goes(chat, script, call):
    promise(chat, script, "two things", SIX, SIX | {"about": "the kids"})
    assert promise(chat, script, "not the kids", call) == ["done"]
    assert [t["context"] for t in follow_ups(chat) if "T18" in t["expected_at"]] == [SIX["about"]]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (follow_up("2027-03-01T11:00"), "in the past"),
        (follow_up("2031-03-01T11:00"), "more than a year"),
        (follow_up("sixish"), "not a date"),
        (follow_up("0001-01-01T00:00+14:00"), "not a date"),
        (follow_up("2027-03-01T18:00", repeat="daily"), "asked for may repeat"),
    ],
)
def test_a_call_that_would_be_refused_goes_back_to_the_model(chat, script, call, reason):
    script["Plan"] = in_order(calling(call), reply("when do you mean?"))
    assert chat.ask("text me") == ["when do you mean?"]
    assert reason in script.last_prompt()

    (result,) = promise(chat, script, "text me", call)

    assert reason in result
    assert times(chat) == []


def fill_up(chat, script):
    for day in (2, 3):
        calls = (follow_up(f"2027-03-0{day}T10:0{n}", f"job {day}{n}") for n in range(5))
        assert promise(chat, script, "lots", *calls) == ["done"] * 5


@pytest.mark.parametrize("settings", [{"follow_ups": False}, {"minor": True}, {}], ids=str)
def test_she_is_not_offered_what_she_cannot_do_and_never_says_it(persona, script, settings):
    chat = persona.chat(**settings)
    if not settings:
        fill_up(chat, script)
    before, agreeing = times(chat), calling(SIX, text="sure, i'll text you at 6")
    script["Plan"] = in_order(agreeing, reply("i can't, sorry"), agreeing)

    assert chat.ask("text me at 6") == ["i can't, sorry"]

    first = script.calls("Plan")[-2]
    assert "follow_up" not in f"{first.schema}{first.messages[0]}"
    assert "say so if asked" in first.text
    assert chat.wait_for(chat.send("go on")["turn"])["status"] == "failed"
    assert "sure, i'll text you at 6" not in chat.texts()
    assert times(chat) == before


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("don't text me first thing tomorrow", "ok"),
        ("my ex said 'stop texting me first'", "ouch"),
        ("Please stop texting me first", "hm"),
        ("and then?", 'she said "i\'ll text you at six" and then never did'),
        ("text me at six", "I'll text you at six"),
    ],
)
def test_words_alone_make_no_promise_and_no_pause(chat, script, said, written):
    script["Plan"] = reply(written)
    assert chat.ask(said) == [written]
    assert (times(chat), chat.get()["pause"]) == ([], None)


def test_follow_ups_do_not_breed(chat, script, clock):
    promise(chat, script, "text me at six", follow_up("2027-03-01T18:00"))
    script["Plan"] = in_order(calling(follow_up("2027-03-01T19:00")), reply("hello"))
    (turn,) = follow_ups(chat)
    clock.set("2027-03-01T18:00:01Z")
    assert chat.wait_for(turn)["plan"]["messages"] == ["hello"]
    assert "Do not call follow_up" in script.last_prompt()
    assert times(chat) == []


def test_it_can_be_cancelled_or_turned_off(chat, script):
    calls = (follow_up("2027-03-01T18:00"), follow_up("2027-03-01T19:00", "the vet"))
    promise(chat, script, "text me twice", *calls)
    chat.delete(f"/turns/{follow_ups(chat)[0]['id']}")
    assert times(chat) == ["03-01T19:00"]
    chat.put("", {"minor": True})
    assert times(chat) == []


@pytest.mark.parametrize(("bubbles", "left"), [(["ok", "x" * 99], 1), (["x" * 99], 0)])
def test_once_she_has_begun_to_agree_an_interruption_does_not_undo_it(
    persona, script, bubbles, left
):
    chat = persona.chat(pace=pace(chars_per_second=4))
    script["Plan"] = in_order(calling(SIX) | {"messages": bubbles}, reply("k"))
    chat.wait_for(chat.send("text me at six")["turn"], "delivering")
    eventually(lambda: len(chat.texts("persona")) == left)

    chat.ask("thanks")

    assert len(times(chat)) == left
    assert ('"name":"follow_up"' in script.last_prompt()) == bool(left)


def test_she_is_online_for_an_appointment_with_that_user_alone(persona, chat, script, clock):
    persona.put("/routine", NIGHTS)
    late = {"title": "Stargazing", "start": "2027-03-02T23:30", "end": "2027-03-03T00:30"}
    assert promise(chat, script, "Tuesday at 11:30?", {"name": "make_appointment", **late}) == [
        "done"
    ]

    def titles(**scope):
        return {event["title"] for event in persona.all("/schedule", **scope)}

    assert titles(conversation_id="u1") == {"Asleep", "Stargazing"}
    assert titles() == titles(conversation_id="u2") == {"Asleep"}
    clock.set("2027-03-02T23:10Z")
    early = chat.send("here already")["turn"]
    eventually(lambda: chat.events("availability.changed"))
    assert early["expected_at"] == "2027-03-02T23:30:00Z"

    clock.set("2027-03-02T23:30:01Z")

    assert chat.wait_for(early)["status"] == "completed"
    assert "right now: Stargazing." in script.last_prompt()
    assert persona.chat("u2").send("hi")["turn"]["status"] == "deferred"
    eventually(
        lambda: chat.events("availability.changed")[-1]["data"]["current"]["mode"] == "online"
    )


def test_an_app_makes_and_removes_an_appointment(persona, chat, clock):
    persona.put("/routine", NIGHTS)
    clock.set("2027-03-02T01:00Z")
    turn = chat.send("hello?")["turn"]
    span = {"start_at": "2027-03-02T00:30Z", "end_at": "2027-03-02T02:00Z"}

    made = persona.post("/schedule/events", {"title": "Lesson", "conversation_id": "u1", **span})

    assert chat.wait_for(turn)["status"] == "completed"
    assert "Lesson" not in persona.request("GET", "/schedule.ics").text
    persona.delete(f"/schedule/events/{made['id']}")
    assert chat.send("still there?")["turn"]["status"] == "deferred"


def openers(chat):
    return len(chat.all("/turns", kind="proactive"))


def test_please_stop_texting_me_first(persona, script, clock):
    chat, other = (persona.chat(name, proactive=HOURLY) for name in ("u1", "u2"))
    promise(chat, script, "no rush, my mum is over", {"name": "pause_openers", "until": None})
    clock.advance(hours=5)
    eventually(lambda: openers(other))

    assert (chat.get()["pause"], openers(chat)) == ({"until": None}, 0)
    ok(chat.request("DELETE", "/pause"), 204)
    assert chat.get()["pause"] is None
    eventually(lambda: openers(chat))


def test_a_pause_ends_by_itself_or_when_the_user_says(persona, script, clock):
    chat = persona.chat(proactive=HOURLY)
    promise(
        chat, script, "exams until Friday", {"name": "pause_openers", "until": "2027-03-05T09:00"}
    )
    assert when(chat.get()["pause"]["until"]) == when("2027-03-05T09:00Z")
    clock.set("2027-03-05T09:00:01Z")
    eventually(lambda: openers(chat))

    promise(chat, script, "don't text me first", {"name": "pause_openers"})
    promise(chat, script, "I miss your texts", {"name": "resume_openers"})
    assert chat.get()["pause"] is None
