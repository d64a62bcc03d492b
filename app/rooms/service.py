"""What a caller can do with a room, whichever way they come in."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from app.availability.outlook import load_outlook
from app.conversations.media.uploads import read_upload
from app.conversations.message_schemas import Notice, UploadedFile
from app.conversations.models import Turn
from app.conversations.schemas import PersonaSummary
from app.conversations.service import refuse_if_overloaded
from app.events.filters import Filter
from app.events.hub import Hub
from app.events.schemas import Audience
from app.events.waiting import wait_until
from app.kit.errors import NotFoundError
from app.kit.ids import new_id
from app.registry.rooms import seat_id
from app.registry.spaces import open_space
from app.rooms import intake, membership, schemas
from app.rooms.holding import hold
from app.rooms.store import messages, queries
from app.rooms.store.files import room_files
from app.rooms.store.messages import Entry
from app.runtime import Runtime

_ENDS = Filter(("turn.*", "room.*"))


async def describe(runtime: Runtime, room_id: str) -> schemas.RoomView:
    row, summary = await queries.get(runtime.database, room_id)
    personas = []
    for persona_id in summary.persona_ids:
        with suppress(NotFoundError):  # She has been deleted meanwhile.
            async with open_space(runtime, persona_id, "read") as space:
                who = PersonaSummary.model_validate(space.persona, from_attributes=True)
                now = (await load_outlook(space, seat_id(room_id))).availability
                personas.append(schemas.PersonaInRoom(**vars(who), availability=now))
    settings = {"talkativeness": schemas.USUAL_TALKATIVENESS} | row.settings
    return schemas.RoomView(
        **vars(summary), personas=personas, settings=schemas.RoomSettings.model_validate(settings)
    )


async def send_message(
    runtime: Runtime,
    room_id: str,
    person_id: str,
    request: schemas.RoomMessageCreate,
    among: list[str] | None,
) -> Entry:
    flags = await runtime.screen(request.words)
    if not (crisis := "crisis" in flags):
        refuse_if_overloaded(runtime)
    async with hold(runtime, room_id, urgent=crisis) as room:
        return await intake.receive(room, person_id, request, flags, among)


async def result_of_message(
    runtime: Runtime, hub: Hub, room_id: str, entry: Entry, wait: float
) -> schemas.RoomMessageResult:
    # A crisis notice must not sit behind a reply delay.
    wait = 0 if any(notice.kind == "crisis" for notice in entry.notices) else wait
    look = partial(queries.turns_answering, runtime.database, room_id, entry.id)
    turns = await _wait_for(hub, room_id, wait, look)
    # A burst has one set of replies, which goes to its last message so that none is relayed twice.
    answering = [turn for turn in turns if wait and turn.message_ids[-1] == entry.id]
    replies = await _replies_of(runtime, room_id, answering)
    return schemas.RoomMessageResult(
        message=entry.message,
        turns=[*map(schemas.RoomTurn.of, turns)],
        replies=[reply.message for reply in replies],
        notices=notices_of([entry, *replies]),
    )


async def result_of_turn(
    runtime: Runtime, hub: Hub, room_id: str, started: Turn, wait: float
) -> schemas.RoomTurnResult:
    async def look() -> list[Turn]:
        return [await queries.get_turn(runtime.database, room_id, started.id)]

    (turn,) = await _wait_for(hub, room_id, wait, look)
    replies = await _replies_of(runtime, room_id, [turn] if wait else [])
    return schemas.RoomTurnResult(
        turn=schemas.RoomTurn.of(turn),
        replies=[reply.message for reply in replies],
        notices=notices_of(replies),
    )


async def upload(
    runtime: Runtime, room_id: str, person_id: str | None, content: bytes
) -> UploadedFile:
    file, file_id = await asyncio.to_thread(read_upload, content), new_id("file")
    async with hold(runtime, room_id) as room:
        who = await membership.find(room, person_id) if person_id else None
        membership.count_toward_limits(room, who, None)
        row = {"room_id": room_id, "id": file_id, "person_id": person_id}
        more = {"created_at": runtime.clocks.wall.now()}
        await room.transaction.execute(room_files.insert(), row | file._asdict() | more)
    return UploadedFile(id=file_id, kind=file.kind, media_type=file.media_type)


def notices_of(entries: Sequence[Entry]) -> list[Notice]:
    return [notice for entry in entries for notice in entry.notices]


async def _wait_for(
    hub: Hub, room_id: str, seconds: float, look: Callable[[], Awaitable[list[Turn]]]
) -> list[Turn]:
    def are_settled(turns: list[Turn]) -> bool:
        return all(turn.ended_at or turn.status == "deferred" or turn.is_retry for turn in turns)

    return await wait_until(hub, Audience.of_room(room_id), seconds, look, are_settled, _ENDS)


async def _replies_of(runtime: Runtime, room_id: str, turns: Sequence[Turn]) -> list[Entry]:
    ids = [one.message_id for turn in turns for one in turn.progress.bubbles if one.message_id]
    async with runtime.database.transaction() as transaction:
        return await messages.by_ids(transaction, room_id, ids)
