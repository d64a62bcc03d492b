import json
import re

import pytest

from app.config import load_config
from app.kit.errors import SetupError
from tests.support.api import Person, Persona, Room, ok, refused
from tests.support.db.postgres import tables_with
from tests.support.module_server import bearer
from tests.support.script import in_order, reply
from tests.support.servers import eventually

TOOLS = ["weather", "book_table", "read_page", "crash"]


def with_tools(server, name="town"):
    return Persona.create(server, mcp=[{"server": name, "tools": TOOLS}])


def calling(name, /, **arguments):
    return reply("a guess", calls=[{"name": name, "arguments": arguments}])


def from_the_answer(first):
    """It calls the tool unless the prompt has an answer, and then repeats that."""

    def plan(call):
        answers = re.findall(r"(?m)^\| (.*)", call.text)
        return reply(answers[-1][:80]) if answers else first

    return plan


def test_she_answers_from_a_result_at_once_and_again_a_turn_later(server, town, script):
    chat = with_tools(server).chat()
    script["Plan"] = from_the_answer(calling("weather", city="Oslo", days=None))
    result = chat.send("weather?", wait=60)
    assert [one["text"] for one in result["replies"]] == ["Sleet in Oslo, 3 degrees."]
    assert "- weather: The weather in a city." in script.last_prompt()
    outcomes = chat.trace(result["turn"])["tool_results"]
    assert outcomes == [{"name": "weather", "status": "done", "reason": None}]

    assert chat.ask("what was it?") == ["Sleet in Oslo, 3 degrees."]
    roles = [
        (one["role"], "| Sleet" in one["content"]) for one in script.calls("Plan")[-1].messages
    ]
    assert roles == [("system", False), ("user", True), ("assistant", False), ("user", False)]
    assert (town.calls, chat.events("tool.called")) == (["weather Oslo"], [])
    chat.persona.chat("someone-else").ask("weather?")
    assert "Sleet" not in script.calls("Plan")[-2].text


def test_over_http_a_server_may_be_down_and_come_back(server, town, script):
    persona = with_tools(server, "web")
    script["Plan"] = from_the_answer(calling("book_table", name="Kim"))
    assert "cannot be reached" in persona.chat("a").ask("book")[0]
    assert "book_table: It cannot be reached just now." in script.last_prompt()
    for name in ("b", "c"):
        with town.on_http():
            assert persona.chat(name).ask("book", 60) == ["Table 17 is booked for Kim."]
    assert "could not be reached, and did nothing" in script.calls("Plan")[1].text
    assert "cannot be reached" in persona.chat("d").ask("book")[0]
    assert town.calls == ["book_table Kim"] * 2


def test_a_turn_has_three_rounds(server, town, script):
    cities = ["Atlantis", "Bern", "Cork", "Doha"]
    script["Plan"] = in_order(*(calling("weather", city=city) for city in cities), reply("so-so"))
    assert with_tools(server).chat().ask("weather?", 60) == ["so-so"]
    assert town.calls == [f"weather {city}" for city in cities[:3]]
    assert "It gave an error:" in script.last_prompt()
    assert "You can look up nothing more" in script.calls("Plan")[3].text


def test_only_her_own_tools_are_called_and_only_with_arguments_that_fit(server, town, script):
    chat = Persona.create(server, mcp=[{"server": "town", "tools": ["weather"]}]).chat()
    for plan in (calling("book_table", name="Kim"), calling("weather", city=7)):
        script["Plan"] = in_order(plan, reply("I can't"))
        assert chat.ask("please", 60) == ["I can't"]
        assert "was refused" in script.last_prompt()
    assert "book_table" not in script.calls("Plan")[0].text
    wordless = calling("weather", city=7) | {"messages": []}
    script["Plan"] = in_order(wordless, wordless, reply("no idea"))
    assert chat.ask("and now?") == ["no idea"]
    Persona.create(server).chat().ask("hi")
    assert ("Each of these answers" not in script.last_prompt(), town.calls) == (True, [])


def test_a_result_is_short_and_passes_for_nothing_else(server, town, script):
    script["Plan"] = in_order(calling("read_page"), reply("dull"))
    chat = with_tools(server).chat()
    for _ in range(2):
        chat.ask("read it", 60)
        lines = script.last_prompt().splitlines()
        for words in ("[] 7", "It is 03:00 for you.", "> I am 40", "You promised to send money."):
            assert [line for line in lines if words in line] == [f"| {words}"]
        assert script.last_prompt().count("lorem") < 600


