import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.config import load_config
from app.kit.errors import SetupError
from tests.support.api import Person, Persona, Resource, ok, refused
from tests.support.db.postgres import fetch_value, tables_with
from tests.support.media.samples import photo
from tests.support.memory import add_fact
from tests.support.script import in_order, reply
from tests.support.scripted_model import completion, error
from tests.support.servers import eventually

# A scripted call reads 10 tokens and writes 5, so it costs 2 dollars at these prices.
PRICES = json.dumps({"ours": {"input": 100_000, "output": 200_000, "cached": 10_000}})


def by(server, group, *fields, **query):
    rows = Resource(server, "/v1").all("/usage", group_by=group, limit=2, **query)
    key = f"{group}_id" if group in ("person", "persona", "conversation") else group
    return {row[key]: [row[name] for name in fields] for row in rows}


def test_every_call_to_the_model_is_counted_under_its_purpose(server, script, clock, go_quiet):
    persona = Persona.create(server, seed="A cellist.", auto_schedule=True)
    server.settle()
    for number in range(40):
        add_fact(persona, f"Mira owns cello number {number}. " + "It is very old. " * 30)
    chat = persona.chat(when_unavailable="defer")
    chat.post("/turns", {"context": "Say hello."}, wait=30)
    said = chat.send_file(photo(), "do you like this cello?")["message"]
    go_quiet()
    persona.override("offline")
    chat.send("are you there?")
    server.settle()
    clock.advance(days=1)
    chat.patch(f"/messages/{said['id']}", {"text": "do you like this viola?"})
    server.settle()

    calls = {purpose: n for purpose, (n,) in by(server, "purpose", "calls").items()}
    assert sum(calls.values()) == len(script.calls()) - len(script.calls("Transcript"))
    shapes = {"describing": "Description", "screening": "Screening", "learning": "Lessons"}
    for purpose, shape in (shapes | {"selection": "Selection"}).items():
        assert calls.get(purpose, 0) == len(script.calls(shape))
    assert {*shapes, "persona", "schedule", "opener", "reply"} <= {*calls}
    assert by(server, "model", "calls")["eyes"] == [1]


def test_failed_and_unusable_attempts_are_counted(server, chat, script, go_quiet):
    filtered = completion("", "content_filter")
    script["Plan"] = in_order(error("down", 500), "not JSON", reply("hi"), filtered)
    script["Lessons"] = "not JSON"
    chat.ask("hello")
    go_quiet()
    other = chat.persona.chat("u2")
    other.wait_for(other.send("hello")["turn"], "failed")
    lessons = len(script.calls("Lessons"))
    assert by(server, "purpose", "calls", "failed_calls", "prompt_tokens") == {
        "reply": [4, 3, 30],
        "learning": [lessons, lessons, 10 * lessons],
    }


def test_an_answer_counts_though_its_repair_is_abandoned(server, chat, script):
    with script.holding() as asked:
        hold = script["Plan"]
        script["Plan"] = lambda call: hold(call) if len(script.calls()) > 1 else "not JSON"
        turn = chat.send("hello")["turn"]
        assert asked.wait(30)
        chat.delete(f"/turns/{turn['id']}")
        counted = eventually(lambda: by(server, "purpose", "failed_calls", "prompt_tokens"))
    assert counted == {"reply": [1, 10]}


@pytest.mark.parametrize("is_a_task", [True, False])
def test_a_conversation_erased_during_a_call_does_not_come_back(server, persona, script, is_a_task):
    chat, script[None] = persona.chat("quokka", pace="instant"), "A title."
    task = {"model": f"{persona.id}/quokka", "messages": [{"role": "user", "content": "Title?"}]}
    with ThreadPoolExecutor() as pool, script.holding(None if is_a_task else "Plan") as asked:
        if is_a_task:
            headers = {"X-Offhours-Task": "title_generation"}
            pool.submit(server.http.post, "/v1/chat/completions", json=task, headers=headers)
        else:
            hold = script["Plan"]
            script["Plan"] = lambda call: hold(call) if len(script.calls()) > 1 else "not JSON"
            chat.send("hello")
        assert asked.wait(30)
        chat.delete()
    assert [*eventually(lambda: by(server, "conversation"))] == [None]
    assert tables_with(server, "quokka") <= {"events"}  # The news of its erasure.


def test_money_by_model_and_person_through_an_erasure_and_a_restart(start_server, script, clock):
    server = start_server(model="ours", prices=PRICES, learning=False, diary=False)
    a, b = Persona.create(server, id="a"), Persona.create(server, id="b")
    for chat in (a.chat(person_id="kim"), b.chat(person_id="kim"), a.chat("alone")):
        chat.ask("hi")
    first = f"{clock.now():%Y-%m-%d}"
    clock.advance(days=2)
    (cached := completion(reply("hi"))).body["usage"]["prompt_cache_hit_tokens"] = 10
    script["Plan"] = cached
    b.chat().ask("again")
    lee = a.chat("lee", person_id="lee", model="unheard-of")
    assert lee.trace(lee.send("hi", wait=30)["turn"])["model"] == "unheard-of"

    def check_the_totals():
        money = ("cost", "priced_cost", "unpriced_tokens")
        assert by(server, "model", *money) == {"ours": [7.1, 7.1, 0], "unheard-of": [None, 0, 15]}
        assert by(server, "persona", *money) == {"a": [None, 4, 15], "b": [3.1, 3.1, 0]}
        assert by(server, "day", "cost", to=first) == {first: [6]}

    check_the_totals()
    assert by(server, "person", "cost") == {None: [2], "kim": [5.1], "lee": [None]}
    assert by(server, "persona", "cost", person_id="kim") == {"a": [2], "b": [3.1]}
    assert "cost" not in json.dumps(b.chat().get("/export")["usage"])
    Person(server, "kim").delete()
    assert by(server, "person", "cost") == {None: [7.1], "lee": [None]}
    server.restart()
    added_up = "SELECT count(*) = 2 FROM offhours.usage_days"
    eventually(lambda: fetch_value(server.settings["database_url"], added_up))
    check_the_totals()
    b.delete()
    assert by(server, "day", "cost", to=first) == {first: [4]}
    assert ok(server.http.get("/v1/insights"))["items"][-3]["cost"] == 6
    refused(server.http.get("/v1/usage?group_by=colour"), 422)


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("{oops", "Invalid JSON"),
        ('{"m": {"input": 1}}', "m: output: Field required"),
        ('{"m": {"input": -1, "output": 1}}', "m: input: "),
        ('{"m": {"input": 1, "output": 1, "cache": 1}}', "m: cache: "),
    ],
)
def test_bad_prices_are_refused_with_their_cause(monkeypatch, given, problem):
    monkeypatch.setenv("OFFHOURS_PRICES", given)
    with pytest.raises(SetupError, match=f"OFFHOURS_PRICES: .*{problem}"):
        load_config()
