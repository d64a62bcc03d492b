"""One run: set up, load with faults, drain, and a last poll."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from itertools import product
from pathlib import Path
from random import Random

from app.kit.tasks import running
from benchmarks.chaos.author import Author, new_persona
from benchmarks.chaos.clients import Client, Crowd
from benchmarks.chaos.faults import KINDS, KINDS_ON_CITUS, inflict, revive_if_crashed, schedule
from benchmarks.chaos.notes import words_in
from benchmarks.chaos.record import CHARS_PER_SECOND, Record, Stream
from benchmarks.chaos.rooms import PEOPLE, Member, read_copies
from benchmarks.chaos.stack import Stack, start_stack
from benchmarks.chaos.users import User
from tests.support.api import Persona, Room, pace
from tests.support.db.postgres import fetch_value, rows_by_table

_PACE = pace(first_reply_seconds=0.2, settle_seconds=0.2, chars_per_second=CHARS_PER_SECOND)
_PERSONAS = 10
_MOST_USERS = 100
_USERS_A_ROOM = 20
_SECONDS_A_TURN = 6.5  # Roughly, for one user, outages included.
_CROWD_A_USER = 3
_DRAIN_SECONDS = 180
_OPEN_WORK = """
    SELECT EXISTS (SELECT FROM offhours.turns WHERE ended_at IS NULL
            AND (status <> 'scheduled' OR wake_at < now() + interval '1 hour'))
        OR EXISTS (SELECT FROM offhours.conversations WHERE learn_at IS NOT NULL)
        OR EXISTS (SELECT FROM offhours.rooms WHERE screen_at IS NOT NULL)
        OR EXISTS (SELECT FROM offhours.pgqueuer)
        OR EXISTS (SELECT FROM offhours.event_backlog)
        OR EXISTS (SELECT FROM offhours.claims WHERE job = 'message.describe')
        OR EXISTS (SELECT FROM offhours.deliveries WHERE status = 'pending')
        OR EXISTS (SELECT FROM offhours.webhooks, offhours.event_counter WHERE cursor < last_id)
