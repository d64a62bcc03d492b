"""A persona, or everything about one user. The long lists are read as they are written out."""

import base64
from collections.abc import AsyncIterator, Mapping
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Table, any_, bindparam, select, text

from app.archives import schemas
from app.archives.writing import RawJson
from app.conversations.models import Turn, attachments, conversations, traces, turns
from app.conversations.schemas import Trace, TurnView, UserSettings
from app.conversations.store.message import Message
from app.conversations.store.queries import FIND
from app.conversations.store.traces import to_trace
from app.db.connections import Row
from app.db.database import Query
from app.events.models import events
from app.events.schemas import Event
from app.insights.reports import active_days
from app.memory import service as memory_service
from app.memory import topics as topic_store
from app.memory.models import Fact, Kind, facts, topics
from app.memory.schemas import FactView
from app.memory.scope import scope_of
from app.npcs.roles import stored_ruleset
from app.personas import images, models
from app.personas.cards.stored import stored_card
from app.registry import usage_reports
from app.registry.people import people
from app.registry.rooms import is_seat
from app.registry.spaces import Space

Document = dict[str, Any]

_TEXTS = select(facts.c.id, facts.c.statement).where(facts.c.id == any_(bindparam("ids")))
_LAST_LEARNED = text("""
    SELECT DISTINCT ON (conversation_id) conversation_id, id
    FROM facts JOIN unnest(CAST(:ids AS text[]), CAST(:seqs AS bigint[]))
        AS learned (conversation_id, through) USING (conversation_id)
    WHERE kind = :kind AND seq <= through ORDER BY conversation_id, seq DESC
""")


async def export_persona(space: Space) -> Document:
    """Vectors are left out, since the other server may use another model.

    So are her rooms, which other personas share, and which have exports of their own.
    """
    transaction, persona = space.transaction, space.persona
    picture = await images.find(transaction, models.images.c.persona_id == persona.id)
    card, ruleset = await stored_card(space), await stored_ruleset(transaction, persona.ruleset_id)
    all_topics = select(topics).where(_outside_rooms(topics)).order_by("conversation_id", "name")
    known = select(conversations.c.person_id).filter_by(persona_id=persona.id)
    her_people = select(people).where(people.c.id.in_(known)).order_by("id")
    pictures = select(models.album).filter_by(persona_id=persona.id).order_by("seq")
    derived = {"is_reconciled": True, "knows": persona.knows_as_given}
    return {
        "format": schemas.FORMAT,
        "version": schemas.VERSION,
        "exported_at": space.now,
        "persona": _pick(schemas.ArchivedPersona, vars(persona) | derived),
        "image": picture and base64.b64encode(picture.content).decode(),
        "card": card and RawJson(card),
        "ruleset": ruleset and RawJson(ruleset),
        "facts": _facts(space),
        "topics": (_pick(schemas.ArchivedTopic, row) async for row in _rows(space, all_topics)),
        "people": (_pick(schemas.ArchivedPerson, row) async for row in _rows(space, her_people)),
        "conversations": _conversations(space),
        "attachments": _files(space, persona_id=persona.id),
        "album": _with_content(space, schemas.ArchivedPicture, pictures),
    }


def _outside_rooms(table: Table) -> ColumnElement[bool]:
    return is_seat(table.c.conversation_id).is_not(True)


async def _facts(space: Space) -> AsyncIterator[Document]:
    query = select(facts).where(_outside_rooms(facts)).order_by("seq")
    async for rows in space.transaction.in_batches(query):
        batch = [Fact.from_columns(row.items()) for row in rows]
        names = await topic_store.names_by_fact(space, batch)
        for fact in batch:
            yield _pick(schemas.ArchivedFact, vars(fact) | {"topics": names.get(fact.seq, [])})


