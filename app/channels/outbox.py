"""Doing on a network what an event says that she did.

What has been sent is written down at once, and is not sent again. A crash between the two repeats
one request, which has the same key, so a network that knows such keys drops it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from hashlib import blake2b
from itertools import zip_longest

from cachetools import TTLCache

from app.channels.chats import HER_MESSAGES, MESSAGES, Chats, Role
from app.channels.connector import (
    Chat,
    ChatGoneError,
    Connector,
    NetworkError,
    NoPermissionError,
    RefusedError,
)
from app.channels.measuring import measure
from app.channels.places.place import Place
from app.channels.splitting import split
from app.conversations.message_schemas import Attachment
from app.events.schemas import Event
from app.kit.errors import GoneError, NotFoundError, UnavailableError

_NOTICE = "[Notice] "
_NO_PHOTO = _NOTICE + "A photo could not be sent here."
# A bubble that is due at once would otherwise be overtaken by the sign that she is typing it.
_TYPING_SHOWS_AFTER_SECONDS = 0.3


class Outbox:
    """It lasts as long as its connector."""

    def __init__(
        self, chats: Chats, connector: Connector, place_of: Callable[[Chat], Place]
    ) -> None:
        self._place_of = place_of
        self.connector, self._chats, self._can = connector, chats, connector.abilities
        self._typing: dict[str, asyncio.Task[None]] = {}
        self._free_at: TTLCache[str, float] = TTLCache(100_000, 600)

    async def carry_out(self, chat: Chat, event: Event) -> None:
        key, data = self._chats.key_of(chat), event.data
        if event.type == "typing":
            return self._type(chat, datetime.fromisoformat(data["until"]))
        if event.type == "message.sent" or event.type.startswith("turn."):
            self._stop_typing(chat)
        match event.type:
            case "message.sent":
                quoting = data.get("reply_to")
                for attachment in map(Attachment.model_validate, data.get("attachments", ())):
                    await self._show(chat, data["id"], attachment, quoting)
                    quoting = None
                await self._say(chat, data["id"], data["text"], quoting)
            case "notice":
                await self._say(chat, f"notice {event.id}", _NOTICE + data["text"], is_notice=True)
            case "message.edited" if data["role"] == "persona":
                await self._edit(chat, event)
            case "message.deleted":
                for theirs in await self._chats.by_ours(key, data["id"], *HER_MESSAGES):
                    await _unless_refused(self.connector.delete(chat, theirs))
                    await self._chats.unlink(key, theirs)
            case "message.reacted" if data["by"] == "persona":
                await self._react(chat, event)
        return None

    async def tell(self, chat: Chat, text: str, cause: str) -> None:
        """A notice that is in no conversation, and is tried only once."""
        with suppress(NetworkError):
            await self._wait_for_room(chat)
            key = self._key(f"{chat.id} {cause}")
            await self.connector.send(chat, _NOTICE + text, key, None, is_notice=True)

    def close(self) -> None:
        for task in self._typing.values():
            task.cancel()

    async def _say(
        self,
        chat: Chat,
        ours: str,
        text: str,
        quoting: str | None = None,
        *,
        is_notice: bool = False,
        role: Role = "hers",
        edit: int | None = None,
    ) -> None:
        chats, key = self._chats, self._chats.key_of(chat)
        sent, quoted = await chats.by_ours(key, ours, role), await self._quoted(chat, quoting)
        # A part that one edit removes and the next brings back must not pass for a repeat.
        subject = f"{ours} {edit or role}" if edit or role != "hers" else ours
        for place, part in [*enumerate(self._split(text))][len(sent) :]:
            await self._wait_for_room(chat)
            once, reply_to = self._key(f"{subject} {place}"), None if place else quoted
            theirs = await self.connector.send(chat, part, once, reply_to, is_notice=is_notice)
            await _despite_an_outage(partial(chats.link, key, theirs, ours, role))

    async def _show(
        self, chat: Chat, ours: str, attachment: Attachment, quoting: str | None
    ) -> None:
        """If the network refuses it, a voice note goes as its words and a photo as a notice."""
        key, warn = self._chats.key_of(chat), self.connector.host.warn
        if await self._chats.by_ours(key, ours, "her_file"):
            return
        subject, lacks = f"{chat.id} {attachment.kind}", None
        if not await self._chats.by_ours(key, ours, "in_place_of_a_file"):
            try:
                await self._send_file(chat, ours, attachment, quoting)
            except (NotFoundError, GoneError):
                return
            except ChatGoneError:
                raise
            except (RefusedError, NoPermissionError) as error:
                lacks = str(error) if isinstance(error, NoPermissionError) else None
            else:
                await warn(subject, None)
                return
        is_photo = attachment.kind == "image"
        text = _NO_PHOTO if is_photo else attachment.description or ""
        await self._say(chat, ours, text, quoting, is_notice=is_photo, role="in_place_of_a_file")
        # Only now, because where she may not write at all, the file waits as any bubble does.
        if lacks:
            await warn(subject, lacks)

    async def _send_file(
        self, chat: Chat, ours: str, attachment: Attachment, quoting: str | None
    ) -> None:
        stored = await self._place_of(chat).read_file(str(attachment.id))
        file = await asyncio.to_thread(measure, stored, attachment.description or "")
        quoted, key = await self._quoted(chat, quoting), self._chats.key_of(chat)
        await self._wait_for_room(chat)
        theirs = await self.connector.send_file(chat, file, self._key(f"{ours} file"), quoted)
        await _despite_an_outage(partial(self._chats.link, key, theirs, ours, "her_file"))

    async def _quoted(self, chat: Chat, ours: str | None) -> str | None:
        found = await self._chats.by_ours(self._chats.key_of(chat), ours, *MESSAGES) if ours else []
        return found[0] if found else None

    async def _edit(self, chat: Chat, event: Event) -> None:
        """A file's text is a message of its own, since not every network can add a caption."""
        key, ours, text = self._chats.key_of(chat), event.data["id"], event.data["text"]
        if not await self._chats.by_ours(key, ours, *HER_MESSAGES):
            return
        sent = await self._chats.by_ours(key, ours, "hers")
        for theirs, part in zip_longest(sent, self._split(text)):
            if theirs and part:
                await self._wait_for_room(chat)
                once = self._key(f"{event.id} {theirs}")
                await _unless_refused(self.connector.edit(chat, theirs, part, once))
            elif theirs:
                await self._chats.unlink(key, theirs)
                await _unless_refused(self.connector.delete(chat, theirs))
        await self._say(chat, ours, text, edit=event.id)

    async def _react(self, chat: Chat, event: Event) -> None:
        """One that the network refuses is sent as a message, as it may be her whole answer."""
        chats, key, ours, emoji = (
            self._chats,
            self._chats.key_of(chat),
            event.data["id"],
            event.data["emoji"],
        )
        if not (targets := await chats.by_ours(key, ours, *MESSAGES)):
            return
        mark = f"{targets[0]} {event.id} "
        before = await chats.by_ours(key, ours, "her_reaction")
        for old in (one for one in before if not one.startswith(mark)):
            await _unless_refused(self.connector.unreact(chat, targets[0], old.split(" ", 2)[2]))
            await chats.unlink(key, old)
        if emoji is None or any(one.startswith(mark) for one in before):
            return
        try:
            reaction = await self.connector.react(chat, targets[0], emoji, self._key(mark))
        except ChatGoneError:
            raise
        except RefusedError:
            await self._say(chat, f"reaction {event.id}", emoji, ours)
        else:
            await chats.link(key, mark + reaction, ours, "her_reaction")

    def _type(self, chat: Chat, until: datetime) -> None:
        self._stop_typing(chat)
        seconds = (until - self._chats.runtime.clocks.story.now()).total_seconds()
        self._typing[chat.id] = asyncio.create_task(self._keep_typing(chat, seconds))

    def _stop_typing(self, chat: Chat) -> None:
        if task := self._typing.pop(chat.id, None):
            task.cancel()

    async def _keep_typing(self, chat: Chat, seconds: float) -> None:
        await asyncio.sleep(_TYPING_SHOWS_AFTER_SECONDS)
        with suppress(NetworkError, TimeoutError):
            async with asyncio.timeout(seconds - _TYPING_SHOWS_AFTER_SECONDS):
                while seconds > _TYPING_SHOWS_AFTER_SECONDS:
                    await self.connector.show_typing(chat)
                    await asyncio.sleep(self._can.typing_seconds)

    async def _wait_for_room(self, chat: Chat) -> None:
        can = self._can
        in_chat = can.seconds_between_in_a_group if chat.is_group else can.seconds_between_in_a_dm
        for whose, gap in ((chat.id, in_chat), ("", can.seconds_between)):
            if gap:
                at = max(now := time.monotonic(), self._free_at.get(whose, 0))
                self._free_at[whose] = at + gap
                await asyncio.sleep(at - now)

    def _split(self, text: str) -> list[str]:
        return split(text, self._can.longest_text, self.connector.length_of)

    def _key(self, subject: str) -> str:
        return blake2b(f"{self._chats.channel_id} {subject}".encode(), digest_size=12).hexdigest()


async def _unless_refused(request: Awaitable[None]) -> None:
    """Such as for a message that is gone, or too old to change."""
    with suppress(RefusedError):
        await request


async def _despite_an_outage(write: Callable[[], Awaitable[None]]) -> None:
    """To give up would send the message again."""
    while True:
        with suppress(UnavailableError):
            return await write()
        await asyncio.sleep(1)
