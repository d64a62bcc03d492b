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
    assert promise(chat, script, "wake me at 11 tonight", follow_up("2027-03-01T23:00")) == ["done"]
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
    promise(chat, script, "text me at 3am", follow_up("2027-03-02T03:00"))
    with script.holding() as asked:
        clock.set("2027-03-02T03:00:01Z")
        assert asked.wait(30)
        turn = chat.send("you up?")["turn"]

    assert chat.wait_for(turn)["status"] == "completed"
    assert "the parcel" in script.last_prompt()


def test_it_waits_out_a_fault_of_the_model(chat, script, clock):
    promise(chat, script, "text me at six", follow_up("2027-03-01T18:00"))
    script["Plan"] = Raw(503)
    clock.set("2027-03-01T18:00:01Z")
    eventually(lambda: follow_ups(chat, "failed"))

    script["Plan"] = reply("sorry, late")
    clock.advance(hours=5)

    eventually(lambda: chat.texts("persona") == ["will do", "sorry, late"])


@pytest.mark.parametrize(
    ("said", "call", "left"),
    [
        (
            "later?",
            follow_up("2027-03-02T09:00", "x", replaces="2027-03-01T18:00"),
            ["03-02T09:00"],
        ),
        ("make it seven", follow_up("2027-03-01T19:00", "a ping"), ["03-01T19:00"]),
        ("seven suits me", follow_up("2027-03-01T19:00"), ["03-01T19:00"]),
        ("thanks", follow_up("2027-03-01T18:00"), ["03-01T18:00"]),
        ("and at seven too", follow_up("2027-03-01T19:00"), ["03-01T18:00", "03-01T19:00"]),
        ("at 7, the vet", follow_up("2027-03-01T19:00", "the vet"), ["03-01T18:00", "03-01T19:00"]),
        (
            "actually, remind me to eat",
            follow_up("2027-03-01T19:00", "eat"),
            ["03-01T18:00", "03-01T19:00"],
        ),
        ("never mind", {"name": "drop_promise", "at": "2027-03-01T18:00"}, []),
        ("no need to text me after all", None, []),
    ],
)
def test_a_change_of_plan_moves_or_drops_it(chat, script, said, call, left):
    promise(chat, script, "text me at six", follow_up("2027-03-01T18:00"))

    assert promise(chat, script, said, *filter(None, [call])) == ["done"]

    assert "You promised to text on Monday 2027-03-01T18:00: the parcel" in script.last_prompt()
    assert times(chat) == left
    assert all(turn["is_asked_for"] for turn in follow_ups(chat)[:1])


@pytest.mark.parametrize(
    ("settings", "at", "reason"),
    [
        ({}, "2027-03-01T11:00", "in the past"),
        ({}, "2031-03-01T11:00", "more than a year"),
        ({}, "sixish", "not a date"),
        ({}, "0001-01-01T00:00+14:00", "not a date"),
        ({"follow_ups": False}, "2027-03-01T18:00", "`follow_ups` is off"),
        ({"minor": True, "follow_ups": True}, "2027-03-01T18:00", "`minor`"),
    ],
)
def test_a_refusal_has_its_reason_and_costs_no_reply(persona, script, settings, at, reason):
    chat = persona.chat(**settings)
    (result,) = promise(chat, script, "text me", follow_up(at))
    assert reason in result
    assert (chat.texts("persona"), times(chat)) == (["will do"], [])


def test_a_model_that_says_so_and_calls_nothing_is_held_to_it(chat, script):
    said = ("cool. i'll text you at 6pm", "yes, I will text you tomorrow at six", "7pm it is")
    script["Plan"] = in_order(*map(reply, said))
    chat.ask("I have an exam today at 2. can you text me tomorrow at 6pm to ask about it?")
    chat.ask("promise?")
    assert times(chat) == ["03-02T18:00"]

    chat.ask("actually make it 7pm")

    assert times(chat) == ["03-02T19:00"]
    assert follow_ups(chat)[0]["is_asked_for"]


