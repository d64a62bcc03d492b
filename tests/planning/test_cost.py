"""What keeps a turn to one call, and its prompt in a provider's cache."""

from datetime import timedelta

import pytest

from benchmarks.cost.billing import Ledger, Prompt
from tests.support.api import Persona
from tests.support.history import seed_history
from tests.support.life import calling, follow_up
from tests.support.memory import lesson, lessons, memories
from tests.support.script import in_order, reply
from tests.support.servers import eventually

TRIPS = [
    f"On trip {n} I took the ferry, and read a long book about bees on deck." for n in range(200)
]


def keeps_the_start(script):
    """Whether the last prompt begins with all of the one before but its last message."""
    before, after = script.calls("Plan")[-2:]
    kept = before.messages[:-1]
    return (after.schema, after.messages[: len(kept)]) == (before.schema, kept)


@pytest.mark.parametrize(
    ("said", "fewest", "most"),
    [
        ("I took the ferry again", 1, 3),
        ("do you like the ferry?", 4, 10),
        ("Nice! What did it look like?", 1, 10),
        ("What did I read on the ferry?", 25, 40),
        ("Off to the shop after this endless day, so be quick. Which book did I read?", 25, 40),
    ],
)
def test_recall_fits_the_message_and_moves_nothing(chat, script, said, fewest, most):
    seed_history(chat, TRIPS)
    chat.ask("hi")
    assert len(script.calls("Plan")[-1].messages) > 10

    chat.ask(said)

    last = script.calls("Plan")[-1].messages[-1]["content"]
    assert fewest <= last.count("\n- On ") <= most
    assert last.endswith(f"> {said}")
    assert keeps_the_start(script)
    assert not script.calls("Selection")


def test_the_dialogues_start_moves_between_sittings_and_not_in_one(chat, script, clock):
    seed_history(chat, TRIPS)
    chat.ask("hi")
    for text in TRIPS[:12]:
        chat.ask(text)
        assert keeps_the_start(script)

    clock.advance(hours=2)
    chat.ask("back")

    assert not keeps_the_start(script)
    assert f"> {TRIPS[11]}" in script.last_prompt()


def test_a_summary_is_cached_and_the_next_leaves_what_came_before_it(chat, script, go_quiet):
    chat.ask("one")
    script["Lessons"] = {"facts": [], "summary": "They count."}
    go_quiet()
    chat.ask("two")
    chat.ask("three")
    first = script.calls("Plan")[-1].messages
    script["Lessons"] = {"facts": [], "summary": "They count on."}
    go_quiet()

    chat.ask("four")

    second = script.calls("Plan")[-1].messages
    assert first[3]["content"].endswith("They count.\n> two")
    assert second[:3] == first[:3]
    assert "They count on." in second[-1]["content"]
    assert "They count." not in script.last_prompt()


def test_a_reminder_has_the_same_tools_and_is_told_to_leave_one(chat, script, clock):
    clock.set("2027-03-01T12:00Z")
    call = follow_up("2027-03-01T12:03", user_asked=True)
    script["Plan"] = in_order(calling(call), reply("tea!"))
    chat.ask("remind me of my tea in three minutes")

    clock.advance(minutes=3)
    eventually(lambda: "tea!" in chat.texts())

    assert keeps_the_start(script)
    assert ["Do not call follow_up" in one.text for one in script.calls("Plan")] == [False, True]


def test_an_unanswered_opener_is_learned_with_the_next_exchange(chat, script, go_quiet):
    script["Plan"] = in_order(reply("I bought a kayak"), reply("it is red"))
    chat.post("/turns", {}, wait=30)
    go_quiet()
    assert not script.calls("Lessons")

    chat.ask("nice")
    go_quiet()

    (learned,) = script.calls("Lessons")
    assert "0. [" in learned.text.partition("I bought a kayak")[0].splitlines()[-1]


@pytest.mark.parametrize("answer", [reply("lovely"), {"mode": "silent"}], ids=["reply", "silence"])
def test_a_message_that_waits_is_learned_once_when_its_turn_is_over(chat, script, go_quiet, answer):
    script["Plan"], script["Lessons"] = answer, lessons(lesson("Sam lives in York."))
    away = chat.persona.override("offline")
    turn = chat.send("I live in York")["turn"]
    go_quiet()
    assert not script.calls("Lessons")

    chat.persona.delete(f"/availability/overrides/{away['id']}")
    chat.wait_for(turn)
    go_quiet()

    assert len(script.calls("Lessons")) == len(memories(chat.persona)) == 1


def test_a_pause_within_an_exchange_starts_no_lesson(start_server, script, clock):
    server = start_server(learn_after_seconds=None)
    Persona.create(server).chat().ask("hi")
    for minutes, count in ((4, 0), (2, 1)):
        clock.advance(minutes=minutes)
        server.settle()
        assert len(script.calls("Lessons")) == count


@pytest.mark.parametrize(
    ("model_name", "is_spelled_out"),
    [("gpt-6-luna", False), ("anthropic/claude-haiku-5.5", False), ("gpt-oss:20b", True)],
)
def test_the_shape_is_spelled_out_only_for_a_model_that_sees_no_schema(
    persona, script, model_name, is_spelled_out
):
    persona.chat(model=model_name).ask("hi")
    assert ("Its type:" in script.last_prompt()) == is_spelled_out
    assert script.calls("Plan")[-1].schema


def test_an_endpoint_that_drops_the_schema_is_told_the_shape_from_then_on(persona, script):
    script["Plan"] = lambda call: reply("hi") if "Its type:" in call.text else {"reply": "hi"}
    chat = persona.chat(model="gpt-5-behind-a-gateway")

    assert [chat.ask("one"), chat.ask("two")] == [["hi"], ["hi"]]
    assert len(script.calls("Plan")) == 3


def test_the_benchmarks_cache_has_a_smallest_size_and_a_lifetime(clock):
    ledger, start = Ledger(), clock.now()

    def charge(length, minutes):
        prompt = Prompt((*range(length), -minutes), breakpoints=[length])
        found = ledger.charge("Plan", prompt, 0, start + timedelta(minutes=minutes))
        return found.cached, found.read, found.written

    assert [charge(1000, 1), charge(1000, 2)] == [(0, 0, 0)] * 2
    assert [charge(2000, 3), charge(2000, 4)] == [(0, 0, 2000), (1920, 2000, 0)]
    assert charge(2000, 10) == (0, 0, 2000)
