import json
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from tests.support.api import Persona, ok, pace, refused
from tests.support.db.postgres import tables_with
from tests.support.life import calling
from tests.support.script import in_order, reply
from tests.support.servers import ROOT, clean_environment, eventually

PROPERTIES = {"word": {"type": "string", "maxLength": 20}, "level": {"type": "integer"}}
SAVE = {
    "name": "save_word",
    "description": "Call it for a word worth keeping.",
    "parameters": {"type": "object", "properties": PROPERTIES, "required": ["word"]},
}


@pytest.fixture
def persona(server):
    return Persona.create(server, tools=[SAVE])


def save(arguments, name="save_word"):
    return {"name": name, "arguments": arguments}


def called(chat):
    return [event["data"]["arguments"] for event in chat.events("tool.called")]


def test_the_model_is_offered_them_and_each_sound_call_is_published_once(chat, script):
    script["Plan"] = calling(
        save({"word": "gato", "level": None}),
        save('{"word": "gato"}'),
        save({"word": "perro", "level": 2}),
        save({"level": 2}),
        save({"word": "x" * 21}),
        save("not JSON"),
        save({}, "launch"),
    )
    sent = chat.send("hola", wait=30)

    assert called(chat) == [{"word": "gato"}, {"word": "perro", "level": 2}]
    assert "worth keeping" in script.last_prompt()
    offered = script.calls("Plan")[0].schema["properties"]["tool_calls"]["items"]["anyOf"][-1]
    assert offered["properties"]["arguments"]["required"] == ["word", "level"]
    reasons = [r["reason"] for r in chat.trace(sent["turn"])["tool_results"] if r["reason"]]
    for reason, cause in zip(reasons, ("required", "too long", "JSON", "no such"), strict=True):
        assert cause in reason
    assert (len(sent["replies"]), len(script.calls("Plan"))) == (1, 2)


def test_a_withdrawn_plan_calls_nothing_and_a_crash_doubles_nothing(start_server, script, clock):
    server = start_server()
    chat = Persona.create(server, tools=[SAVE]).chat(pace=pace(chars_per_second=0.1))
    script["Plan"] = in_order(*(calling(save({"word": word})) for word in ("first", "second")))
    chat.wait_for(chat.send("one")["turn"], "delivering")
    turn = chat.wait_for(chat.send("two")["turn"], "delivering")
    server.kill()
    clock.advance(seconds=70)
    server.start()
    chat.wait_for(turn, "completed")
    assert called(chat) == [{"word": "second"}]


def test_a_call_needs_no_words_and_goes_with_its_message(server, chat, script):
    script["Plan"] = reply() | {"tool_calls": [save({"word": "quokka"})]}
    said = chat.send("what about quokka?", wait=30)["message"]
    assert called(chat) == [{"word": "quokka"}]
    chat.delete(f"/messages/{said['id']}")
    assert tables_with(server, "quokka") == set()


def test_a_schema_that_would_take_for_ever_refuses_the_call(server, script):
    chain = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    branching = {"$defs": chain | {"d40": {}}, "$ref": "#/$defs/d0"}
    backtracking = {"properties": {"word": {"type": "string", "pattern": "^([A-Za-z]+ ?)+$"}}}
    tools = [{"name": "a", "parameters": branching}, {"name": "b", "parameters": backtracking}]
    chat = Persona.create(server, tools=tools).chat()
    script["Plan"] = calling(save({}, "a"), save({"word": "a" * 60 + "!"}, "b"))
    assert chat.ask("hi")
    assert called(chat) == []


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([SAVE, SAVE], "used twice"),
        ([{"name": "follow_up"}], "built in"),
        ([{"name": "a b"}], "name"),
        ([{"name": "a", "parameters": {"type": "array"}}], "object"),
        ([{"name": "a", "parameters": {"required": 3}}], "not a JSON Schema"),
        ([{"name": "a", "parameters": {"$ref": "other.json"}}], "remote"),
        ([{"name": f"t{n}", "description": "x" * 2000} for n in range(7)], "bytes"),
    ],
)
def test_bad_tools_are_refused(persona, tools, cause):
    assert cause in refused(persona.request("PATCH", "", {"tools": tools}), 422)


def test_they_are_in_the_definition_and_the_archive(server, persona, chat, script):
    script["Plan"] = calling(save({"word": "gato"}))
    chat.ask("hola")
    assert persona.get("/definition")["tools"] == [SAVE]
    copy = ok(server.http.post("/v1/personas/restore?id=copy", json=persona.get("/export")))
    assert copy["tools"] == [SAVE]
    assert persona.patch("", {"tools": None})["tools"] == []


def test_a_small_model_is_asked_about_them_afterwards(start_server, script):
    chat = Persona.create(start_server(small_model=True), tools=[SAVE]).chat()
    script[None], script["ToolChoice"] = "Gato means cat.", {"call": save({"word": "gato"})}
    chat.ask("what is gato?")
    assert called(chat) == [{"word": "gato"}]


def test_the_reviewer_passes_changes_and_stops_and_its_failure_sends_nothing(start_server, script):
    server = start_server(reply_reviewer="tests.plugging.reviewer:review")
    chat = Persona.create(server, tools=[SAVE]).chat()
    assert (chat.ask("hi"), chat.ask("change it")) == (["hello!"], ["HELLO!"])

    script["Plan"] = calling(save({"word": "quokka"}), text="a quokka")
    assert chat.send("stop it", wait=30)["turn"]["status"] == "blocked"
    assert tables_with(server, "quokka") == set()
    script["Plan"] = reply("hm") | {"flags": ["crisis"]}
    chat.wait_for(chat.send("stop, I am done with life")["turn"], "blocked")
    assert [event["data"]["kind"] for event in chat.events("notice")] == ["crisis"]
    script["Plan"] = in_order(reply("bad"), reply("good"))
    assert chat.ask("break") == ["good"]


def test_the_tutors_backend_gets_corrections_by_webhook(server, script, tmp_path):
    fix = {"wrong": "soy cansado", "right": "estoy cansado"}
    script["Plan"] = calling(save(fix, "note_correction"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, ROOT / "examples/tutor/backend.py", "--port", str(port)]
    environment = clean_environment(url=server.url) | {"PYTHONPATH": str(ROOT / "client")}

    def corrections():
        with suppress(httpx.ConnectError):
            return {"found": app.get("/learners/sam/corrections").json()}

    with (
        subprocess.Popen(command, cwd=tmp_path, env=environment) as backend,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as app,
    ):
        try:
            eventually(corrections)
            chat = Persona(server, "lucia").chat("sam", pace="instant")
            app.post("/learners/sam/messages", json={"text": "soy cansado"}).raise_for_status()
            eventually(lambda: corrections() == {"found": [fix]})
            assert app.post("/offhours", content=json.dumps({"type": "x"})).status_code == 401
            chat.delete()
            eventually(lambda: corrections() == {"found": []})
        finally:
            backend.terminate()
