"""Everything about a room, or about one person in it. Long lists are read as they are written."""

import base64
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from typing import Literal

from pydantic import Base64Bytes, BaseModel, Field
from sqlalchemy import Executable, select

from app.archives.export import Document, export_conversation
from app.conversations.message_schemas import AttachmentKind, Notice
from app.conversations.schemas import Trace
from app.db.connections import Row
from app.events import log as event_log
from app.events.models import events
from app.events.schemas import Audience, Event
from app.kit.errors import NotFoundError
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory.models import KNOWLEDGE, facts
from app.memory.schemas import FactView
from app.memory.scope import READER, Scope, visible_facts
from app.registry.rooms import seat_id
from app.registry.spaces import open_space
from app.registry.usage_reports import TokensOfDay
from app.rooms.schemas import MemberView, RoomMessage, RoomSettings, RoomSummary
from app.rooms.store import queries
from app.rooms.store.files import room_files
from app.rooms.store.messages import Entry, room_messages
from app.runtime import Runtime


class ExportedMessage(RoomMessage):
    notices: list[Notice] = []


class ExportedFile(BaseModel):
    id: str
    kind: AttachmentKind
    media_type: str
    content: Base64Bytes


class SeatExport(BaseModel):
    persona_id: str
    facts: list[FactView] = Field(description="What she has learned and promised there.")
    turns: list[Trace]
    usage: list[TokensOfDay]


class RoomExport(BaseModel):
    """Everything that is stored about one room."""

    format: Literal["offhours.room"] = "offhours.room"
    version: Literal[1] = 1
    exported_at: datetime
    room: RoomSummary
    settings: RoomSettings
    members: list[MemberView]
    messages: list[ExportedMessage]
    attachments: list[ExportedFile]
    personas: list[SeatExport]
    events: list[Event]


class MembershipExport(BaseModel):
    """One person's own part of a room."""

    room_id: str
    name: str | None
    joined_at: datetime
    has_left: bool
    messages: list[ExportedMessage]
    attachments: list[ExportedFile]
    facts: list[FactView] = Field(description="What its personas have learned from their words.")


async def export_room(runtime: Runtime, room_id: str) -> Document:
    row, summary = await queries.get(runtime.database, room_id)
    own_events = select(events).where(event_log.within(Audience.of_room(room_id))).order_by("id")

    async def seats() -> AsyncIterator[Document]:
        for persona_id in summary.persona_ids:
            with suppress(NotFoundError):  # She has been deleted meanwhile.
                async with open_space(runtime, persona_id, "consistent") as space:
                    whole = await export_conversation(space, seat_id(room_id))
                    yield {name: whole[name] for name in SeatExport.model_fields}

    return {
        "format": "offhours.room",
        "version": 1,
        "exported_at": runtime.clocks.story.now(),
        "room": summary,
        "settings": row.settings,
        "members": await queries.list_members(runtime.database, room_id),
        "messages": _messages(runtime, room_id=room_id),
        "attachments": _files(runtime, room_id=room_id),
        "personas": seats(),
        "events": (Event.of(one) async for one in _rows(runtime, own_events)),
    }


async def export_memberships(
    runtime: Runtime, person_id: str, among: list[str] | None
) -> AsyncIterator[Document]:
    async with runtime.database.transaction() as transaction:
        memberships = await queries.memberships_of(transaction, person_id, among)
    for member in memberships:
        theirs = {"room_id": member.room_id, "person_id": person_id}
        yield {
            name: getattr(member, name) for name in ("room_id", "name", "joined_at", "has_left")
        } | {
            "messages": _messages(runtime, **theirs),
            "attachments": _files(runtime, **theirs),
            "facts": _facts_from(runtime, **theirs),
        }


async def _messages(runtime: Runtime, **owner: str) -> AsyncIterator[ExportedMessage]:
    query = select(room_messages.c.entry).filter_by(**owner).order_by(room_messages.c.seq)
    async for row in _rows(runtime, query.where(room_messages.c.entry.is_not(None))):
        entry = Entry.model_validate(row.entry)
        yield ExportedMessage(**vars(entry.message), notices=entry.notices)


async def _files(runtime: Runtime, **owner: str) -> AsyncIterator[Document]:
    query = select(*room_files.c[tuple(ExportedFile.model_fields)]).filter_by(**owner)
    async for row in _rows(runtime, query.order_by("id"), 1):
        yield {**row, "content": base64.b64encode(row.content).decode()}


async def _facts_from(runtime: Runtime, room_id: str, person_id: str) -> AsyncIterator[FactView]:
    scope = Scope(seat_id(room_id))
    theirs = visible_facts().where(facts.c.conversation_id == READER, facts.c.kind.in_(KNOWLEDGE))
    theirs = theirs.where(facts.c.metadata.contains({"person_id": person_id})).order_by("seq")
    with suppress(NotFoundError):  # The room or a persona has been deleted meanwhile.
        for persona_id in (await queries.get(runtime.database, room_id))[1].persona_ids:
            async with open_space(runtime, persona_id, "read") as space:
                found = await fact_store.read(space, theirs, scope)
                views = await memory_service.to_views(space, scope, found)
            for view in views:
                yield view


async def _rows(runtime: Runtime, query: Executable, size: int = 200) -> AsyncIterator[Row]:
    async with runtime.database.transaction() as transaction:
        await transaction.allow_long_pauses()
        async for rows in transaction.in_batches(query, size):
            for row in rows:
                yield row
