"""Many turns at once. `make bench` does the same at full size, and times it."""

from datetime import timedelta

from tests.support.api import Persona, pace, when
from tests.support.db.postgres import fetch_value
from tests.support.script import reply
from tests.support.servers import eventually


def count(server, status):
    query = "SELECT count(*) FROM offhours.turns WHERE status = $1"
    return fetch_value(server.settings["database_url"], query, status)


def put_to_sleep(persona, clock, users):
    morning = clock.now() + timedelta(hours=8)
    persona.override("offline", end_at=morning.isoformat())
    chats = [persona.chat(f"u{number}") for number in range(users)]
    for chat in chats:
        chat.send("are you up?")
    # A new override has sleeping turns looked at again. That must be over before the night passes.
    persona.server.settle()
    return chats, morning


def test_a_rush_is_claimed_as_there_is_room_and_answered_once(start_server, script, clock):
    server = start_server(model_concurrency=8, learning=False)
    sleeper, other = Persona.create(server), Persona.create(server).chat()
    chats, morning = put_to_sleep(sleeper, clock, 120)

    with script.holding():
        clock.set(morning)
        eventually(lambda: len(script.calls("Plan")) == 7)
        other.send("a live message")
        eventually(lambda: "a live message" in script.last_prompt())
        assert (count(server, "planning"), count(server, "deferred")) == (8, 113)

    eventually(lambda: count(server, "completed") == 121, 90)
    assert len(script.calls("Plan")) == 121
    assert all(chat.texts("persona") == ["hello!"] for chat in chats)


def test_waking_is_spread_by_the_pace(server, clock):
    persona = Persona.create(server, settings={"pace": "realistic"})
    chats, morning = put_to_sleep(persona, clock, 30)

    clock.set(morning)

    eventually(lambda: count(server, "deferred") == 0)
    traces = [chat.trace(chat.all("/turns")[0]) for chat in chats]
    waits = [when(trace["delays"]["ready_at"]) - morning for trace in traces]
    assert timedelta() < min(waits) < timedelta(minutes=5) < max(waits) < timedelta(minutes=13)


def test_leaving_one_conversation_touches_no_other(persona, script):
    def versions():
        query = """SELECT array_agg(xmin::text ORDER BY id) FROM (
            SELECT xmin, id FROM offhours.personas
            UNION ALL
            SELECT xmin, conversation_id FROM offhours.presence WHERE conversation_id < 'z'
        ) AS rows"""
        return fetch_value(persona.server.settings["database_url"], query)

    def leave(name):
        chat = persona.chat(name)
        chat.ask("go away")
        (event,) = eventually(lambda: chat.events("availability.changed"))
        assert event["data"]["current"]["mode"] == "offline"

    call = {"name": "set_availability", "mode": "offline", "minutes": 30, "reason": "tired"}
    script["Plan"] = reply("bye") | {"tool_calls": [call]}
    for name in "abc":
        leave(name)
    before = versions()

    leave("zoe")

    assert len(before) == 4
    assert versions() == before


def test_a_jump_of_the_story_runs_out_no_lease_token_or_limit(start_server, script, clock):
    server = start_server(STORY_TIME_ONLY=1, messages_per_minute=2)
    persona = Persona.create(server)
    chat, slow = persona.chat(), persona.chat("slow", pace=pace(first_reply_seconds=3000))
    headers = {"Authorization": f"Bearer {chat.post('/tokens')['token']}"}
    chat.ask("one")
    waiting = slow.send("no hurry")["turn"]

    with script.holding() as asked:
        turn = chat.send("two")["turn"]
        assert asked.wait(30)
        clock.advance(hours=2)
        slow.wait_for(waiting, "planning")

    assert chat.wait_for(turn, "completed")["attempts"] == 1
    assert server.http.get(chat.path, headers=headers).status_code == 200
    assert chat.request("POST", "/messages", {"text": "three"}).status_code == 429
