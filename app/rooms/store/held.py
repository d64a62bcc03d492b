"""A room that one step has to itself, with every persona's seat in it."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import bindparam, exists, select

from app.conversations import events
from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import Author
from app.conversations.models import RoomScene, Turn
from app.conversations.plan import MOST_BUBBLES
from app.conversations.store.held import HeldConversation, Snapshot
from app.conversations.store.holding import lock_seats
from app.conversations.store.message import Message
from app.db.transaction import Transaction
from app.events import log as event_log
from app.events.schemas import NO_PERSONA, Audience, Data, EventType, Gone
from app.memory import facts
from app.registry.people import people
from app.registry.rooms import Room, members, rooms, seat_id
from app.registry.spaces import Space
from app.rooms.schemas import USUAL_TALKATIVENESS, RoomMessage
from app.rooms.speaking import MOST_IN_A_ROW, RoomActivity
from app.rooms.store import files, messages
from app.rooms.store.messages import Entry
from app.rooms.store.queries import FIND, no_such_room
from app.runtime import Runtime
from app.text.strings import is_plain_name

_SCREENED_WITHIN = timedelta(seconds=3)
_MOST_UNSCREENED = 1000
_ONE_STEP = timedelta(milliseconds=1)
_NO_PART_OF_A_NAME = re.compile(r"[^\w'’-]+")

_LOCK = FIND.with_for_update(key_share=True)
_UPDATE = rooms.update().where(rooms.c.id == bindparam("room"))
_HAS_A_MINOR = select(
    exists()
    .where(members.c.room_id == bindparam("room"), ~members.c.has_left)
    .where(members.c.person_id == people.c.id, people.c.minor)
)


class Seat(HeldConversation):
    """A persona's conversation in a held room. What she does to a message, it tells the room."""

    def __init__(self, room: "HeldRoom", stored: Snapshot) -> None:
        super().__init__(Space(room.runtime, room.transaction, stored.persona, room.now), stored)
        self.room, self.persona = room, stored.persona

    @property
    def space(self) -> Space:
        """The seats share a transaction, which is in the space that was last asked for."""
        self._space.transaction.enter_space(self._space.persona.space_name)
        return self._space

    @property
    def author(self) -> Author:
        return Author(kind="persona", id=self.persona.id, name=self.persona.display_name)

    def wrote(self, entry: Entry) -> bool:
        return (entry.message.author.kind, entry.message.author.id) == ("persona", self.persona.id)

    def must_wait(self, turn: Turn) -> bool:
        """One speaks at a time. First comes an answer to a crisis, then the rest of a reply."""
        others = [one for seat, one in self.room.open_turns if seat is not self]
        if any(other.is_running for other in others):
            return True
        if turn.progress.is_urgent:
            return False
        waiting = (one for _, one in self.room.open_turns if one.status == "waiting")
        is_half_said = any(one.progress.sent for one in waiting) and not turn.progress.sent
        return is_half_said or any(map(self._goes_first, others))

    def _goes_first(self, turn: Turn) -> bool:
        is_due = turn.wake_at is not None and turn.wake_at <= self.room.now
        return turn.progress.is_urgent and (is_due or turn.progress.is_queued)

    def scene_for(self, turn: Turn) -> RoomScene:
        notes, left = turn.progress.in_room, MOST_IN_A_ROW - self.room.activity.in_a_row
        most = max(left, 1) if notes and notes.is_between_personas else MOST_BUBBLES
        others = [
            as_speaker(one.persona.display_name) for one in self.room.seats if one is not self
        ]
        return RoomScene(self.room.row.title, others, most)

    def screen_later(self, message_id: str) -> None:
        self.room.screen_later(message_id)

    def keep(self, message: Message) -> None:
        facts.append_later(self.space, message)
        self.plan_to_learn()

    def add_message(self, message: Message) -> None:
        """One of her own bubbles."""
        self.keep(message)
        said = RoomMessage(**vars(message.view()) | {"author": self.author})
        entry = Entry(message=said, speaker=as_speaker(said.author.name), notices=message.notices)
        self.room.add(entry)
        self.room.sent.append((self, entry))
        for notice in message.notices:
            self.publish(events.NOTICE, notice)

    def keep_file(self, file_id: str, file: Upload) -> None:
        room = self.room
        files.keep_later(room.transaction, room.id, file_id, file, room.runtime.clocks.wall.now())

    def settle_file(self, file_id: str, message_id: str | None) -> None:
        files.settle_later(self.room.transaction, self.room.id, file_id, message_id)

    def publish(self, type_: EventType[Data], data: Data) -> None:
        """The room tells of a change to a message, once for all the copies."""
        if type_.name == events.DELETED.name and isinstance(data, Gone):
            self.room.deleted_ids.append(data.id)
        elif isinstance(data, events.Reacted):
            self.room.reacted.append((self, data))
        elif type_.name not in (events.EDITED.name, events.FLAGGED.name):
            super().publish(type_, data)


