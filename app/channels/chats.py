"""Which of a network's chats and messages are which of ours. They go with their conversation."""

from dataclasses import dataclass
from datetime import timedelta
from hashlib import blake2b
from typing import Literal

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Table,
    Text,
    bindparam,
    select,
    text,
)

from app.channels.connector import Chat
from app.channels.models import channels
from app.conversations.models import conversations
from app.db.tables import shared_metadata
from app.kit.fields import check_id
from app.registry.rooms import room_of, seat_id
from app.runtime import Runtime

Role = Literal[
    "theirs", "hers", "her_file", "in_place_of_a_file", "their_reaction", "her_reaction", "command"
]
HER_MESSAGES: tuple[Role, ...] = ("hers", "her_file", "in_place_of_a_file")
MESSAGES: tuple[Role, ...] = ("theirs", *HER_MESSAGES)

_OWNER = ("persona_id", "conversation_id")
_LATELY = timedelta(days=7)

chats = Table(
    "channel_chats",
    shared_metadata,
    Column("persona_id", Text, primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    Column("channel_id", ForeignKey(channels.c.id, ondelete="CASCADE"), nullable=False),
    Column("chat_id", Text, nullable=False),
    Column("user_id", Text),
    Column("is_paused_by_a_block", Boolean, nullable=False),
    ForeignKeyConstraint(_OWNER, list(conversations.primary_key), ondelete="CASCADE"),
    Index("channel_chats_by_chat", "channel_id", "chat_id"),
    Index("channel_chats_by_user", "user_id"),
)

links = Table(
    "channel_messages",
    shared_metadata,
    Column("persona_id", Text, primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    Column("theirs", Text, primary_key=True),
    Column("ours", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("seq", BigInteger, Identity()),
    ForeignKeyConstraint(_OWNER, list(chats.primary_key), ondelete="CASCADE"),
    Index("channel_messages_by_ours", "ours"),
)

_THIS = chats.c.persona_id == bindparam("persona"), chats.c.conversation_id == bindparam("key")
_IN_THIS = links.c.persona_id == bindparam("persona"), links.c.conversation_id == bindparam("key")
_FIND = (
    select(*chats.c["chat_id", "user_id", "is_paused_by_a_block"], conversations.c.person_id)
    .join_from(chats, conversations)
    .where(*_THIS)
)
_ADD = text("""
    INSERT INTO offhours.channel_chats
    SELECT persona_id, id, :channel, :chat, :user, false FROM offhours.conversations
    WHERE persona_id = :persona AND id = :key FOR KEY SHARE
    ON CONFLICT DO NOTHING
""")
_SET_BLOCKED = chats.update().where(*_THIS)
_DROP_OTHERS = chats.delete().where(
    chats.c.channel_id == bindparam("channel"),
    chats.c.chat_id == bindparam("chat"),
    chats.c.conversation_id != bindparam("key"),
)
_LINKS = select(*links.c["theirs", "ours", "role"]).order_by(links.c.seq)
_BY_THEIRS = _LINKS.where(*_IN_THIS, links.c.theirs == bindparam("id"))
_BY_OURS = _LINKS.where(*_IN_THIS, links.c.ours == bindparam("id"))
# Another persona's bot may have sent it, or heard it first.
_IN_ROOM = text(f"""
    SELECT link.ours FROM offhours.conversations AS seat JOIN offhours.channel_messages AS link
        ON link.persona_id = seat.persona_id AND link.conversation_id = seat.id
    WHERE seat.room_id = :room AND link.theirs = :id AND link.role IN {MESSAGES} LIMIT 1
""")
_LINK = text("""
    INSERT INTO offhours.channel_messages (persona_id, conversation_id, theirs, ours, role)
    SELECT persona_id, conversation_id, :theirs, :ours, :role FROM offhours.channel_chats
    WHERE persona_id = :persona AND conversation_id = :key FOR KEY SHARE
    ON CONFLICT DO NOTHING
""")
_UNLINK = links.delete().where(*_IN_THIS, links.c.theirs == bindparam("id"))
_LAST_HEARD = text("""
    SELECT chat.chat_id, chat.conversation_id, (
        SELECT theirs FROM offhours.channel_messages AS link
        WHERE link.persona_id = chat.persona_id AND link.conversation_id = chat.conversation_id
            AND role IN ('theirs', 'command') ORDER BY seq DESC LIMIT 1
    ) FROM offhours.channel_chats AS chat JOIN offhours.conversations AS c
        ON c.persona_id = chat.persona_id AND c.id = chat.conversation_id
    WHERE chat.channel_id = :channel AND greatest(c.last_user_at, c.created_at) > :since
    ORDER BY c.last_user_at DESC NULLS LAST
""")
_PEOPLE_OF_USER = text("""
    SELECT c.person_id FROM offhours.channel_chats AS chat
    JOIN offhours.conversations AS c
        ON c.persona_id = chat.persona_id AND c.id = chat.conversation_id
    JOIN offhours.channels AS channel ON channel.id = chat.channel_id
    WHERE chat.user_id = :user AND channel.kind = :kind AND c.person_id <> :own
    ORDER BY chat.persona_id = :persona DESC, chat.persona_id
""")


@dataclass(frozen=True)
class Known:
    chat: Chat
    user_id: str | None
    """The other side of a DM."""
    is_paused_by_a_block: bool
    person_id: str | None


@dataclass(frozen=True)
class Link:
    theirs: str
    ours: str
    role: Role


def as_id(theirs: str, prefix: str = "") -> str:
    """A network's id as one of ours. One that ours cannot spell is hashed."""
    try:
        return check_id(prefix + theirs.lstrip("!$"))
    except ValueError:
        return prefix + blake2b(theirs.encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class Chats:
    """Those of one channel. A `key` is a DM's conversation, or her seat in a group's room."""

    runtime: Runtime
    channel_id: str
    kind: str
    persona_id: str

    def our_id(self, theirs: str) -> str:
        """For a conversation, a room or a person."""
        return as_id(theirs, f"{self.kind}:")

    def key_of(self, chat: Chat) -> str:
        return seat_id(self.our_id(chat.id)) if chat.is_group else self.our_id(chat.id)

    async def find(self, key: str) -> Known | None:
        found = await self.runtime.database.rows(_FIND, self._in(key))
        return Known(Chat(found[0][0], bool(room_of(key))), *found[0][1:]) if found else None

    async def add(self, chat: Chat, user_id: str | None) -> None:
        """A DM that has become a group is no longer written to."""
        given = {"channel": self.channel_id, "chat": chat.id, "key": self.key_of(chat)}
        async with self.runtime.database.transaction() as transaction:
            await transaction.execute(_DROP_OTHERS, given)
            await transaction.execute(_ADD, {**given, "persona": self.persona_id, "user": user_id})

    async def set_blocked(self, key: str, *, is_paused: bool) -> None:
        given = {**self._in(key), "is_paused_by_a_block": is_paused}
        await self.runtime.database.rows(_SET_BLOCKED, given)

    async def people_of(self, user_id: str) -> list[str]:
        """Those to whom they have linked a DM, this persona's first, and then their own."""
        own = self.our_id(user_id)
        given = {"user": user_id, "kind": self.kind, "own": own, "persona": self.persona_id}
        return [*(row[0] for row in await self.runtime.database.rows(_PEOPLE_OF_USER, given)), own]

    async def by_theirs(self, key: str, id_: str) -> Link | None:
        found = await self.runtime.database.rows(_BY_THEIRS, self._in(key) | {"id": id_})
        return Link(*found[0]) if found else None

    async def by_ours(self, key: str, id_: str, *roles: Role) -> list[str]:
        """A long message has one for each part, in order."""
        found = await self.runtime.database.rows(_BY_OURS, self._in(key) | {"id": id_})
        return [row.theirs for row in found if row.role in roles]

    async def message_for(self, key: str, theirs: str | None) -> str | None:
        if theirs and (room_id := room_of(key)):
            found = await self.runtime.database.rows(_IN_ROOM, {"room": room_id, "id": theirs})
            return found[0][0] if found else None
        link = await self.by_theirs(key, theirs) if theirs else None
        return link.ours if link and link.role in MESSAGES else None

    async def link(self, key: str, theirs: str, ours: str, role: Role) -> None:
        given = self._in(key) | {"theirs": theirs, "ours": ours, "role": role}
        await self.runtime.database.rows(_LINK, given, urgent=True)

    async def unlink(self, key: str, theirs: str) -> None:
        await self.runtime.database.rows(_UNLINK, self._in(key) | {"id": theirs})

    async def last_heard(self) -> list[tuple[Chat, str]]:
        given = {"channel": self.channel_id, "since": self.runtime.clocks.story.now() - _LATELY}
        found = await self.runtime.database.rows(_LAST_HEARD, given)
        return [(Chat(id_, bool(room_of(key))), last) for id_, key, last in found if last]

    def _in(self, key: str) -> dict[str, str]:
        return {"persona": self.persona_id, "key": key}
