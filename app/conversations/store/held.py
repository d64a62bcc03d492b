"""A conversation that one step has to itself. Every change to a turn happens through one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import bindparam

from app.availability.outlook import Days, load_days
from app.conversations import events
from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import Notice, Role
from app.conversations.models import Conversation, RoomScene, Turn, TurnKind, conversations, turns
from app.conversations.store import attachments
from app.conversations.store.message import Message
from app.conversations.store.messages import by_ids
from app.conversations.store.queries import THIS
from app.events.log import publish
from app.events.schemas import Data, EventType
from app.insights.models import Activity
from app.insights.noting import activity_in
from app.jobs.catalog import Job
from app.memory import facts
from app.memory.scope import Scope, scope_of
from app.registry.models import Persona
from app.registry.people import Person
from app.registry.settings import Settings, settings_in_force
from app.registry.spaces import Space

MESSAGES_A_LESSON = 30

_UPDATE = conversations.update().where(*THIS)
_INSERT_TURN = turns.insert()
_UPDATE_TURN = turns.update().where(turns.c.id == bindparam("key"))


@dataclass(frozen=True)
class Snapshot:
    """A conversation as it is stored. It holds for as long as both of its versions do."""

    versions: tuple[int, int]
    """The `xmin` of the persona's row, and of the conversation's."""
    persona: Persona
    row: Conversation
    open_turns: list[dict[str, Any]]
    as_of: datetime
    """No event of the change that left it so has a later time."""
    days: Days | None = None
    person: Person | None = None
    settings: tuple[object, Settings] | None = None
    """With what they were worked out from."""


class HeldConversation:
    """Change the row and its turns in place; what differs is saved when the step ends."""

    def __init__(self, space: Space, stored: Snapshot) -> None:
        self._space = space
        self.row = stored.row.copy()
        self.person = stored.person
        self._stored = stored
        self._is_touched = False
        self._turns = [Turn.from_columns(columns) for columns in stored.open_turns]
        self._days = stored.days
        self._settings = stored.settings

    @property
    def space(self) -> Space:
        return self._space

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def now(self) -> datetime:
        return self.space.now

    @property
    def settings(self) -> Settings:
        if self._settings is None or self._settings[0] != (self.row.settings, self.person):
            given = dict(self.row.settings), self.person
            self._settings = given, settings_in_force(self.space.persona, *given)
        return self._settings[1]

    @property
    def persona_name(self) -> str:
        return self.settings.persona_name or self.space.persona.display_name

    @property
    def alone(self) -> Scope:
        return Scope(self.id)

    async def scope(self) -> Scope:
        """With the person's other conversations."""
        return await scope_of(self.space, self.id) if self.row.person_id else self.alone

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

    @property
    def follow_ups(self) -> list[Turn]:
        """Those that have not begun, soonest first."""
        waiting = (t for t in self.open_turns if t.kind == "follow_up" and not t.is_running)
        return sorted((t for t in waiting if not t.message_ids), key=lambda t: t.arrived_at)

    async def days(self) -> Days:
        if self._days is None or not self._days.are_around(self.now):
            with self.space.transaction.peeks.on():
                self._days = await load_days(self.space, self.id)
        return self._days

    def forget_days(self) -> None:
        self._days = None

    async def set_person(self, person_id: str | None) -> None:
        """Written at once, since the rest of this step may read its scope."""
        self.row.person_id = person_id
        self.note_activity()
        key = {"persona": self.row.persona_id, "key": self.id}
        await self.space.transaction.execute(_UPDATE, key | {"person_id": person_id})

    def outdate_snapshots(self) -> None:
        """A new version of its row makes every other process read it again, with its person."""
        self._is_touched = True

    def must_wait(self, turn: Turn) -> bool:
        """Whether someone else has the floor, which only happens in a room."""
        return False

    def scene_for(self, turn: Turn) -> RoomScene | None:
        return None

    def screen_later(self, message_id: str) -> None:
        self.space.enqueue(Job.SCREEN, conversation_id=self.id, message_id=message_id)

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

    def publish(self, type_: EventType[Data], data: Data) -> None:
        publish(self.space, type_, data, self.id)
        if isinstance(data, Notice):
            noted = self.note_activity()
            noted.notices += 1
            noted.crisis_notices += data.kind == "crisis"

    def note_activity(self) -> Activity:
        """What this step adds to the insights, to be changed in place."""
        noted = activity_in(self.space, self.id)
        noted.person_id = self.row.person_id
        noted.had_written = self._stored.row.last_user_at is not None
        return noted

    async def messages(self, ids: Sequence[str]) -> list[Message]:
        return await by_ids(self.space, self.id, ids)

    def add_message(self, message: Message) -> None:
        """It becomes a fact and an event in the same transaction."""
        facts.append_later(self.space, message)
        self.publish(events.RECEIVED if message.role == "user" else events.SENT, message.view())
        for notice in message.notices:
            self.publish(events.NOTICE, notice)
        self.plan_to_learn()

    def keep_file(self, file_id: str, file: Upload) -> None:
        """One of hers, until its bubble is sent."""
        attachments.keep_later(self.space, self.id, file_id, file)

    def settle_file(self, file_id: str, message_id: str | None) -> None:
        """Its bubble has become that message. With None it was withdrawn, and the file goes."""
        attachments.settle_later(self.space, self.id, file_id, message_id)

    async def rewrite(self, old: Message, new: Message) -> None:
        await facts.rewrite(self.space, old, new)
        for notice in new.notices[len(old.notices) :]:
            self.publish(events.NOTICE, notice)
        if new.statement != old.statement:
            self.learn_again([new.id])

    async def react(self, message: Message, by: Role, emoji: str | None) -> Message:
        if emoji == next((one.emoji for one in message.reactions if one.by == by), None):
            return message
        await self.rewrite(message, changed := message.with_reaction(by, emoji, self.now))
        self.publish(events.REACTED, events.Reacted(id=message.id, by=by, emoji=emoji))
        return changed

    def learn_again(self, message_ids: Sequence[str]) -> None:
        self.row.relearn_ids = list(dict.fromkeys([*self.row.relearn_ids, *message_ids]))
        self.plan_to_learn()

    def plan_to_learn(self) -> None:
        # Each message puts learning off, until enough have piled up.
        self.row.unlearned += 1
        is_due = self.row.unlearned >= MESSAGES_A_LESSON or self.row.has_stale_facts
        quiet_for = timedelta() if is_due else self.space.runtime.config.learn_after
        self.row.learn_at = self.now + quiet_for

    def amend(self, ended: Turn) -> None:
        """Store a change to a turn that had ended before this step."""
        self.space.transaction.write_later(_UPDATE_TURN, ended.to_columns() | {"key": ended.id})

    @property
    def turns(self) -> list[Turn]:
        """Those that are open, or were when this step began."""
        return self._turns

    def save(self) -> None:
        transaction, stored = self.space.transaction, self._stored
        before = {columns["id"]: columns for columns in stored.open_turns}
        # Only one turn may run at a time, so one that stops is written before one that starts.
        after = [turn.to_columns() for turn in sorted(self._turns, key=lambda t: t.is_running)]
        changed = [columns for columns in after if columns != before.get(columns["id"])]
        for columns in changed:
            self._save_turn(columns, before.get(columns["id"]))
        # The row is written for a change to a turn too, since its version stands for both.
        if is_written := bool(changed) or self._is_touched or self.row != stored.row:
            key = {"persona": self.row.persona_id, "key": self.id}
            transaction.write_later(_UPDATE, vars(self.row) | key)

        def remember() -> None:
            persona_version, version = stored.versions
            still_open = (columns for columns in after if columns["ended_at"] is None)
            self.space.runtime.snapshots[self.row.persona_id, self.id] = Snapshot(
                versions=(persona_version, transaction.id if is_written else version),
                persona=stored.persona,
                row=self.row.copy(),
                open_turns=sorted(still_open, key=lambda columns: columns["arrived_at"]),
                as_of=self.now,
                days=self._days,
                person=self.person,
                settings=self._settings,
            )

        transaction.after_commit(remember)

    def _save_turn(self, columns: dict[str, Any], before: dict[str, Any] | None) -> None:
        if before is None:
            self.space.transaction.write_later(_INSERT_TURN, columns)
        else:
            self.space.transaction.write_later(_UPDATE_TURN, columns | {"key": columns["id"]})
        # A turn of the backlog whose user has written again needs a new timer, to go ahead.
        if (wake_at := columns["wake_at"]) and (
            before is None or _alarm(before) != _alarm(columns)
        ):
            job = Job.DELIVER_TURN if columns["status"] == "delivering" else Job.PLAN_TURN
            is_live = job is Job.DELIVER_TURN or not columns["progress"].get("is_backlog")
            ids = {"conversation_id": self.id, "turn_id": columns["id"]}
            self.space.set_timer(job, wake_at, is_live=is_live, **ids)


def _alarm(columns: dict[str, Any]) -> tuple[datetime | None, bool]:
    return columns["wake_at"], columns["progress"].get("is_backlog", False)
