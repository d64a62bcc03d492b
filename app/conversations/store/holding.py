"""The two ways to hold a conversation: lock it and read it, or check that it is as it was left."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from asyncpg import SerializationError, UniqueViolationError
from sqlalchemy import text
from sqlalchemy.dialects.postgresql import insert

from app.conversations.models import Conversation, conversations
from app.conversations.store.held import HeldConversation, Snapshot
from app.conversations.store.queries import OPEN_TURNS
from app.db.transaction import Transaction
from app.kit.errors import NotFoundError, UnavailableError
from app.registry.models import Persona, personas
from app.registry.spaces import Space, require_persona
from app.runtime import Runtime

Result = TypeVar("Result")

_LOCK = text(f"""
    SELECT p.xmin, c.xmin, {", ".join(f"p.{column.name}" for column in personas.c)},
           {", ".join(f"c.{column.name}" for column in conversations.c)}
    FROM (SELECT xmin, * FROM offhours.personas WHERE id = :persona FOR KEY SHARE) AS p
    JOIN offhours.conversations AS c ON c.persona_id = p.id AND c.id = :key
    FOR UPDATE OF c
""")
_HOLD_UNCHANGED = text("SELECT offhours.hold_unchanged(:persona, :persona_version, :key, :version)")
_CREATE = insert(conversations).on_conflict_do_nothing()


@asynccontextmanager
async def lock_conversation(
    runtime: Runtime,
    persona_id: str,
    conversation_id: str,
    *,
    create: bool = False,
    urgent: bool = False,
) -> AsyncIterator[HeldConversation]:
    async with runtime.database.transaction(urgent=urgent) as transaction:
        snapshot = await _lock(runtime, transaction, persona_id, conversation_id, create=create)
        conversation = _open(runtime, transaction, snapshot)
        yield conversation
        conversation.save()


@asynccontextmanager
async def lock_within(space: Space, conversation_id: str) -> AsyncIterator[HeldConversation]:
    """As one part of a larger change, in a space that is open for writing."""
    snapshot = await _lock(space.runtime, space.transaction, space.persona.id, conversation_id)
    conversation = HeldConversation(space, snapshot)
    yield conversation
    conversation.save()


async def change_conversation(
    runtime: Runtime,
    persona_id: str,
    conversation_id: str,
    step: Callable[[HeldConversation], Awaitable[Result]],
    *,
    create: bool = False,
    urgent: bool = False,
) -> Result:
    """Like `lock_conversation`, but in one round trip if this process made the last change.

    `step` runs on what the process remembers, and its commit checks that nothing has changed since.
    If something has, `step` runs again under the lock, so it must do nothing but change the
    conversation.
    """
    try:
        if snapshot := runtime.snapshots.pop((persona_id, conversation_id), None):
            with suppress(SerializationError):
                return await _change_unless_outdated(runtime, snapshot, step, urgent=urgent)
        async with lock_conversation(
            runtime, persona_id, conversation_id, create=create, urgent=urgent
        ) as locked:
            return await step(locked)
    except UniqueViolationError as error:
        # After a crash, a Citus worker can commit a message after the conversation's lock has gone.
        if runtime.database.is_on_citus:
            message = "Try again shortly: an earlier change was still being committed."
            raise UnavailableError("database_unavailable", message) from error
        raise


async def _change_unless_outdated(
    runtime: Runtime,
    snapshot: Snapshot,
    step: Callable[[HeldConversation], Awaitable[Result]],
    *,
    urgent: bool,
) -> Result:
    persona_version, version = snapshot.versions
    key = {"persona": snapshot.persona.id, "key": snapshot.row.id}
    async with runtime.database.transaction(urgent=urgent) as transaction:
        transaction.only_if(
            _HOLD_UNCHANGED, key | {"persona_version": persona_version, "version": version}
        )
        conversation = _open(runtime, transaction, snapshot)
        try:
            result = await step(conversation)
        except Exception:
            # The error may come of a snapshot that is out of date. This runs the check, which then
            # raises in its place.
            await transaction.connection()
            raise
        conversation.save()
    return result


async def _lock(
    runtime: Runtime,
    transaction: Transaction,
    persona_id: str,
    conversation_id: str,
    *,
    create: bool = False,
) -> Snapshot:
    key = {"persona": persona_id, "key": conversation_id}
    while (locked := await transaction.first(_LOCK, key)) is None:
        await require_persona(transaction, persona_id)
        if not create:
            message = f"There is no conversation {conversation_id!r}."
            raise NotFoundError("conversation_not_found", message)
        now = runtime.clocks.story.now()
        blank = Conversation(persona_id, conversation_id, {}, [], None, None, now)
        await transaction.execute(_CREATE, vars(blank))

    persona_version, version, *columns = locked
    snapshot: Snapshot | None = runtime.snapshots.pop((persona_id, conversation_id), None)
    if snapshot and snapshot.versions == (persona_version, version):
        return snapshot
    # The turns need a statement of their own. One that has waited for a lock sees the newest
    # version of the locked row, but of every other row only what was there before it waited.
    open_turns = await transaction.rows(OPEN_TURNS, key)
    return Snapshot(
        versions=(persona_version, version),
        persona=Persona(*columns[: len(personas.c)]),
        row=Conversation(*columns[len(personas.c) :]),
        open_turns=[dict(turn.items()) for turn in open_turns],
        as_of=runtime.clocks.story.now(),
    )


def _open(runtime: Runtime, transaction: Transaction, snapshot: Snapshot) -> HeldConversation:
    transaction.enter_space(snapshot.persona.space_name)
    # The clock is read only now that the last change is done, so that times only go forward.
    space = Space(runtime, transaction, snapshot.persona, runtime.clocks.story.now())
    return HeldConversation(space, snapshot)