"""
_CATCH_UP_SECONDS = 15


def run(
    folder: Path,
    seed: int,
    faults: int,
    turns: int,
    without: str | None = None,
    *,
    citus: bool = False,
    users: int | None = None,
    rooms: int | None = None,
) -> Record:
    users = users or min(max(turns // 5, 1), _MOST_USERS)
    rooms = rooms or max(users // _USERS_A_ROOM, 1)
    with start_stack(folder, without, citus=citus) as stack:
        return asyncio.run(_drive(stack, Random(seed), faults, turns, users, rooms))


async def _drive(
    stack: Stack, random: Random, faults: int, turns: int, user_count: int, room_count: int
) -> Record:
    personas = [
        Persona.create(stack.replicas[0], settings={"pace": _PACE}, **new_persona()).id
        for _ in range(_PERSONAS)
    ]
    streams = [Stream(personas[n % _PERSONAS], f"user{n}") for n in range(user_count)]
    seated = _make_rooms(stack, personas, room_count, random)
    streams += [Stream(room_id=room_id) for room_id in seated]
    record = Record(rooms=seated, streams=[Stream(), *streams])
    operator, *chats = clients = [Client(stack.url, record, stream) for stream in record.streams]
    users, rooms = chats[:user_count], chats[user_count:]
    sleeper = Persona.create(stack.replicas[0], settings={"pace": _PACE})
    crowd = Crowd(operator, sleeper.id, min(turns // 2, _CROWD_A_USER * user_count))
    author = Author(operator, record)
    talkers = [User(user, author, record, Random(random.random())) for user in users]
    talkers += [
        Member(room, author, record, Random(random.random()), person)
        for room, person in product(rooms, PEOPLE)
    ]
    kinds = KINDS_ON_CITUS if stack.nodes[1:] else KINDS
    plan = schedule(random, faults, turns / user_count * _SECONDS_A_TURN, kinds)

    async with AsyncExitStack() as open_:
        await operator.call("POST", "/webhooks", {"url": stack.receiver.url})
        start = (await operator.call("GET", "/events", limit=1000))["last_event_id"]
        for client in clients:
            open_.push_async_callback(client.http.aclose)
            await open_.enter_async_context(running(client.listen(start)))

        began, begun_turns = time.monotonic(), set[str]()
        async with asyncio.TaskGroup() as load:
            trouble = load.create_task(inflict(plan, stack, crowd, record))

            def is_enough() -> bool:
                return trouble.done() and len(begun_turns) >= turns

            for talker in talkers:
                load.create_task(talker.talk(begun_turns, is_enough))
            load.create_task(author.revise(personas, Random(random.random()), is_enough))
        record.seconds_of_load = time.monotonic() - began

        for replica in stack.replicas:
            await revive_if_crashed(replica, record)
        await _drain(stack)
        record.log = await operator.read_all("/events", after=start)
        for chat in chats:
            await (
                _poll_room(chat, stack, record) if chat in rooms else _poll(chat, author, record)
            )
        for persona_id in personas:
            record.facts += await author.facts(persona_id, None)
        for name, path in crowd.paths.items():
            record.messages[name] = await operator.read_all(f"{path}/messages")
        await _let_streams_catch_up(record)
        record.delivered = list(stack.receiver.accepted)
    answers = stack.model.answers
    record.plans, record.asked_too_late = answers.plans, answers.asked_too_late
    for table, rows in rows_by_table(stack.database_url):
        for word in set(words_in(rows)):
            record.tables_by_word.setdefault(word, set()).add(table)
    return record


def _make_rooms(
    stack: Stack, personas: list[str], count: int, random: Random
) -> dict[str, list[str]]:
    """Each has three or two of the personas, who also have their own users."""
    seated = {f"room{n}": random.sample(personas, 3 - n % 2) for n in range(count)}
    for room_id, persona_ids in seated.items():
        body = {"title": room_id, "persona_ids": persona_ids}
        Room(stack.replicas[0], room_id=room_id).put("", body)
    return seated


async def _poll(user: Client, author: Author, record: Record) -> None:
    persona_id, name = str(user.stream.persona_id), str(user.stream.conversation_id)
    await _poll_messages(user, name, record)
    follow_ups = await user.read_all("/turns", kind="follow_up")
    record.waiting += [turn for turn in follow_ups if turn["status"] == "scheduled"]
    record.facts += await author.facts(persona_id, name)


async def _poll_room(room: Client, stack: Stack, record: Record) -> None:
    room_id = str(room.stream.room_id)
    await _poll_messages(room, room_id, record)
    record.turns_in_rooms += [turn["id"] for turn in await room.read_all("/turns")]
    for seat in (await room.call("GET", "/export"))["personas"]:
        record.facts += seat["facts"]
    for persona_id in record.rooms[room_id]:
        copies = await asyncio.to_thread(read_copies, stack.database_url, room_id, persona_id)
        record.copies[room_id, persona_id] = copies


async def _poll_messages(client: Client, name: str, record: Record) -> None:
    said = record.messages[name] = await client.read_all("/messages")
    for file in (one for message in said for one in message["attachments"]):
        served = await client.request("GET", f"/attachments/{file['id']}")
        record.files[file["id"]] = served.content


async def _drain(stack: Stack) -> None:
    """Whatever is still open at the deadline is for the checker to report."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while await asyncio.to_thread(fetch_value, stack.database_url, _OPEN_WORK):  # noqa: ASYNC110
                await asyncio.sleep(0.5)


async def _let_streams_catch_up(record: Record) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_CATCH_UP_SECONDS):
            for stream in record.streams:
                last = next(filter(stream.should_hear, reversed(record.log)), None)
                while last and last["id"] not in stream.arrivals:  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
