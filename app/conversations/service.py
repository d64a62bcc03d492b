"""Reading conversations and turns, and changing settings."""

from datetime import datetime

from sqlalchemy import select, text, tuple_

from app.availability.outlook import load_outlook
from app.conversations import lifecycle, messages
from app.conversations.admission import admit
from app.conversations.locked import FIND, OPEN_TURNS, LockedConversation
from app.conversations.models import Conversation, Turn, conversations, turns
from app.conversations.schemas import ConversationView, PersonaCard, TurnView
from app.db.engine import Query
from app.kit.errors import NotFoundError
from app.memory.models import Fact
from app.registry.settings import SettingsChange, settings_in_force
from app.registry.spaces import Space
from app.runtime import Runtime

_USER_NAME = text("""
    SELECT coalesce(c.settings->>'user_name', p.settings->>'user_name') FROM offhours.personas AS p
    LEFT JOIN offhours.conversations AS c ON c.persona_id = p.id AND c.id = :key
    WHERE p.id = :persona
""")


async def describe(space: Space, conversation_id: str) -> ConversationView:
    """A conversation that nobody has used yet looks like an empty one."""
    key = {"persona": space.persona.id, "key": conversation_id}
    row = await space.transaction.first(FIND, key)
    open_turns = [Turn.from_columns(row) for row in await space.transaction.rows(OPEN_TURNS, key)]
    due = (turn for turn in open_turns if turn.status != "scheduled")
    active = max(due, key=lambda turn: turn.is_running, default=None)
    return ConversationView(
        id=conversation_id,
        persona=PersonaCard.model_validate(space.persona, from_attributes=True),
        availability=(await load_outlook(space, conversation_id)).snapshot,
        active_turn=TurnView.of(active) if active else None,
        settings=settings_in_force(space.persona, row.settings if row else {}),
    )


async def read_user_name(
    runtime: Runtime, persona_id: str, conversation_id: str | None
) -> str | None:
    rows = await runtime.database.rows(_USER_NAME, {"persona": persona_id, "key": conversation_id})
    return rows[0][0] if rows else None


async def change_settings(conversation: LockedConversation, change: SettingsChange) -> None:
    conversation.row.settings = change.apply_to(conversation.row.settings)
    lifecycle.plan_check_in(conversation)
    await reconsider_deferred(conversation)


async def reconsider_deferred(conversation: LockedConversation) -> None:
    for turn in conversation.open_turns:
        if turn.status == "deferred":
            await admit(conversation, turn)


async def list_after(space: Space, after_id: str | None, limit: int) -> list[Conversation]:
    query = (
        select(conversations)
        .where(
            conversations.c.persona_id == space.persona.id, conversations.c.id > (after_id or "")
        )
        .order_by(conversations.c.id)
        .limit(limit)
    )
    return [Conversation(*row) for row in await space.transaction.rows(query)]


async def get_turn(space: Space, conversation_id: str, turn_id: str) -> Turn:
    row = await space.transaction.first(_turns(space, conversation_id).where(turns.c.id == turn_id))
    if row is None:
        raise NotFoundError("turn_not_found", f"This conversation has no turn {turn_id!r}.")
    return Turn.from_columns(row)


async def find_turn(space: Space, conversation_id: str, external_id: str) -> Turn | None:
    query = _turns(space, conversation_id).where(turns.c.external_id == external_id)
    row = await space.transaction.first(query)
    return None if row is None else Turn.from_columns(row)


async def list_turns(
    space: Space, conversation_id: str, before: tuple[datetime, str] | None, limit: int
) -> list[Turn]:
    query = _turns(space, conversation_id).order_by(turns.c.created_at.desc(), turns.c.id.desc())
    if before:
        query = query.where(tuple_(turns.c.created_at, turns.c.id) < before)
    return [Turn.from_columns(row) for row in await space.transaction.rows(query.limit(limit))]


async def replies_of(space: Space, turn: Turn) -> list[Fact]:
    ids = [bubble.message_id for bubble in turn.progress.bubbles if bubble.message_id]
    return await messages.by_ids(space, turn.conversation_id, ids)


def _turns(space: Space, conversation_id: str) -> Query:
    return select(turns).where(
        turns.c.persona_id == space.persona.id, turns.c.conversation_id == conversation_id
    )
