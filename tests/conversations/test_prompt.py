import threading

from tests.support.api import Persona
from tests.support.history import seed_history
from tests.support.scripted_model import Raw

TRIVIA = [f"Mira owns {number} blue teacups." for number in range(60)]


def test_the_prompt_has_the_gap_the_time_and_the_activity(persona, script, clock):
    chat = persona.chat(timezone="America/New_York", user_name="Sam")
    clock.set("2027-03-01T10:00Z")
    chat.ask("brb")
    clock.set("2027-03-04T12:30Z")
    persona.override("online", reason="painting the kitchen")

    chat.ask("back")

    prompt = script.last_prompt()
    assert "silent for 3 days" in prompt
    assert "Thursday 4 March, 12:30" in prompt
    assert "For Sam it is Thursday 4 March, 07:30" in prompt
    assert "painting the kitchen" in prompt


def test_selection_is_skipped_when_everything_fits(chat, script):
    trace = chat.trace(chat.send("hi", wait=30)["turn"])

    assert not script.calls("Selection")
    assert trace["memories"]["mandatory"]["method"] == "all"
    assert trace["tokens"] == {"prompt_tokens": 10, "completion_tokens": 5}
    assert trace["prompt"][-1] == {"role": "user", "content": "hi"}
    assert trace["plan"]["messages"] == ["hello!"]
    assert trace["availability"]["mode"] == "online"


def test_both_selections_run_at_once_and_their_picks_reach_the_plan(server, script):
    chat = Persona.create(server, facts=TRIVIA).chat()
    both_asked = threading.Barrier(2, timeout=20)

    def pick(call):
        both_asked.wait()
        return {"indexes": [7, 7, 999, -1] if "keep in mind" in call.text else []}

    script["Selection"] = pick
    memories = chat.trace(chat.send("teacups?", wait=30)["turn"])["memories"]

    assert [memories[stage]["method"] for stage in memories] == ["model", "model"]
    assert [fact for fact in TRIVIA if fact in script.last_prompt()] == [TRIVIA[7]]


def test_a_failed_selection_falls_back_to_rank_order(server, script):
    chat = Persona.create(server, facts=[*TRIVIA, "Her cat is Biscuit."]).chat()
    script["Selection"] = Raw(500)

    memories = chat.trace(chat.send("what is her cat", wait=30)["turn"])["memories"]

    assert memories["contextual"]["method"] == "rank"
    assert memories["contextual"]["chosen"][0]["text"] == "Her cat is Biscuit."


def test_rank_makes_one_model_call(start_server, script, model):
    chat = Persona.create(start_server(memory_selection="rank"), facts=TRIVIA).chat()
    seed_history(chat, ["chatter"] * 100)
    chat.ask("teacups?")
    assert [call.shape for call in model.calls] == ["Plan"]


def test_what_one_user_said_never_reaches_another(persona, script, model):
    persona.chat("u1").ask("I live in Lyon")
    model.calls.clear()

    persona.chat("u11").ask("where do I live?")

    assert model.calls
    assert not any("Lyon" in call.text for call in model.calls)