class HeldRoom:
    """Change the row and the seats in place; they are saved when the step ends."""

    def __init__(self, runtime: Runtime, transaction: Transaction, row: Room) -> None:
        self.runtime, self.transaction, self.row = runtime, transaction, row
        self.activity = RoomActivity.model_validate(row.activity)
        self.now = self._after_the_last_message(runtime.clocks.story.now())
        self.seats: list[Seat] = []
        self.has_a_minor = False
        self._stored = replace(row, unscreened_ids=list(row.unscreened_ids))
        # What this step has done in one seat, which `holding.py` carries to the others.
        self.sent: list[tuple[Seat, Entry]] = []
        self.reacted: list[tuple[Seat, events.Reacted]] = []
        self.deleted_ids: list[str] = []

    @classmethod
    async def lock(cls, runtime: Runtime, transaction: Transaction, room_id: str) -> "HeldRoom":
        if (row := await transaction.first(_LOCK, {"room": room_id})) is None:
            raise no_such_room(room_id)
        stored = await lock_seats(runtime, transaction, room_id)
        room = cls(runtime, transaction, Room(*row))
        room.seats = [Seat(room, one) for one in stored]
        await room.look_for_minors()
        return room

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def talkativeness(self) -> float:
        return float(self.row.settings.get("talkativeness", USUAL_TALKATIVENESS))

    @property
    def open_turns(self) -> list[tuple[Seat, Turn]]:
        return [(seat, turn) for seat in self.seats for turn in seat.open_turns]

    def seat_of(self, persona_id: str | None) -> Seat | None:
        return next((seat for seat in self.seats if seat.persona.id == persona_id), None)

    async def look_for_minors(self) -> None:
        self.has_a_minor = await self.transaction.scalar(_HAS_A_MINOR, {"room": self.id})
        self.hand_down_settings()

    def hand_down_settings(self) -> None:
        own = {k: v for k, v in self.row.settings.items() if k not in ("talkativeness", "budget")}
        own |= {"room_id": self.id, "shared_budget": self.row.settings.get("budget")}
        own |= {"user_name": None, "form": "chat", "proactive": {"enabled": False}}
        for seat in self.seats:
            seat.row.settings = own | {"minor": True} if self.has_a_minor else dict(own)

    def publish(self, type_: EventType[Data], data: Data, persona_id: str = NO_PERSONA) -> None:
        owner = Audience(persona_id, seat_id(self.id))
        event_log.add(self.runtime, self.transaction, owner, self.now, type_, data)

    def add(self, entry: Entry) -> None:
        message = entry.message
        messages.add(self.transaction, self.id, entry)
        self.activity.last_message_at = message.sent_at
        if message.person_id:
            self.publish(events.RECEIVED, message)
        else:
            self.publish(events.SENT, message, message.author.id)

    async def entries(self, ids: list[str]) -> list[Entry]:
        return await messages.by_ids(self.transaction, self.id, ids)

    async def rewrite(self, entry: Entry) -> None:
        await messages.rewrite(self.transaction, self.id, entry.id, entry)

    def screen_later(self, message_id: str) -> None:
        """Those of the next few seconds share one call to the model."""
        own = self.runtime.models.serving(seat_id(self.id), self.row.settings.get("model"))
        if own.writers.screen or self.runtime.models.writers.screen:
            self.look_again([message_id], _SCREENED_WITHIN)

    def look_again(self, message_ids: list[str], after: timedelta) -> None:
        row = self.row
        row.unscreened_ids = [*dict.fromkeys(row.unscreened_ids + message_ids)][-_MOST_UNSCREENED:]
        row.screen_at = min(filter(None, [row.screen_at, self.now + after]))

    def save(self) -> None:
        for seat in self.seats:
            seat.save()
        self.row.activity = self.activity.model_dump(mode="json", exclude_defaults=True)
        if self.row != self._stored:
            columns: dict[str, Any] = {k: v for k, v in vars(self.row).items() if k != "id"}
            self.transaction.write_later(_UPDATE, columns | {"room": self.id})

    def _after_the_last_message(self, now: datetime) -> datetime:
        """A seat orders messages by their times, so no two may share one."""
        last = self.activity.last_message_at
        return (
            last + timedelta.resolution if last and timedelta() <= last - now < _ONE_STEP else now
        )


def as_speaker(name: str | None) -> str:
    """A name stands outside the user's text in a prompt, so only a plain one will do."""
    plain = " ".join(_NO_PART_OF_A_NAME.sub(" ", name or "").split()[:3])[:36].strip()
    return plain if is_plain_name(plain) else "Someone"