def test_an_absurd_number_is_refused(chat, script):
    def flood(day):
        calls = (follow_up(f"2027-03-0{day}T10:{n:02}", f"job {day}{n}") for n in range(50))
        return promise(chat, script, "lots", *calls)

    first, _, third = map(flood, (2, 3, 4))

    assert first[4:6] == ["done", "Too many: a turn makes 5 promises at most."]
    assert "10 follow-ups are already waiting" in third[0]
    assert len(times(chat)) == 10


def test_follow_ups_do_not_breed(chat, script, clock):
    promise(chat, script, "text me at six", follow_up("2027-03-01T18:00"))
    script["Plan"] = calling(follow_up("2027-03-01T19:00"), text="again soon")
    (turn,) = follow_ups(chat)
    clock.set("2027-03-01T18:00:01Z")
    assert chat.wait_for(turn)["tool_results"][0]["status"] == "refused"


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
    script["Plan"] = in_order(
        calling(follow_up("2027-03-01T18:00")) | {"messages": bubbles}, reply("k")
    )
    chat.wait_for(chat.send("text me at six")["turn"], "delivering")
    eventually(lambda: len(chat.texts("persona")) == left)

    chat.ask("thanks")

    assert len(times(chat)) == left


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


@pytest.mark.parametrize("calls", [[], [{"name": "pause_openers", "until": None}]])
def test_please_stop_texting_me_first(persona, script, clock, calls):
    chat, other = (persona.chat(name, proactive=HOURLY) for name in ("u1", "u2"))
    promise(
        chat, script, "no rush, my mum is over" if calls else "Please stop texting me first", *calls
    )
    clock.advance(hours=5)
    eventually(lambda: openers(other))

    assert (chat.get()["pause"], openers(chat)) == ({"until": None}, 0)
    ok(chat.request("DELETE", "/pause"), 204)
    assert chat.get()["pause"] is None
    eventually(lambda: openers(chat))


@pytest.mark.parametrize(
    "said",
    [
        "my ex won't stop texting me",
        "never stop texting me first",
        "should I stop texting her first",
    ],
)
def test_other_talk_of_stopping_pauses_nothing(chat, said):
    chat.ask(said)
    assert chat.get()["pause"] is None


def test_a_pause_ends_by_itself_or_when_the_user_says(persona, script, clock):
    chat = persona.chat(proactive=HOURLY)
    promise(
        chat, script, "exams until Friday", {"name": "pause_openers", "until": "2027-03-05T09:00"}
    )
    assert when(chat.get()["pause"]["until"]) == when("2027-03-05T09:00Z")
    clock.set("2027-03-05T09:00:01Z")
    eventually(lambda: openers(chat))

    chat.ask("don't text me first")
    promise(chat, script, "I miss your texts", {"name": "resume_openers"})
    assert chat.get()["pause"] is None


def test_a_small_model_is_asked_separately_and_only_when_the_words_suggest_it(start_server, script):
    chat = Persona.create(start_server(small_model=True, learning=False)).chat()
    script[None] = "sure thing"

    def after(said, wants):
        script["Wish"] = {"wants": wants}
        chat.ask(said)
        return times(chat)

    assert after("I had lunch at one", "a text later") == []
    assert not script.calls("Wish")
    assert after("did you text me at 9?", "nothing") == []
    assert after("text me tomorrow at six", "a text later") == ["03-02T18:00"]
    assert after("actually make it 7", "a text later") == ["03-02T19:00"]
    assert after("never mind", "to cancel") == []
    assert after("let's talk on Friday at 8pm", "to meet") == []
    (made,) = chat.persona.all("/schedule", conversation_id="u1")
    assert made["start_at"] == "2027-03-05T20:00:00Z"
    script[None] = "I'll text you at five"
    assert after("busy?", "nothing") == ["03-01T17:00"]
