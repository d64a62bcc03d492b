"""The two ways to hold a conversation: lock it and read it, or check that it is as it was left."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar, TypeVarTuple

from asyncpg import SerializationError, UniqueViolationError
from sqlalchemy import Table, text
from sqlalchemy.dialects.postgresql import insert

from app.conversations.models import Conversation, conversations, turns
from app.conversations.store.held import HeldConversation, Snapshot
from app.conversations.store.queries import OPEN_TURNS
from app.db.transaction import Transaction
from app.kit.errors import NotFoundError, UnavailableError
from app.registry import people
from app.registry.models import Persona, personas
from app.registry.rooms import seat_id
from app.registry.spaces import Access, Space, open_space, require_persona
from app.runtime import Models, Runtime

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


def _columns(alias: str, table: Table) -> str:
    return ", ".join(f"{alias}.{column.name}" for column in table.c)


_BOTH_ROWS = f"p.xmin, c.xmin, {_columns('p', personas)}, {_columns('c', conversations)}"
_READ = text(f"""
    SELECT {_BOTH_ROWS},
        (SELECT ROW({_columns("h", people.people)}) FROM offhours.people AS h
         WHERE h.id = c.person_id),
        ARRAY(SELECT ROW({_columns("t", turns)}) FROM offhours.turns AS t
              WHERE t.persona_id = p.id AND t.conversation_id = c.id AND t.ended_at IS NULL
              ORDER BY t.arrived_at)
    FROM offhours.personas AS p JOIN offhours.conversations AS c ON c.persona_id = p.id
    WHERE p.id = :persona AND c.id = :key
""")
_LOCK = text(f"""
    SELECT {_BOTH_ROWS}
    FROM (SELECT xmin, * FROM offhours.personas WHERE id = :persona FOR KEY SHARE) AS p
    JOIN offhours.conversations AS c ON c.persona_id = p.id AND c.id = :key
    FOR UPDATE OF c
""")
_LOCK_SEATS = text(f"""
    SELECT {_BOTH_ROWS} FROM (
        SELECT xmin, * FROM offhours.personas
        WHERE id IN (SELECT persona_id FROM offhours.conversations WHERE room_id = :room)
        ORDER BY id FOR KEY SHARE
    ) AS p JOIN offhours.conversations AS c ON c.persona_id = p.id AND c.room_id = :room
    ORDER BY p.id FOR UPDATE OF c
""")
_OPEN_TURNS_OF_SEATS = text(f"""
    SELECT {_columns("t", turns)} FROM offhours.turns AS t
    WHERE persona_id = ANY(:personas) AND conversation_id = :key AND ended_at IS NULL
    ORDER BY arrived_at
""")
# Two changes that each began with their own conversation would wait for each other.
LOCK_WITH_OTHERS = text("""
    SELECT FROM offhours.conversations AS own
    JOIN offhours.conversations AS other USING (persona_id, person_id)
    WHERE own.persona_id = :persona AND own.id = :key ORDER BY other.id FOR UPDATE OF other
""")
_HOLD_UNCHANGED = text("SELECT offhours.hold_unchanged(:persona, :persona_version, :key, :version)")
_CREATE = insert(conversations).on_conflict_do_nothing()


class _RollBackError(Exception):
    pass


@dataclass(frozen=True)
class ConversationRef:
    """Names a conversation, which need not exist yet."""

    runtime: Runtime
    persona_id: str
    id: str

    @property
    def key(self) -> dict[str, str]:
        """The parameters by which a statement finds it."""
        return {"persona": self.persona_id, "key": self.id}

    def space(self, access: Access = "read") -> AbstractAsyncContextManager[Space]:
        """Its persona's space. The conversation itself is not held."""
        return open_space(self.runtime, self.persona_id, access)

    def models(self, chat_model: str | None = None) -> Models:
        return self.runtime.serving(self.persona_id, self.id, chat_model).models

    @asynccontextmanager
    async def lock(
        self, *, create: bool = False, urgent: bool = False, with_others: bool = False
    ) -> AsyncIterator[HeldConversation]:
        """`with_others` is for a change that may reach the same person's other conversations."""
        async with self.runtime.database.transaction(urgent=urgent) as transaction:
            if with_others:
                await require_persona(transaction, self.persona_id)
                await transaction.execute(LOCK_WITH_OTHERS, self.key)
            snapshot = await _lock(self, transaction, create=create)
            conversation = _open(self.runtime, transaction, snapshot)
            yield conversation
            conversation.save()

    @asynccontextmanager
    async def rehearse(self) -> AsyncIterator[HeldConversation]:
        """To read the conversation as a change would leave it. Nothing is stored."""
        with suppress(_RollBackError):
            async with self.lock() as conversation:
                yield conversation
                raise _RollBackError

    async def change(
        self,
        step: Callable[[HeldConversation, *Arguments], Awaitable[Result]],
        *arguments: *Arguments,
        create: bool = False,
        urgent: bool = False,
    ) -> Result:
        """Like `lock`, but in one round trip if this process made the last change, or else two.

        `step` runs on a snapshot, and its commit checks that nothing has changed
        since. If something has, `step` runs again under the lock, so it must do nothing but change
        the conversation.
        """
        try:
            remembered = self.runtime.snapshots.pop((self.persona_id, self.id), None)
            if snapshot := remembered or await _read(self, urgent=urgent):
                with suppress(SerializationError):
                    async with self._unless_outdated(snapshot, urgent=urgent) as conversation:
                        return await step(conversation, *arguments)
            async with self.lock(create=create, urgent=urgent) as conversation:
                return await step(conversation, *arguments)
        except UniqueViolationError as error:
            # After a crash, a Citus worker can commit a message after the lock has gone.
            if self.runtime.database.is_on_citus:
                message = "Try again shortly: an earlier change was still being committed."
                raise UnavailableError("database_unavailable", message) from error
            raise

    @asynccontextmanager
    async def _unless_outdated(
        self, snapshot: Snapshot, *, urgent: bool
    ) -> AsyncIterator[HeldConversation]:
        versions = {"persona_version": snapshot.versions[0], "version": snapshot.versions[1]}
        async with self.runtime.database.transaction(urgent=urgent) as transaction:
            transaction.only_if(_HOLD_UNCHANGED, self.key | versions)
            conversation = _open(self.runtime, transaction, snapshot)
            try:
                yield conversation
            except Exception:
                # An outdated snapshot may be the cause. This runs the check, which then raises.
                await transaction.connection()
                raise
            conversation.save()


