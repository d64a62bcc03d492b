"""A conversation under its row lock. Every change to a turn happens through one of these."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import bindparam, select, text
from sqlalchemy.dialects.postgresql import insert

from app.conversations.models import Conversation, Turn, TurnKind, conversations, turns
from app.events.log import publish
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.registry.models import Persona, personas
from app.registry.settings import Settings, settings_in_force
from app.registry.spaces import ENTER_SPACE, Space, require_persona
from app.runtime import Runtime

_THIS = (conversations.c.persona_id == bindparam("persona"), conversations.c.id == bindparam("key"))
FIND = select(conversations).where(*_THIS)
OPEN_TURNS = (
    select(turns)
    .where(turns.c.persona_id == bindparam("persona"), turns.c.conversation_id == bindparam("key"))
    .where(turns.c.ended_at.is_(None))
    .order_by(turns.c.arrived_at)
)
# Both run before the search path changes, so Postgres can keep their plans. The turns are read
# apart from the lock, since a statement does not see what was written while it waited.
_LOCK = text(f"""
    SELECT {", ".join(f"p.{column.name}" for column in personas.c)},
           {", ".join(f"c.{column.name}" for column in conversations.c)}
    FROM (SELECT * FROM offhours.personas WHERE id = :persona FOR KEY SHARE) AS p
    JOIN offhours.conversations AS c ON c.persona_id = p.id AND c.id = :key
    FOR UPDATE OF c
""")
_READ_TURNS_AND_ENTER = text(f"""
    SELECT {", ".join(column.name for column in turns.c)}, entered.path
    FROM (SELECT {ENTER_SPACE.format(":space")} AS path) AS entered
    LEFT JOIN offhours.turns
        ON persona_id = :persona AND conversation_id = :key AND ended_at IS NULL
    ORDER BY arrived_at
""")
_CREATE = insert(conversations).on_conflict_do_nothing()
_UPDATE = conversations.update().where(*_THIS)
_INSERT_TURN = turns.insert()
_UPDATE_TURN = turns.update().where(turns.c.id == bindparam("key"))


class LockedConversation:
    """Change the row and its turns in place; what differs is saved when the lock ends."""

    def __init__(self, space: Space, row: Conversation, open_turns: list[Turn]) -> None:
        self.space = space
        self.row = row
        self._turns = open_turns
        self._settings: tuple[object, Settings] | None = None
        self._saved_row = dict(vars(row))
        self._saved_turns = {turn.id: turn.to_columns() for turn in open_turns}

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def now(self) -> datetime:
        return self.space.now

    @property
    def settings(self) -> Settings:
        if self._settings is None or self._settings[0] is not self.row.settings:
            own = self.row.settings
            self._settings = own, settings_in_force(self.space.persona, own)
        return self._settings[1]

    @property
    def open_turns(self) -> list[Turn]:
        return [turn for turn in self._turns if turn.ended_at is None]

    @property
    def running(self) -> Turn | None:
        return next((turn for turn in self._turns if turn.is_running), None)

    @property
    def gathering(self) -> Turn | None:
        """The turn that a new message would join. At most one such turn holds messages."""
        candidates = (turn for turn in self._turns if turn.is_gathering)
        return max(candidates, key=lambda turn: bool(turn.message_ids), default=None)

    def open_turn(self, turn_id: str) -> Turn | None:
        return next((turn for turn in self.open_turns if turn.id == turn_id), None)

    def new_turn(self, kind: TurnKind, at: datetime | None = None) -> Turn:
        turn = Turn(
            persona_id=self.row.persona_id,
            conversation_id=self.id,
            kind=kind,
            created_at=self.now,
            arrived_at=at or self.now,
        )
        self._turns.append(turn)
        return turn

    def publish(self, type_: str, data: BaseModel | dict[str, Any]) -> None:
        publish(self.space, type_, data, self.id)

    def save(self) -> None:
        transaction = self.space.transaction
        if vars(self.row) != self._saved_row:
            key = {"persona": self.row.persona_id, "key": self.id}
            transaction.write_at_commit(_UPDATE, vars(self.row) | key)
        for turn in self._turns:
            saved, columns = self._saved_turns.get(turn.id), turn.to_columns()
            if saved is None:
                transaction.write_at_commit(_INSERT_TURN, columns)
            elif saved != columns:
                transaction.write_at_commit(_UPDATE_TURN, columns | {"key": turn.id})
            if turn.wake_at and (saved is None or saved["wake_at"] != turn.wake_at):
                job = Job.DELIVER_TURN if turn.status == "delivering" else Job.PLAN_TURN
                self.space.enqueue(job, turn.wake_at, conversation_id=self.id, turn_id=turn.id)


@asynccontextmanager
async def lock_conversation(
    runtime: Runtime, persona_id: str, conversation_id: str, *, create: bool = False
) -> AsyncIterator[LockedConversation]:
    key = {"persona": persona_id, "key": conversation_id}
    async with runtime.database.transaction() as transaction:
        while (locked := await transaction.first(_LOCK, key)) is None:
            await require_persona(transaction, persona_id)
            if not create:
                message = f"There is no conversation {conversation_id!r}."
                raise NotFoundError("conversation_not_found", message)
            blank = Conversation(
                persona_id, conversation_id, {}, [], None, None, runtime.clock.now()
            )
            await transaction.execute(_CREATE, vars(blank))
        persona, row = Persona(*locked[: len(personas.c)]), Conversation(*locked[len(personas.c) :])
        transaction.note_space(persona.space_name)
        found = await transaction.rows(_READ_TURNS_AND_ENTER, key | {"space": persona.space_name})
        open_turns = [Turn.from_columns(turn) for turn in found if turn["id"]]
        # Read after the wait for the lock, so that times in a conversation only go forward.
        space = Space(runtime, transaction, persona, runtime.clock.now())
        conversation = LockedConversation(space, row, open_turns)
        yield conversation
        conversation.save()
