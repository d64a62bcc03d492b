import pytest

from tests.support.api import refused
from tests.support.life import follow_ups
from tests.support.memory import add_fact, lesson, lessons, memories, past
from tests.support.script import reply
from tests.support.servers import eventually

EXAM = {"about": "the chemistry final", "message": 0, "date": "2027-03-04"}
FRIDAY = EXAM | {"date": "2027-03-05"}
ASKING = "ask how this went"


@pytest.fixture
def chat(persona, clock):
    clock.set("2027-03-01T20:00Z")
    return persona.chat(user_name="Sam", timezone="America/Los_Angeles")


@pytest.fixture
def tell(chat, script, go_quiet):
    def say(text, **learned):
        script["Lessons"] = lessons() | learned
        sent = chat.send(text, wait=30)
        go_quiet()
        script["Lessons"] = lessons()
        return sent["message"]

    return say


def open_threads(chat):
    return [(one["text"], one["date"]) for one in chat.get("/relationship")["open_threads"]]


def test_the_summary_rolls_on_and_is_this_users_alone(persona, chat, script, tell):
    assert chat.get("/relationship") == {"met_at": None, "summary": None, "open_threads": []}
    chat.post("/history", {"messages": [past("hello")]})
    tell("call me Captain", summary="She calls Sam Captain.")
    tell("aye", summary="Captain and crew.")
    assert "She calls Sam Captain." in script.last_prompt("Lessons")

    chat.ask("ahoy")

    assert "You and Sam, since 7 May 2023: Captain and crew." in script.last_prompt()
    assert chat.get("/relationship")["met_at"] == "2023-05-07T12:00:00Z"
    other = persona.chat("u2")
    other.ask("ahoy")
    seen = [script.last_prompt(), other.get("/relationship"), persona.get("/facts")]
    assert "Captain" not in str([*seen, persona.get("/facts", conversation_id="u2")])


def test_a_corrected_fact_leaves_the_summary_too(persona, chat, tell):
    tell("I nurse", facts=[lesson("Sam is a nurse.")], summary="They joke a lot. Sam is a nurse.")
    aside = chat.send("by the way", wait=30)["message"]
    add_fact(persona, "Sam is a vet.", supersedes=memories(persona)[0]["id"])
    assert chat.get("/relationship")["summary"] == "They joke a lot. Sam is a vet."

    persona.delete(f"/facts/{aside['id']}", conversation_id="u1", erase=True)
    assert chat.get("/relationship")["summary"] == "They joke a lot. Sam is a vet."


def test_a_summary_that_paraphrases_a_corrected_fact_is_written_again(persona, chat, script, tell):
    tell("call me Captain", summary="Sam is Captain.")
    tell("I nurse", facts=[lesson("Sam is a nurse.")], summary="Captain Sam works on a ward.")
    script["Lessons"] = {"facts": [], "summary": "Captain Sam looks after animals."}

    add_fact(persona, "Sam is a vet.", supersedes=memories(persona)[0]["id"])

    eventually(lambda: "animals" in chat.get("/relationship")["summary"])
    asked = script.last_prompt("Lessons")
    assert [words in asked for words in ("Sam is Captain.", "vet", "nurse", "ward")] == [1, 1, 0, 0]


@pytest.mark.parametrize("said", ["big day coming", "chemistry final a week from friday"])
def test_she_asks_on_the_evening_of_the_models_date_and_once(chat, script, clock, tell, said):
    matter = EXAM["about"]
    for _ in range(2):
        tell(said, upcoming=[EXAM])
    assert open_threads(chat) == [(matter, "2027-03-04")]
    (turn,) = follow_ups(chat)
    assert turn["expected_at"] == "2027-03-05T03:00:00Z"
    assert f"Sam has this coming: {matter} (Thursday 4 March 2027)" in script.last_prompt()
    script["Plan"] = reply("so, how did it go?")

    clock.set("2027-03-05T03:00:01Z")

    assert chat.wait_for(turn)["status"] == "completed"
    assert f"{ASKING}: {matter}" in script.last_prompt()
    chat.ask("hi")
    assert ASKING not in script.last_prompt().lower()
    assert open_threads(chat) == follow_ups(chat) == []


def test_with_openers_on_she_still_asks_only_once(server, chat, script, clock, tell):
    interview = {"about": "the interview", "message": 0, "date": "2027-03-02", "time": "14:00"}
    chat.put("", {"proactive": {"enabled": True, "after_silence_seconds": 36_000}})
    tell("I have an interview tomorrow at 2pm", upcoming=[interview])
    script["Plan"] = lambda call: reply(
        f"how did it go? {clock.now()}" if ASKING in call.text else f"news at {clock.now()}"
    )

    for _ in range(4 * 24):
        clock.advance(minutes=59)
        server.settle()

    said = [text.split()[0] for text in chat.texts("persona")[1:]]
    assert said.count("how") == 1 < said.count("news")


def test_without_follow_ups_she_asks_in_her_next_reply(chat, script, clock, tell):
    chat.put("", {"follow_ups": False})
    tell("big day coming", upcoming=[EXAM])
    clock.set("2027-03-05T20:00Z")
    asked = []
    for _ in range(2):
        chat.ask("morning")
        asked.append(ASKING in script.last_prompt())
    assert asked == [True, False]
    assert chat.all("/turns", kind="follow_up") == []


@pytest.mark.parametrize(
    ("said", "learned", "left"),
    [
        ("all done early", {"settled": [0]}, []),
        ("the final was cancelled, said nobody", {}, ["2027-03-04"]),
        ("it moved", {"upcoming": [FRIDAY]}, ["2027-03-05"]),
        ("it moved", {"upcoming": [FRIDAY | {"about": "a test"}], "settled": [0]}, ["2027-03-05"]),
        (
            "and another",
            {"upcoming": [FRIDAY | {"about": "the chemistry final party"}]},
            ["2027-03-04", "2027-03-05"],
        ),
    ],
)
def test_the_question_follows_the_users_news(chat, tell, said, learned, left):
    tell("I have an exam on Thursday", upcoming=[EXAM])
    tell(said, **learned)
    assert [day for _, day in open_threads(chat)] == left
    assert len(follow_ups(chat)) == len(left)


def test_retiring_an_open_thread_calls_off_the_question(persona, chat, tell):
    tell("I have an exam on Thursday", upcoming=[EXAM])
    (thread,) = chat.get("/relationship")["open_threads"]
    persona.delete(f"/facts/{thread['id']}", conversation_id="u1")
    assert open_threads(chat) == follow_ups(chat) == []


@pytest.mark.parametrize(
    ("fact", "importance"),
    [("Sam's mother died in March.", None), ("Sam is saving for a boat.", 0.95)],
)
def test_what_matters_is_kept_in_mind_among_trivia(persona, chat, script, fact, importance):
    stored = add_fact(persona, fact, importance=importance)
    for number in range(70):
        add_fact(persona, f"Sam's laptop died {number} times.")

    chat.ask("long day")

    assert stored["importance"] == (importance or 0.9)
    assert fact in script.last_prompt().partition("Whatever is said above")[0]


def test_importance_is_learned_and_checked(persona, tell):
    found = [lesson(f"Has {n} cats.", importance=given) for n, given in enumerate((0, 0.7, 40))]
    tell("cats", facts=found)
    assert [fact["importance"] for fact in memories(persona)] == [0, 0.7, 0.5]
    body = {"statement": "x", "importance": 2}
    assert "importance" in refused(persona.request("POST", "/facts", body), 422)
