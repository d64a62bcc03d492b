"""Learning with a small model. The scripted questions are like those of the default model."""

import pytest

from tests.support.api import Persona
from tests.support.memory import memories, past, statements
from tests.support.servers import eventually

QUESTIONS = {
    "Sam moved to Glasgow.": "Where does Sam live?",
    "Sam is in Leeds now.": "Where is Sam?",
    "Sam is at the gym.": "Where is Sam?",
    "Sam works at Tesco.": "Does Sam work at Tesco?",
    "Sam got a new job at a bakery.": "What does Sam do?",
    "Sam is a nurse.": "What does Sam do?",
    "Sam's blood type is B+.": "What is Sam's blood type?",
    "Sam's blood type is B-.": "What is Sam's blood type?",
    "Sam has a dog.": "Does Sam have a pet?",
    "Sam has a new cat.": "Does Sam have a pet?",
}


@pytest.fixture
def persona(start_server, script, clock):
    clock.set("2027-03-01T12:00Z")
    script[None] = lambda call: QUESTIONS[call.messages[-1]["content"]]
    return Persona.create(start_server(small_model=True, learn_after_seconds=0))


@pytest.fixture
def tell(persona, script):
    chat = persona.chat(user_name="Sam")

    def say(text, *facts):
        script["ShortLessons"] = {"facts": facts}
        chat.post("/history", {"messages": [past(text, "2027-03-01T11:00Z")], "learn": True})
        eventually(lambda: set(facts) <= set(statements(memories(persona, history=True))))
        return chat

    return say


def test_a_change_replaces_the_fact_that_it_outdates_and_no_other(persona, tell):
    told = {
        "i just moved to Glasgow": "Sam moved to Glasgow.",
        "i work at Tesco": "Sam works at Tesco.",
        "my blood type is B+": "Sam's blood type is B+.",
        "i have a dog": "Sam has a dog.",
        "i moved again, i'm in Leeds now": "Sam is in Leeds now.",
        "i got a new job at a bakery": "Sam got a new job at a bakery.",
        "my blood type is B-": "Sam's blood type is B-.",
        "i have a new cat": "Sam has a new cat.",
        "i'm at the gym now": "Sam is at the gym.",
        "i'm a nurse": "Sam is a nurse.",
    }
    for said, fact in told.items():
        chat = tell(said, fact)

    current = [*told.values()][3:]
    assert statements(memories(persona)) == current
    assert chat.get("/relationship")["summary"] == " ".join(current[::-1][:6])


def test_an_old_home_is_not_brought_to_mind_beside_the_new_one(tell, script):
    tell("i moved, i live in Glasgow", "Sam moved to Glasgow.")
    chat = tell("i moved again, i live in Leeds now", "Sam is in Leeds now.")
    script[None], script["ShortLessons"] = "In Leeds.", {"facts": []}

    sent = chat.send("where do i live?", wait=30)

    recalled = str(chat.trace(sent["turn"])["memories"]["contextual"]["chosen"])
    assert "Leeds" in recalled and "Glasgow" not in recalled


def test_what_she_says_of_the_user_is_not_learned_as_her_own(persona, script):
    script["ShortLessons"] = {"facts": ["Mira lives in a flat.", "Mira has a cat."]}
    hers = past("I think you live in a flat. I have a cat.", role="persona")
    persona.chat().post("/history", {"messages": [hers], "learn": True})
    assert statements(eventually(lambda: memories(persona))) == ["Mira has a cat."]


def test_open_threads_are_read_from_the_words(tell):
    def expect(said, *days):
        chat = tell(said)
        eventually(
            lambda: [one["date"] for one in chat.get("/relationship")["open_threads"]] == [*days]
        )

    expect("I have an exam on Thursday", "2027-03-04")
    expect("my sister has an exam on Friday\nmy gig is tomorrow", "2027-03-02", "2027-03-04")
    expect("my exam got moved to a week from friday", "2027-03-02", "2027-03-12")
    expect("the exam was cancelled", "2027-03-02")