@asynccontextmanager
async def lock_within(space: Space, conversation_id: str) -> AsyncIterator[HeldConversation]:
    """As one part of a larger change, in a space that is open for writing."""
    ref = ConversationRef(space.runtime, space.persona.id, conversation_id)
    conversation = HeldConversation(space, await _lock(ref, space.transaction, create=False))
    yield conversation
    conversation.save()


async def lock_seats(runtime: Runtime, transaction: Transaction, room_id: str) -> list[Snapshot]:
    """Every persona's conversation in a room."""
    seats, outdated = [], {}
    for persona_version, version, *columns in await transaction.rows(
        _LOCK_SEATS, {"room": room_id}
    ):
        persona, row = (
            Persona(*columns[: len(personas.c)]),
            Conversation(*columns[len(personas.c) :]),
        )
        seat: Snapshot | None = runtime.snapshots.pop((persona.id, row.id), None)
        if seat is None or seat.versions != (persona_version, version):
            now = runtime.clocks.story.now()
            seat = outdated[persona.id] = Snapshot(
                (persona_version, version), persona, row, [], now
            )
        seats.append(seat)
    if outdated:
        theirs = {"personas": [*outdated], "key": seat_id(room_id)}
        for turn in await transaction.rows(_OPEN_TURNS_OF_SEATS, theirs):
            outdated[turn.persona_id].open_turns.append(dict(turn.items()))
    return seats


async def _read(ref: ConversationRef, *, urgent: bool) -> Snapshot | None:
    """With no lock. On Citus a change can show here before it does in the persona's space."""
    database = ref.runtime.database
    if database.is_on_citus or not (rows := await database.rows(_READ, ref.key, urgent=urgent)):
        return None
    persona_version, version, *columns, person, open_turns = rows[0]
    return Snapshot(
        versions=(persona_version, version),
        persona=Persona(*columns[: len(personas.c)]),
        row=Conversation(*columns[len(personas.c) :]),
        person=people.Person(*person) if person else None,
        open_turns=[dict(zip(turns.c.keys(), turn, strict=True)) for turn in open_turns],
        as_of=ref.runtime.clocks.story.now(),
    )


async def _lock(ref: ConversationRef, transaction: Transaction, *, create: bool) -> Snapshot:
    runtime = ref.runtime
    while (locked := await transaction.first(_LOCK, ref.key)) is None:
        await require_persona(transaction, ref.persona_id)
        if not create:
            raise NotFoundError("conversation_not_found", f"There is no conversation {ref.id!r}.")
        blank = Conversation(ref.persona_id, ref.id, {}, [], None, None, runtime.clocks.story.now())
        await transaction.execute(_CREATE, vars(blank))

    persona_version, version, *columns = locked
    row = Conversation(*columns[len(personas.c) :])
    person = await people.find(transaction, row.person_id)
    snapshot: Snapshot | None = runtime.snapshots.pop((ref.persona_id, ref.id), None)
    if snapshot and snapshot.versions == (persona_version, version):
        return replace(snapshot, person=person)
    # The turns need a statement of their own. One that has waited for a lock sees the newest
    # version of the locked row, but of every other row only what was there before it waited.
    open_turns = await transaction.rows(OPEN_TURNS, ref.key)
    return Snapshot(
        versions=(persona_version, version),
        persona=Persona(*columns[: len(personas.c)]),
        row=row,
        person=person,
        open_turns=[dict(turn.items()) for turn in open_turns],
        as_of=runtime.clocks.story.now(),
    )


def _open(runtime: Runtime, transaction: Transaction, snapshot: Snapshot) -> HeldConversation:
    transaction.enter_space(snapshot.persona.space_name)
    # The clock is read only now that the last change is done, so that times only go forward.
    space = Space(runtime, transaction, snapshot.persona, runtime.clocks.story.now())
    return HeldConversation(space, snapshot)
