"""The persona's availability or settings have changed: look again at what was put off."""

from typing import Any

from sqlalchemy import any_, bindparam, func, select

from app.conversations.models import Conversation, conversations, turns
from app.conversations.store.holding import ConversationRef
from app.conversations.turns import lifecycle
from app.conversations.turns.check_in_times import next_check_in
from app.db.tables import Timestamp
from app.registry import passes
from app.registry.passes import Pass
from app.registry.people import Person, people
from app.registry.settings import settings_in_force
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime

_BATCH = 100
_IDS = any_(bindparam("ids"))
_OURS = conversations.c.persona_id == bindparam("persona")
_IS_DEFERRED = (
    turns.c.persona_id == bindparam("persona"),
    turns.c.ended_at.is_(None),
    turns.c.status == "deferred",
)
_WITH_DEFERRED = select(turns.c.conversation_id).where(*_IS_DEFERRED).distinct()
# It locks them, and gives each the new version that a change to one of its turns needs.
_TOUCH = (
    conversations.update()
    .where(_OURS, conversations.c.id == _IDS)
    .values(unlearned=conversations.c.unlearned)
)
_RING = (
    turns.update()
    .where(*_IS_DEFERRED, turns.c.conversation_id == _IDS)
    .values(wake_at=func.least(turns.c.wake_at, bindparam("now", type_=Timestamp)))
)
_ALL = select(conversations.c.id).where(_OURS)
_WITH_OWN_POLICY = _ALL.where(conversations.c.settings.has_key("proactive"))
_HOLD_WITH_PEOPLE = (
    select(conversations, people)
    .outerjoin_from(conversations, people)
    .where(_OURS, conversations.c.id == _IDS)
    .with_for_update(of=conversations)
)
_SET_CHECK_IN = conversations.update().where(_OURS, conversations.c.id == bindparam("key"))


@unless_erased
async def wake_turns(runtime: Runtime, persona_id: str, conversation_id: str | None = None) -> None:
    if conversation_id:
        async with ConversationRef(runtime, persona_id, conversation_id).lock() as conversation:
            lifecycle.ring_deferred(conversation)
            lifecycle.set_check_in(conversation)
        return
    # Once it is held exclusively, no step that began before the change can still defer a turn.
    async with open_space(runtime, persona_id, "exclusive") as space:
        await passes.start(space, Pass.DEFERRED_TURNS)
        await passes.start(space, Pass.CHECK_INS)


async def ring_deferred(space: Space, after: str, _details: list[Any]) -> str | None:
    if ids := await passes.next_ids(space, _WITH_DEFERRED, after, _BATCH):
        ours = {"persona": space.persona.id, "ids": ids}
        await space.transaction.execute(_TOUCH, ours)
        await space.transaction.execute(_RING, ours | {"now": space.now})
    return passes.last_of(ids, _BATCH)


async def set_check_ins(space: Space, after: str, _details: list[Any]) -> str | None:
    persona, width = space.persona, len(conversations.c)
    is_for_all = settings_in_force(persona, {}, None).proactive.enabled
    ids = await passes.next_ids(space, _ALL if is_for_all else _WITH_OWN_POLICY, after, _BATCH)
    changes = []
    for held in await space.transaction.rows(
        _HOLD_WITH_PEOPLE, {"persona": persona.id, "ids": ids}
    ):
        row = Conversation(*held[:width])
        person = Person(*held[width:]) if row.person_id else None
        at = next_check_in(row, settings_in_force(persona, row.settings, person), space.now)
        if at != row.check_in_at:
            changes.append({"persona": persona.id, "key": row.id, "check_in_at": at})
    await space.transaction.for_each(_SET_CHECK_IN, changes)
    return passes.last_of(ids, _BATCH)
