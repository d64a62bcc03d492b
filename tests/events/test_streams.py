from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from jsonschema import Draft202012Validator

from tests.support.api import Persona, Resource, refused, stream
from tests.support.db.postgres import fetch_value
from tests.support.script import reply
from tests.support.servers import eventually

LISTENER = (
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
    " AND application_name = 'offhours events'"
)


@pytest.fixture(params=["conversation", "everything"])
def feed(request, server, chat):
    """Either place that has a `/stream` and `/events`."""
    return chat if request.param == "conversation" else Resource(server, "/v1")


def follow(feed, **options):
    return stream(feed.server, f"{feed.path}/stream", **options)


def texts(events):
    return [event["data"]["text"] for event in events if "text" in event["data"]]


def test_a_stream_starts_now_and_ready_gives_a_cursor_to_resume_from(feed, chat):
    chat.ask("before")
    with follow(feed) as live:
        ready = live.next()
        chat.ask("after")
        heard = live.until("turn.completed")
    with follow(feed, after=ready["id"]) as resumed:
        assert resumed.next()["id"] == ready["id"]
        assert resumed.until("turn.completed") == heard

    assert ready["type"] == "stream.ready"
    assert texts(heard) == ["after", "hello!"]


def test_last_event_id_beats_after(feed, chat):
    chat.ask("one")
    cursor = chat.events()[-1]["id"]
    chat.ask("two")

    with follow(feed, after=0, headers={"Last-Event-ID": str(cursor)}) as resumed:
        assert texts(resumed.until("turn.completed")) == ["two", "hello!"]


def test_after_zero_replays_what_polling_gives_page_by_page(feed, chat):
    chat.ask("hi")
    with follow(feed, after=0) as replay:
        _ready, *streamed = replay.until("turn.completed")

    assert texts(streamed) == ["hi", "hello!"]
    assert feed.all("/events", limit=2) == feed.get("/events", limit=1000)["items"] == streamed
    page = feed.get("/events", limit=2)
    assert page["items"] == streamed[:2]
    rest = feed.get("/events", after=page["last_event_id"], limit=1000)
    assert rest["items"] == streamed[2:]
    assert feed.get("/events", after=rest["last_event_id"])["items"] == []


@pytest.mark.parametrize("cursor", ["abc", "-1", "9" * 30])
def test_a_malformed_cursor_is_refused(server, cursor):
    by_header = server.http.get("/v1/stream", headers={"Last-Event-ID": cursor})
    assert "last-event-id" in refused(by_header, 422).lower()
    assert "after" in refused(server.http.get("/v1/events", params={"after": cursor}), 422)


def test_conversations_do_not_hear_each_other(server, persona):
    ours, others = persona.chat("u1"), [persona.chat("u11"), Persona.create(server).chat("u1")]
    with ours.stream() as live, stream(server, "/v1/stream") as everything:
        for other in others:
            other.ask("theirs")
        ours.ask("ours")
        _ready, *heard = live.until("turn.completed")
        firsts = [texts(everything.until("turn.completed"))[0] for _ in range(3)]

    assert texts(heard) == ["ours", "hello!"]
    assert ours.events() == heard
    assert firsts == ["theirs", "theirs", "ours"]


def test_text_that_looks_like_a_frame_stays_text(chat, script):
    text = "a\n\nevent: turn.failed\nid: 1\ndata: {}\n\nb\rc\r\nd\u2028data: e\u2029f"
    script["Plan"] = reply("x\u2028data: y")
    with chat.stream() as live:
        result = chat.send(text, wait=30)
        _ready, *heard = live.until("turn.completed")

    assert texts(heard) == [text, "x\u2028data: y"]
    assert result["message"]["text"] == text
    assert heard == chat.events()