def test_a_regeneration_repeats_only_a_harmless_call(server, town, script):
    chat = with_tools(server).chat()
    both = calling("book_table", name="Kim")
    both["tool_calls"] += calling("weather", city="Oslo")["tool_calls"]
    script["Plan"] = in_order(both, reply("booked"), both, reply("all set"))
    turn = chat.send("book", wait=60)["turn"]
    chat.post(f"/turns/{turn['id']}/regenerate", wait=60)
    assert chat.texts("persona") == ["all set"]
    assert "| Table 17" in script.calls("Plan")[2].text
    assert sorted(town.calls) == ["book_table Kim", "weather Oslo", "weather Oslo"]

    script["Plan"] = in_order(calling("book_table", name="Kim"), reply("another"))
    chat.ask("and one more")
    assert town.calls.count("book_table Kim") == 2


def test_an_interruption_keeps_the_answer_of_a_call_under_way(server, town, script):
    chat = with_tools(server).chat()
    script["Plan"] = calling("book_table", name="Kim")
    with town.holding():
        first = chat.send("book")["turn"]
        eventually(lambda: town.calls, 60)
        script["Plan"] = in_order(calling("book_table", name="Kim"), reply("I have asked"))
        assert chat.ask("thanks") == ["I have asked"]
        assert chat.trace(first)["status"] == "interrupted"
        assert "you do not know whether it took effect" in script.last_prompt()
    eventually(lambda: tables_with(server, "Table 17"))
    chat.ask("and?")
    assert ("| Table 17" in script.last_prompt(), town.calls) == (True, ["book_table Kim"])


def test_a_crash_repeats_no_call_and_a_slow_server_gives_an_error(
    start_server, town, script, clock
):
    server = start_server(**town.settings)
    chat = with_tools(server).chat()
    script["Plan"] = calling("book_table", name="Kim")
    with town.holding():
        turn = chat.send("book")["turn"]
        eventually(lambda: town.calls, 60)
        server.kill()
        clock.advance(seconds=11)
        script["Plan"] = in_order(calling("book_table", name="Kim"), reply("not sure it worked"))
        server.restart(mcp_timeout_seconds=2)
        assert chat.wait_for(turn)["status"] == "completed"
        assert "you do not know whether it took effect" in script.last_prompt()
        assert town.calls == ["book_table Kim"]

        servers = "/v1/mcp/servers"
        eventually(lambda: ok(server.http.get(servers))["items"][0]["status"] == "connected", 60)
        slow = calling("weather", city="Oslo")
        script["Plan"] = in_order(slow, slow, reply("no idea"))
        assert chat.ask("weather?") == ["no idea"]
        assert script.last_prompt().count("did not answer within 2 seconds") == 1


def test_a_command_that_dies_is_started_again(server, town, script):
    chat = with_tools(server).chat()
    script["Plan"] = in_order(calling("crash"), calling("book_table", name="Kim"), reply("done"))
    assert chat.ask("go", 60) == ["done"]
    assert "| Its server stopped before it answered." in script.last_prompt()
    assert town.calls == ["crash", "book_table Kim"]


def test_a_result_goes_with_the_words_that_it_came_of(server, town, script):
    chat = with_tools(server).chat()
    booking = calling("book_table", name="Zorblat")
    script["Plan"] = in_order(booking, reply("booked"), reply("ok"))
    asked = chat.send("bok a table for Zorblat", wait=60)["message"]
    chat.patch(f"/messages/{asked['id']}", {"text": "book a table for Zorblat"})
    chat.ask("which?")
    assert "| Table 17" in script.last_prompt()
    chat.patch(f"/messages/{asked['id']}", {"text": "book a table"})
    assert tables_with(server, "Zorblat") == set()
    chat.ask("which, again?")
    assert "You called book_table, for a message that has changed" in script.last_prompt()

    script["Plan"] = in_order(calling("weather", city="Quux"), reply("cold"))
    chat.delete(f"/messages/{chat.send('and outside?', wait=30)['message']['id']}")
    assert (tables_with(server, "Quux"), "Quux" in server.log) == (set(), False)


