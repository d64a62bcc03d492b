from contextlib import suppress
from typing import Any

from sqlalchemy import Text, any_, bindparam, select
from sqlalchemy.dialects.postgresql import ARRAY

from app.channels.connector import Said, User
from app.channels.models import channels
from app.channels.places.place import Place
from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import MessageCreate, UploadedFile
from app.kit.errors import NotFoundError
from app.registry.rooms import members
from app.rooms import answering, changes, configuring, erasure, membership, service
from app.rooms.holding import hold
from app.rooms.schemas import RoomMessageCreate
from app.rooms.store import files, messages, queries

_MOST_MENTIONS = 20
_IDS = bindparam("ids", type_=ARRAY(Text))
_BOTS = select(channels.c.persona_id).where(
    channels.c.kind == bindparam("kind"), channels.c.account_ids.overlap(_IDS)
)
_MEMBERS = select(members.c.person_id).where(
    members.c.room_id == bindparam("room"), members.c.person_id == any_(_IDS), ~members.c.has_left
)


class Group(Place):
    """Several personas' bots in one group share its room. The first to hear a message stores it."""

    _has_just_joined = False

    @property
    def room_id(self) -> str:
        return self.chats.our_id(self.chat.id)

    async def personas_among(self, account_ids: list[str]) -> list[str]:
        given = {"kind": self.chats.kind, "ids": account_ids}
        return [row[0] for row in await self.runtime.database.rows(_BOTS, given)]

    async def open(self, user: User) -> None:
        if not await self.chats.find(self.key):
            title = self.chat.title or f"A {self.chats.kind.title()} group"
            await configuring.add_persona(self.runtime, self.room_id, title, self.chats.persona_id)
            await self.chats.add(self.chat, None)
            self._has_just_joined = True

    async def find_repeat(self, said: Said, external_id: str) -> str | None:
        """If it was stored before she had a seat, she is given it now."""
        person_id = await self._person(said.user)
        async with self.runtime.database.transaction() as transaction:
            first = await messages.by_external_id(transaction, self.room_id, person_id, external_id)
        if first and self._has_just_joined:
            is_mentioned = self.chats.persona_id in await self.personas_among([*said.mentions])
            async with hold(self.runtime, self.room_id) as room:
                named, _ = await answering.find_addressed(room, first)
                seat = room.seat_of(self.chats.persona_id)
                if seat and (is_mentioned or seat in named) and seat.row.last_user_at is None:
                    await answering.give(seat, first, "addressed")
        return first.id if first else None

    async def upload(self, content: bytes) -> UploadedFile:
        return await service.upload(self.runtime, self.room_id, None, content)

    async def read_file(self, file_id: str) -> Upload:
        async with self.runtime.database.transaction() as transaction:
            return await files.read(transaction, self.room_id, file_id)

    async def receive(self, said: Said, request: MessageCreate) -> str:
        fields: dict[str, Any] = dict(request) | {
            "name": said.user.name,
            "mentions": await self._mentions(said),
        }
        message = RoomMessageCreate.model_construct(**fields)
        person_id = await self._person(said.user)
        return (await service.send_message(self.runtime, self.room_id, person_id, message, None)).id

    async def edit(self, user: User, message_id: str, text: str) -> None:
        flags, people = await self.runtime.screen(text), await self.chats.people_of(user.id)
        async with hold(self.runtime, self.room_id) as room:
            entry = await messages.get(room.transaction, room.id, message_id)
            if entry.message.person_id in people:
                await changes.edit(room, entry, text, flags)

    async def delete(self, message_id: str) -> None:
        async with hold(self.runtime, self.room_id) as room:
            await changes.delete(room, await messages.get(room.transaction, room.id, message_id))

    async def react(self, user: User, message_id: str, emoji: str | None) -> None:
        person_id = await self._person(user)
        async with hold(self.runtime, self.room_id) as room:
            entry = await messages.get(room.transaction, room.id, message_id)
            who = await membership.join(room, person_id, user.name, None)
            await changes.react(room, entry, who.author, emoji)

    async def leave(self, user: User | None) -> None:
        """Remove a user, or with None the persona.

        A room's only persona stays, in case she is added back.
        """
        people = await self.chats.people_of(user.id) if user else []
        with suppress(NotFoundError):
            async with hold(self.runtime, self.room_id) as room:
                for person_id in people:
                    await membership.leave(room, person_id)
                seat = room.seat_of(self.chats.persona_id)
                if user is None and seat and len(room.seats) > 1:
                    await erasure.erase_seat(seat)

    async def _person(self, user: User) -> str:
        return (await self.chats.people_of(user.id))[0]

    async def _mentions(self, said: Said) -> list[str]:
        if not (ids := [*said.mentions][:_MOST_MENTIONS]):
            return []
        _, room = await queries.get(self.runtime.database, self.room_id)
        personas = [id_ for id_ in await self.personas_among(ids) if id_ in room.persona_ids]
        given = {"room": self.room_id, "ids": [await self._person(User(id_)) for id_ in ids]}
        return [*personas, *(row[0] for row in await self.runtime.database.rows(_MEMBERS, given))]