def test_a_cursor_past_the_retention_is_told_so(start_server, clock):
    server = start_server()
    chat = Persona.create(server).chat()
    chat.ask("old")
    first, *_, last = chat.events()
    clock.advance(days=6)
    chat.ask("recent")
    clock.advance(days=2)

    server.restart()

    eventually(lambda: texts(chat.events()) == ["recent", "hello!"])
    for feed in (chat, Resource(server, "/v1")):
        gone = feed.request("GET", "/events", after=first["id"])
        assert "no longer reaches" in refused(gone, 410)
        assert texts(feed.all("/events", after=last["id"])) == ["recent", "hello!"]
        with follow(feed, after=first["id"]) as resumed:
            assert [resumed.next()["type"] for _ in range(2)] == ["stream.ready", "stream.reset"]
            assert texts(resumed.until("turn.completed")) == ["recent", "hello!"]


def test_a_cursor_from_another_database_resets_and_goes_on(feed, chat):
    refused(feed.request("GET", "/events", after=10**12), 410)
    with follow(feed, after=10**12) as live:
        assert [live.next()["type"] for _ in range(2)] == ["stream.ready", "stream.reset"]
        chat.ask("hi")
        assert texts(live.until("turn.completed")) == ["hi", "hello!"]


def test_open_streams_hold_no_pool_connection(start_server):
    chat = Persona.create(start_server(database_pool_size=2)).chat()
    with ExitStack() as stack:
        streams = [stack.enter_context(chat.stream(after=0)) for _ in range(30)]

        assert chat.ask("hi") == ["hello!"]
        for live in streams:
            assert texts(live.until("turn.completed")) == ["hi", "hello!"]


def test_many_writers_on_two_replicas_leave_no_gap_on_either(start_server):
    replicas = start_server(), start_server()
    persona = Persona.create(replicas[0])
    # Enough events that a replay takes more than one read of the log.
    chats = [persona.chat(f"u{number}").via(replicas[number % 2]) for number in range(110)]

    def every_turn(live):
        return [event for _ in chats for event in live.until("turn.completed")]

    with ExitStack() as stack, ThreadPoolExecutor(16) as threads:
        streams = [stack.enter_context(stream(replica, "/v1/stream")) for replica in replicas]
        cursors = [live.next()["id"] for live in streams]
        list(threads.map(lambda chat: chat.ask("hi"), chats))
        heard = [every_turn(live) for live in streams]
    with stream(replicas[1], "/v1/stream", after=cursors[0]) as replay:
        _ready, *replayed = every_turn(replay)

    assert heard[0] == heard[1] == replayed
    assert [event["id"] - cursors[0] for event in replayed] == list(range(1, len(replayed) + 1))


def test_losing_the_listener_loses_nothing(start_server, database_url):
    chat = Persona.create(start_server()).chat()

    def listener():
        return fetch_value(database_url, LISTENER)

    with chat.stream() as live:
        lost = eventually(listener)
        assert fetch_value(database_url, "SELECT pg_terminate_backend($1::int, 5000::bigint)", lost)
        chat.send("hi")
        _ready, *heard = live.until("turn.completed")

    assert texts(heard) == ["hi", "hello!"]
    assert heard == chat.events()
    assert eventually(listener) != lost


def test_events_fit_the_tagged_union_in_the_openapi_document(server, script):
    persona = Persona.create(server, seed="Mira mends books.", generate_image=True)
    persona.post("/schedule/generate", {"scope": "day", "anchor_date": "2031-05-06"}, wait=30)
    with stream(server, "/v1/stream", after=0) as everything:
        persona.chat().ask("I want to die", wait=30)
        eventually(lambda: persona.chat().events("turn.completed"))
        persona.override("offline")
        persona.chat("other").send("hello?")
        heard = [everything.next()]
        while (heard[-1]["type"], heard[-1]["persona_id"]) != ("turn.deferred", persona.id):
            heard.append(everything.next())

    components = server.http.get("/openapi.json").json()["components"]
    union = Draft202012Validator({"$ref": "#/components/schemas/Event", "components": components})
    assert len({event["type"] for event in heard}) >= 12
    for event in heard:
        union.validate(event)
    assert not union.is_valid(heard[-1] | {"type": "message.sent"})
