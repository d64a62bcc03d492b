"""What comes in from a network. The network is told that it has arrived only once it is stored."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

import structlog
from cachetools import TTLCache

from app.channels import commands, connector
from app.channels.chats import MESSAGES, Chats, as_id
from app.channels.connector import Chat, File, Incoming, NetworkError, RefusedError, Said
from app.channels.places.dm import Dm
from app.channels.places.group import Group
from app.channels.places.place import Place
from app.conversations.message_schemas import AttachmentCreate, MessageCreate
from app.events.hub import Hub
from app.jobs.attempts import OvertakenError
from app.kit import errors
from app.kit.fields import MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from app.text.emoji import is_emoji
from app.text.strings import clean

log = structlog.get_logger()

Tell = Callable[[Chat, str, str], Awaitable[None]]
"""Sends a notice to a chat. The second text is the same for a second try."""
Admits = Callable[[Incoming], Awaitable[bool]]

_MOST_FILES = 10
_DOWNLOAD_TRIES = 4
_ANOTHER_FILE = "(sends a file that won't open)"


class Inbox:
    def __init__(self, chats: Chats, hub: Hub, tell: Tell, admits: Admits) -> None:
        self.account_ids: Collection[str] = ()
        self._chats, self._hub, self._tell, self._admits = chats, hub, tell, admits
        self._in_order: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._lately_refused: TTLCache[str, None] = TTLCache(10_000, 60)

    def place_of(self, chat: Chat) -> Place:
        return (Group if chat.is_group else Dm)(self._chats, self._hub, chat)

    async def take(self, incoming: Incoming) -> None:
        """It waits out the database. Whatever else fails is passed over, or it would block all."""
        incoming = _tidied(incoming)
        async with self._in_order.setdefault(incoming.chat.id, asyncio.Lock()):
            while True:
                try:
                    if await self._admits(incoming):
                        await self._take(self.place_of(incoming.chat), incoming)
                    return None
                except errors.UnavailableError:
                    await asyncio.sleep(1)
                except (errors.GoneError, errors.NotFoundError):
                    return None
                except errors.OffhoursError as error:
                    return await self._explain(incoming, error)
                except (NetworkError, OvertakenError):
                    raise
                except Exception:
                    log.exception("channel.message_failed", id=self._chats.channel_id)
                    return None

    async def wait_for(self, chat: Chat) -> None:
        """She may answer a message before its id on the network has been written down."""
        async with self._in_order.setdefault(chat.id, asyncio.Lock()):
            pass

    async def _take(self, place: Place, incoming: Incoming) -> None:
        chats, key = self._chats, place.key
        user = incoming.user
        if user and isinstance(place, Group) and await place.personas_among([user.id]):
            return  # The room has had that from the persona herself.
        match incoming:
            case Said():
                await self._take_message(place, incoming)
            case connector.Edited() if ours := await chats.message_for(key, incoming.id):
                await place.edit(incoming.user, ours, incoming.text)
            case connector.Reacted() if ours := await chats.message_for(key, incoming.id):
                await self._take_reaction(place, incoming, ours)
            case connector.Deleted() if link := await chats.by_theirs(key, incoming.id):
                if link.role == "their_reaction" and user:
                    await place.react(user, link.ours, None)
                elif link.role in MESSAGES:
                    await place.delete(link.ours)
            case connector.Left():
                await place.leave(user)
            case connector.Unblocked() if await chats.find(key):
                await place.open(incoming.user)

    async def _take_reaction(self, place: Place, reacted: connector.Reacted, ours: str) -> None:
        """A server's own emoji means nothing to her."""
        if reacted.emoji is None or is_emoji(reacted.emoji):
            await place.react(reacted.user, ours, reacted.emoji)
            if reacted.own_id:
                await self._chats.link(place.key, reacted.own_id, ours, "their_reaction")

    async def _take_message(self, place: Place, said: Said) -> None:
        if await self._chats.by_theirs(place.key, said.id):
            return
        if command := commands.read_command(said.text):
            is_for_her = not command.for_bot or f"@{command.for_bot.lower()}" in self.account_ids
            if is_for_her and (notice := await commands.run(place, said.user, command)):
                await self._tell(said.chat, notice, said.id)
            await self._chats.link(place.key, said.id, "", "command")
            return
        if not (said.text.strip() or said.files):
            return
        await place.open(said.user)
        external_id = as_id(said.shared_id or said.id)
        if not (ours := await place.find_repeat(said, external_id)):
            ours = await self._store(place, said, external_id)
        await self._chats.link(place.key, said.id, ours, "theirs")

    async def _store(self, place: Place, said: Said, external_id: str) -> str:
        files = [await _upload(place, file) for file in said.files[:_MOST_FILES]]
        lines = [_ANOTHER_FILE] * (None in files) + [said.text]
        request = MessageCreate(
            text="\n".join(lines).strip()[:MAX_TEXT_LENGTH],
            attachments=[*filter(None, files)],
            external_id=external_id,
            reply_to=await self._chats.message_for(place.key, said.reply_to),
        )
        try:
            return await place.receive(said, request)
        except errors.InvalidError as error:
            if error.code != "message_not_found":
                raise
        return await place.receive(said, request.model_copy(update={"reply_to": None}))

    async def _explain(self, incoming: Incoming, error: errors.OffhoursError) -> None:
        """A message past the rate limit still gets its crisis notice. A flood gets one refusal."""
        if not isinstance(incoming, Said | connector.Edited) or error.code == "external_id_reused":
            return
        chat, is_a_flood = incoming.chat, isinstance(error, errors.TooManyError)
        for notice in error.details["notices"] if is_a_flood and error.details else ():
            await self._tell(chat, notice["text"], f"{incoming.id} crisis")
        is_worth_saying = error.code == "invalid_link_code" or chat.id not in self._lately_refused
        if isinstance(incoming, Said) and is_worth_saying:
            self._lately_refused[chat.id] = None
            await self._tell(chat, error.message, incoming.id)


async def _upload(place: Place, file: File) -> AttachmentCreate | None:
    """If it cannot be had or read, she is told that something came which she cannot open."""
    if file.kind is None:
        return None
    with suppress(RefusedError, errors.UnsupportedError, errors.TooLargeError, errors.TooManyError):
        for attempt in range(_DOWNLOAD_TRIES):
            try:
                kept = await place.upload(await file.download())
                return AttachmentCreate(kind=kept.kind, id=kept.id)
            except NetworkError as error:
                if isinstance(error, RefusedError):
                    raise
                await asyncio.sleep(attempt)
    return AttachmentCreate(kind=file.kind)


def _tidied(incoming: Incoming) -> Incoming:
    """As a request's fields would be."""
    chat = replace(incoming.chat, title=_name(incoming.chat.title) or "")
    user = incoming.user and replace(incoming.user, name=_name(incoming.user.name))
    if isinstance(incoming, Said | connector.Edited):
        incoming = replace(incoming, text=clean(incoming.text)[:MAX_TEXT_LENGTH])
    return replace(incoming, chat=chat, user=user)  # type: ignore[arg-type]


def _name(given: str | None) -> str | None:
    return clean(given or "").strip()[:MAX_NAME_LENGTH] or None
