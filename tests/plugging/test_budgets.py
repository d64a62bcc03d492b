from datetime import timedelta

from tests.support.api import Persona, Resource, refused, when
from tests.support.media.samples import photo
from tests.support.servers import eventually

A_TURN = 15


def test_past_its_budget_a_message_is_kept_until_the_next_day(server, script, clock, go_quiet):
    clock.set((clock.now() + timedelta(days=1)).replace(hour=12))
    settings = {"pace": "instant", "budget": {"tokens_per_day": A_TURN}, "when_unavailable": "drop"}
    persona = Persona.create(server, settings=settings)
    chat = persona.chat()
    assert chat.ask("one")

    turn = chat.send_file(photo(), "two")["turn"]
    go_quiet()

    assert (turn["status"], "budget" in turn["reason"]) == ("deferred", True)
    assert [len(script.calls(shape)) for shape in ("Plan", "Lessons", "Description")] == [1, 0, 0]
    assert persona.chat("other").ask("mine is my own")
    chat.put("", {"budget": {"tokens_per_day": 4 * A_TURN}})
    clock.advance(seconds=61)
    chat.wait_for(turn, "completed")
    assert "ginger cat" in script.last_prompt()

    # Tomorrow's leaves room for the learning that is also due at midnight.
    chat.put("", {"budget": {"tokens_per_day": 3 * A_TURN}})
    turn = chat.send("three")["turn"]
    assert f"{when(turn['expected_at']):%H:%M}" == "00:00"
    clock.set(turn["expected_at"])
    eventually(lambda: chat.trace(turn)["status"] != "deferred")


def test_a_conversations_model_outranks_the_personas(server, script):
    persona = Persona.create(server, settings={"pace": "instant", "model": "cheap"})
    for chat in (persona.chat(), persona.chat("vip", model="dear"), Persona.create(server).chat()):
        chat.ask("hi")
    assert [call.body["model"] for call in script.calls("Plan")] == [
        "cheap",
        "dear",
        "gpt-5.6-luna",
    ]


def test_usage_by_day_persona_and_conversation_outlasts_an_erasure(start_server, clock):
    server = start_server(learning=False, diary=False)
    clock.set((first := clock.now() + timedelta(days=1)).replace(hour=12))
    a, b, v1 = (
        Persona.create(server, id="a"),
        Persona.create(server, id="b"),
        Resource(server, "/v1"),
    )
    a.chat().ask("hi")
    clock.advance(days=1)
    for chat in (a.chat(), a.chat("u2"), b.chat()):
        chat.ask("hi")
    days = [f"{first + timedelta(days=n):%Y-%m-%d}" for n in range(2)]

    def turns(*names, **query):
        rows = v1.all("/usage", limit=1, **query)
        return [(*(row[name] for name in names), row["prompt_tokens"] // 10) for row in rows]

    assert turns("day") == [(days[0], 1), (days[1], 3)]
    assert turns("persona_id", group_by="persona", **{"from": days[1]}) == [("a", 2), ("b", 1)]
    assert turns("day", to=f"{days[0]}T13:00:00Z") == [(days[0], 1)]
    a.chat().delete()
    assert turns("conversation_id", group_by="conversation", persona_id="a") == [
        (None, 2),
        ("u2", 1),
    ]
    assert turns("day") == [(days[0], 1), (days[1], 3)]
    refused(v1.request("GET", "/usage", **{"from": days[1], "to": days[0]}), 422)