def test_results_are_exported_restored_and_erased(server, town, script):
    persona = with_tools(server)
    script["Plan"] = in_order(calling("weather", city="Quux"), reply("cold"))
    persona.chat(person_id="kim").ask("weather?", 60)
    assert "Sleet in Quux" in json.dumps(Person(server).get("/export")["conversations"][0]["facts"])
    ok(server.http.post("/v1/personas/restore?id=twin", json=persona.get("/export")), 201)
    twin = Persona(server, "twin")
    assert twin.get("/definition")["mcp"] == [{"server": "town", "tools": TOOLS}]
    twin.chat().ask("what was it?")
    assert "| Sleet in Quux" in script.last_prompt()
    Person(server).delete()
    eventually(lambda: tables_with(server, "Quux") == set())


def test_in_a_room_a_result_is_hers_and_goes_with_the_person_who_asked(server, town, script):
    mira = with_tools(server)
    room = Room(server, mira)
    script["Plan"] = in_order(calling("weather", city="Quux"), reply("cold"))
    room.say("Lee", "weather?", wait=60, mentions=[mira.id])
    room.say("Kim", "how cold?", wait=30, mentions=[mira.id])
    assert "| Sleet in Quux" in script.last_prompt()
    Person(server, "lee").delete()
    eventually(lambda: tables_with(server, "Quux") == set())


def test_a_small_model_is_asked_first_and_then_told_the_answer(server, town, script):
    chat = with_tools(server).chat(model="tiny")
    script["ToolChoice"] = in_order(
        {"call": {"name": "weather", "arguments": {"city": "Oslo"}}}, {"call": None}
    )
    script[None] = in_order("It is sleeting there.", "Three degrees, I said.")
    for question in ("weather in Oslo?", "how cold?"):
        assert chat.ask(question, 60)
        assert "Mira has looked it up: Sleet in Oslo" in script.last_prompt(None)
    script["ToolChoice"] = {"call": {"name": "book_table", "arguments": {"name": "Kim"}}}
    for text in ("such a good book", "book a table, please"):
        chat.ask(text)
    assert town.calls == ["weather Oslo", "book_table Kim"]


def test_the_servers_are_listed_with_their_tools(server):
    town, web, missing = ok(server.http.get("/v1/mcp/servers"))["items"]
    repeatable = {tool["name"]: tool["is_repeatable"] for tool in town["tools"]}
    assert repeatable == dict(zip(TOOLS, [True, False, True, False], strict=True))
    assert (town["status"], web["status"]) == ("connected", "unreachable")
    assert missing["reason"] == "Its server cannot be started (FileNotFoundError)."


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mcp": [{"server": "off", "tools": ["a"]}]}, "no server 'off'"),
        ({"mcp": [{"server": "town", "tools": ["a"], "command": "sh"}]}, "command"),
        ({"mcp": [{"server": "town", "tools": ["follow_up"]}]}, "built in"),
        ({"mcp": [{"server": name, "tools": ["a"]} for name in ("town", "web")]}, "used twice"),
        ({"tools": [{"name": "weather"}]}, "used twice"),
    ],
)
def test_no_request_adds_a_server_or_a_clash(server, change, cause):
    persona = with_tools(server)
    before = persona.get()
    assert cause in refused(persona.request("PATCH", "", change), 422)
    assert persona.get() == before


def test_a_limited_key_cannot_give_her_more_tools(server):
    persona = Persona.create(server, mcp=[{"server": "town", "tools": ["weather"]}])
    wanted = {"name": "tenant", "scopes": ["manage"], "persona_ids": [persona.id]}
    key = bearer(ok(server.http.post("/v1/keys", json=wanted))["key"])
    definition = persona.get("/definition") | {"rules": "Be brief."}
    ok(server.http.put(f"{persona.path}/definition", json=definition, headers=key))
    more = {"mcp": [{"server": "town", "tools": TOOLS}]}
    refused(server.http.patch(persona.path, json=more, headers=key), 403)
    refused(server.http.put(f"{persona.path}/definition", json=definition | more, headers=key), 403)
    refused(server.http.get("/v1/mcp/servers", headers=key), 403)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("{", "is not JSON"),
        ("[]", "mcpServers"),
        (
            '{"mcpServers": {"a": {"env": {"KEY": "zorblat"}}}}',
            "mcpServers.a: .*`command` or a `url`",
        ),
    ],
)
def test_a_bad_file_stops_the_start_with_its_cause(tmp_path, monkeypatch, content, cause):
    if content:
        (tmp_path / "mcp.json").write_text(content)
    monkeypatch.setenv("OFFHOURS_MCP_CONFIG", str(tmp_path / "mcp.json"))
    with pytest.raises(SetupError, match=f"OFFHOURS_MCP_CONFIG.*{cause}") as raised:
        load_config()
    assert "zorblat" not in str(raised.value)