async def _conversations(space: Space) -> AsyncIterator[Document]:
    """Both queries go by the conversation's id, so each one's turns are the next to come."""
    ours = {"persona_id": space.persona.id}
    in_order = select(turns).filter_by(**ours).order_by("conversation_id", "created_at", "id")
    all_turns = _rows(space, in_order.where(_outside_rooms(turns)))
    turn = await anext(all_turns, None)

    async def turns_of(conversation_id: str) -> AsyncIterator[Document]:
        nonlocal turn
        while turn and turn.conversation_id == conversation_id:
            yield _pick(schemas.ArchivedTurn, turn)
            turn = await anext(all_turns, None)

    by_id = select(conversations).filter_by(**ours, room_id=None).order_by("id")
    async for rows in space.transaction.in_batches(by_id):
        learned = {"ids": [row.id for row in rows], "seqs": [row.learned_seq for row in rows]}
        found = await space.transaction.rows(_LAST_LEARNED, learned | {"kind": Kind.MESSAGE})
        last_learned = {message.conversation_id: message.id for message in found}
        for row in rows:
            more = {
                "turns": turns_of(row.id),
                "learned_through": last_learned.get(row.id),
                "is_summary_stale": row.summary_stale_after is not None,
            }
            yield _pick(schemas.ArchivedConversation, dict(row) | more)


async def export_conversation(space: Space, conversation_id: str) -> Document:
    ours = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    own_facts = select(facts).filter_by(conversation_id=conversation_id)
    said = own_facts.filter_by(kind=Kind.MESSAGE).order_by("occurred_at", "seq")
    own_topics = select(topics).filter_by(conversation_id=conversation_id)
    own_events = select(events).filter_by(**ours).order_by("id")
    found = await space.transaction.first(
        FIND, {"persona": space.persona.id, "key": conversation_id}
    )
    return {
        "format": "offhours.conversation",
        "version": 1,
        "exported_at": space.now,
        **ours,
        "person_id": found.person_id if found else None,
        "settings": found.settings if found else {},
        "messages": (Message.from_columns(row.items()).view() async for row in _rows(space, said)),
        "facts": _fact_views(space, conversation_id, own_facts.where(facts.c.kind != Kind.MESSAGE)),
        "topics": (_pick(schemas.ArchivedTopic, row) async for row in _rows(space, own_topics)),
        "turns": _traces(space, select(turns).filter_by(**ours)),
        "events": (Event.of(row) async for row in _rows(space, own_events)),
        "attachments": _files(space, **ours),
        "usage": await usage_reports.tokens_by_day(space, conversation_id),
        "active_days": await active_days(space, conversation_id),
    }


def for_the_user(conversation: Document) -> Document:
    settings = conversation["settings"]
    return conversation | {
        "settings": {
            name: settings[name] for name in UserSettings.model_fields if name in settings
        },
        "turns": (_pick(TurnView, vars(trace)) async for trace in conversation["turns"]),
    }


def _files(space: Space, **owner: str) -> AsyncIterator[Document]:
    query = select(attachments).filter_by(**owner).order_by("conversation_id", "id")
    return _with_content(space, schemas.ArchivedFile, query)


async def _with_content(
    space: Space, shape: type[BaseModel], query: Query
) -> AsyncIterator[Document]:
    async for (row,) in space.transaction.in_batches(query, size=1):
        yield _pick(shape, row) | {"content": base64.b64encode(row.content).decode()}


async def _fact_views(space: Space, owner: str, query: Query) -> AsyncIterator[FactView]:
    scope = await scope_of(space, owner)
    async for rows in space.transaction.in_batches(query.order_by("seq")):
        batch = [Fact.from_columns(row.items()) for row in rows]
        for view in await memory_service.to_views(space, scope, batch):
            yield view


async def _traces(space: Space, of_turns: Query) -> AsyncIterator[Trace]:
    recorded = select(traces.c.data).where(traces.c.turn_id == turns.c.id).scalar_subquery()
    query = of_turns.add_columns(recorded.label("recorded")).order_by("created_at")
    async for rows in space.transaction.in_batches(query):
        batch = [Turn.from_columns(row) for row in rows]
        ids = [bubble.message_id for turn in batch for bubble in turn.progress.sent]
        sent = await space.transaction.rows(_TEXTS, {"ids": ids})
        texts = {row.id: row.statement for row in sent}
        for turn, row in zip(batch, rows, strict=True):
            yield to_trace(turn, row.recorded, texts)


async def _rows(space: Space, query: Query) -> AsyncIterator[Row]:
    async for rows in space.transaction.in_batches(query):
        for row in rows:
            yield row


def _pick(shape: type[BaseModel], values: Mapping[str, Any]) -> Document:
    return {name: values[name] for name in shape.model_fields}
