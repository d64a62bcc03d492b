"""Reading conversations and turns without holding them."""

import json
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Text, and_, any_, bindparam, cast, func, or_, select, tuple_, union

from app.conversations.models import Conversation, Turn, TurnKind, conversations, turns
from app.conversations.plan import ToolCall
from app.conversations.store import messages
from app.conversations.store.message import Message
from app.db.database import Query
from app.db.transaction import Transaction
from app.kit.errors import NotFoundError
from app.memory import sources
from app.memory.models import Fact
from app.memory.scope import Scope, scope_of
from app.registry.models import Persona, personas
from app.registry.people import Person, people
from app.registry.rooms import members
from app.registry.settings import Settings, settings_in_force
from app.registry.spaces import Space, no_such_persona
from app.runtime import Runtime

THIS = (conversations.c.persona_id == bindparam("persona"), conversations.c.id == bindparam("key"))
FIND = select(conversations).where(*THIS)
OPEN_TURNS = (
    select(turns)
    .where(turns.c.persona_id == bindparam("persona"), turns.c.conversation_id == bindparam("key"))
    .where(turns.c.ended_at.is_(None))
    .order_by(turns.c.arrived_at)
)
_BY_IDS = select(turns).where(
    turns.c.persona_id == bindparam("persona"), turns.c.id == any_(bindparam("ids"))
)
_PERSONAS_KNOWN = union(
    select(conversations.c.persona_id).filter_by(person_id=bindparam("person")),
    select(conversations.c.persona_id)
    .join(members, members.c.room_id == conversations.c.room_id)
    .where(members.c.person_id == bindparam("person")),
)
_SETTINGS = (
    select(personas, conversations.c.settings, people)
    .select_from(personas.outerjoin(conversations, and_(*THIS)).outerjoin(people))
    .where(personas.c.id == bindparam("persona"))
)


async def read_settings(
    runtime: Runtime, persona_id: str, conversation_id: str | None
) -> tuple[Persona, Settings]:
    rows = await runtime.database.rows(_SETTINGS, {"persona": persona_id, "key": conversation_id})
    if not rows:
        raise no_such_persona(persona_id)
    persona, (own, *theirs) = Persona(*rows[0][: len(personas.c)]), rows[0][len(personas.c) :]
    return persona, settings_in_force(persona, own or {}, Person(*theirs) if theirs[0] else None)


async def scope_for(space: Space, conversation_id: str | None, settings: Settings) -> Scope:
    """For a prompt or recall, with no query for a conversation that stands alone."""
    if settings.person_id is None:
        return Scope(conversation_id)
    return await scope_of(space, conversation_id, with_rooms=True)


async def personas_known_to(transaction: Transaction, person_id: str) -> set[str]:
    """Those with whom they have a conversation or a room."""
    return {row[0] for row in await transaction.rows(_PERSONAS_KNOWN, {"person": person_id})}


async def is_seen_by(transaction: Transaction, person: Person, among: list[str] | None) -> bool:
    """A key that is limited to some personas sees those who talk to them, and those it added."""
    if among is None or not {*among}.isdisjoint(person.made_for or ()):
        return True
    return not {*among}.isdisjoint(await personas_known_to(transaction, person.id))


async def of_person(
    transaction: Transaction,
    person_id: str,
    among: list[str] | None = None,
    after: tuple[str, str] = ("", ""),
    limit: int | None = None,
) -> list[Conversation]:
    """With every persona, or those `among` these."""
    key = conversations.primary_key.columns
    query = select(conversations).filter_by(person_id=person_id).where(tuple_(*key) > after)
    if among is not None:
        query = query.where(conversations.c.persona_id.in_(among))
    return [Conversation(*row) for row in await transaction.rows(query.order_by(*key).limit(limit))]


async def get_turn(space: Space, conversation_id: str, turn_id: str) -> Turn:
    row = await space.transaction.first(_turns(space, conversation_id).where(turns.c.id == turn_id))
    if row is None:
        raise NotFoundError("turn_not_found", f"This conversation has no turn {turn_id!r}.")
    return Turn.from_columns(row)


async def peek_at_turn(runtime: Runtime, known: Turn) -> Turn | None:
    """As it is now, unless it has been erased."""
    rows = await runtime.database.rows(_BY_IDS, {"ids": [known.id], "persona": known.persona_id})
    return Turn.from_columns(rows[0]) if rows else None


async def find_turn(space: Space, conversation_id: str, external_id: str) -> Turn | None:
    query = _turns(space, conversation_id).where(turns.c.external_id == external_id)
    row = await space.transaction.first(query)
    return None if row is None else Turn.from_columns(row)


async def successor_of(space: Space, turn: Turn) -> Turn:
    """The last of the turns that took over from it, or itself."""
    seen = {turn.id}
    while turn.superseded_by and turn.superseded_by not in seen:
        seen.add(turn.superseded_by)
        turn = await get_turn(space, turn.conversation_id, turn.superseded_by)
    return turn


async def list_turns(
    space: Space,
    conversation_id: str,
    before: tuple[datetime, str] | None,
    limit: int,
    kind: TurnKind | None,
) -> list[Turn]:
    query = _turns(space, conversation_id).order_by(turns.c.created_at.desc(), turns.c.id.desc())
    if kind:
        query = query.where(turns.c.kind == kind)
    if before:
        query = query.where(tuple_(turns.c.created_at, turns.c.id) < before)
    return [Turn.from_columns(row) for row in await space.transaction.rows(query.limit(limit))]


async def replies_of(space: Space, turn: Turn) -> list[Message]:
    ids = [bubble.message_id for bubble in turn.progress.bubbles if bubble.message_id]
    return await messages.by_ids(space, turn.conversation_id, ids)


async def calls_of(space: Space, said: Sequence[Message]) -> dict[str, list[ToolCall]]:
    """By the first bubble of each reply."""
    if not (firsts := {message.turn_id: message.id for message in said if message.has_calls}):
        return {}
    rows = await space.transaction.rows(_BY_IDS, {"ids": [*firsts], "persona": space.persona.id})
    return {firsts[turn.id]: turn.progress.tool_calls for turn in map(Turn.from_columns, rows)}


async def mentioning(space: Space, conversation_id: str, fact: Fact) -> list[Turn]:
    """The ended turns that name this fact, or may have its words if a tool made it."""
    needles = [fact.id]
    if fact.source == sources.TOOL and fact.statement:
        needles.append(json.dumps(fact.statement, ensure_ascii=False)[1:-1])
    whole = cast(func.jsonb_build_array(turns.c.progress, turns.c.message_ids), Text)
    query = _turns(space, conversation_id).where(turns.c.ended_at.is_not(None))
    query = query.where(or_(*(func.strpos(whole, needle) > 0 for needle in needles)))
    return [Turn.from_columns(row) for row in await space.transaction.rows(query)]


def _turns(space: Space, conversation_id: str) -> Query:
    return select(turns).filter_by(persona_id=space.persona.id, conversation_id=conversation_id)
