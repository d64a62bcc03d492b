"""One channel, in the process that holds its lease: it stays connected, listens and sends."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import aiohttp
import structlog
from cryptography.fernet import InvalidToken
from sqlalchemy import bindparam, select

from app.availability.outlook import load_outlook
from app.channels.chats import Chats
from app.channels.connector import (
    Chat,
    ChatGoneError,
    Connector,
    Incoming,
    Left,
    NetworkError,
    NoPermissionError,
    RefusedError,
    TokenError,
    User,
)
from app.channels.courier import addresses
from app.channels.courier.delivering import Destination, Outcome
from app.channels.courier.leases import Lease
from app.channels.guests import EARLIER_LISTS, Guests
from app.channels.inbox import Inbox
from app.channels.models import CHANNELS, PRIVATE_HOSTS, channels, cipher_of
from app.channels.outbox import Outbox
from app.events.filters import is_among
from app.events.hub import Hub
from app.events.schemas import Event
from app.jobs.attempts import OvertakenError
from app.kit.errors import UnavailableError
from app.kit.logs import describe
from app.kit.tasks import running, wait_for_event
from app.registry.spaces import open_space
from app.runtime import Runtime

log = structlog.get_logger()

_IS_HELD = select(channels.c.id).filter_by(id=bindparam("key"), lease=bindparam("held"))
_CARRIED = ("message.sent", "message.edited", "message.deleted", "message.reacted", "notice")
_FLEETING = ("typing", "turn.*")
_WAITS_TO_CONNECT_SECONDS = 10
_STEADY_AFTER_SECONDS = 5
_UNREADABLE = "Its token was stored under another OFFHOURS_CHANNEL_SECRET. Give it the token again."


class Channel(Destination):
    """It is also its connector's `Host`."""

    ledger = CHANNELS
    longest_pause_seconds = 15

    def __init__(self, runtime: Runtime, hub: Hub, lease: Lease) -> None:
        super().__init__(runtime, hub, lease)
        row = lease.row
        self.base_url: str | None = row.base_url
        self.created_at_seconds: float = row.created_at.timestamp()
        self.state: dict[str, Any] = {}
        self.keys: bytes | None = None
        self._guests = Guests.of(row.open_to, row.state)
        self._chats = Chats(runtime, row.id, row.kind, row.persona_id)
        self._inbox = Inbox(self._chats, hub, self._tell, self._admits)
        self._is_connected, self._presence_is_stale = asyncio.Event(), asyncio.Event()
        self._warnings: dict[str, str] = {}

    async def keep_open(self) -> None:
        faults = 0
        while True:
            began_at = time.monotonic()
            if isinstance(error := await self._connect_and_listen(), OvertakenError):
                raise error
            log.warning("channel.disconnected", id=self._chats.channel_id, error=describe(error))
            with suppress(UnavailableError):
                if isinstance(error, TokenError):
                    await self._fail(error)
                await self.lease.change(status="connecting", reason=self._in_words(error))
            faults = 1 if time.monotonic() - began_at > _STEADY_AFTER_SECONDS else faults + 1
            asked_for = error.retry_after if isinstance(error, NetworkError) else 0
            longest = max(self.longest_pause_seconds, asked_for)
            await asyncio.sleep(
                self.runtime.retries.back_off(faults, asked_for, longest).total_seconds()
            )

    def wants(self, event: Event) -> bool:
        if event.persona_id not in (None, self._chats.persona_id):
            return False
        if (owner := event.room_id or event.conversation_id) is None:
            if event.type == "availability.changed":
                self._presence_is_stale.set()
            return False
        is_ours = owner.startswith(f"{self._chats.kind}:")
        return is_ours and is_among(event.type, _CARRIED + _FLEETING)

    async def send(self, event: Event) -> Outcome:
        is_fleeting = is_among(event.type, _FLEETING)
        if not (is_fleeting or await wait_for_event(self._is_connected, _WAITS_TO_CONNECT_SECONDS)):
            return Outcome(error="The channel is not connected.")
        if (is_fleeting and not self._is_connected.is_set()) or not (
            chat := await self._chat_of(event)
        ):
            return Outcome()
        if event.type == "message.reacted" or event.data.get("reply_to"):
            await self._inbox.wait_for(chat)
        try:
            await self._outbox.carry_out(chat, event)
        except TokenError as error:
            await self._fail(error)
        except NetworkError as error:
            if isinstance(error, ChatGoneError):
                await self._inbox.take(Left(chat))
            elif isinstance(error, NoPermissionError):
                await self.warn(chat.id, str(error))
            return Outcome(
                None, self._in_words(error), error.retry_after, isinstance(error, RefusedError)
            )
        if event.type == "message.sent":
            await self.warn(chat.id, None)
        return Outcome()

    def connect_to(self, url: str) -> aiohttp.TCPConnector:
        return addresses.connect_to(url, self.runtime.config.channel_private_hosts)

    def is_open_to(self, *ids: str) -> bool:
        return self._guests.has(*ids)

    def hears(self, chat: Chat, user: User) -> bool:
        return self._guests.has_had_all_along(user.id, chat.id, *chat.within)

    @property
    def is_catching_up(self) -> bool:
        return bool(self._guests.earlier)

    async def caught_up(self) -> None:
        if self.is_catching_up:
            self.state.pop(EARLIER_LISTS, None)
            await self.save()
            self._guests = replace(self._guests, earlier=())
            await self._show_status()

    async def connected(self, *account_ids: str) -> None:
        self._inbox.account_ids = account_ids
        self._is_connected.set()
        await self._show_status(account_ids=account_ids)
        self._presence_is_stale.set()

    async def take(self, incoming: Incoming) -> None:
        await self._inbox.take(incoming)

    async def save(self, *, with_keys: bool = False) -> None:
        keys = (
            {"keys": cipher_of(self.runtime).encrypt(self.keys)} if with_keys and self.keys else {}
        )
        await self.lease.change(state=self.state, **keys)

    async def warn(self, subject: str, reason: str | None) -> None:
        if self._warnings.get(subject) != reason:
            self._warnings.pop(subject, None)
            self._warnings |= {subject: reason} if reason else {}
            await self._show_status()

    async def last_heard(self) -> list[tuple[Chat, str]]:
        return await self._chats.last_heard()

    async def _connect_and_listen(self) -> Exception:
        """Gives the fault that ended it."""
        try:
            connector = await self._new_connector()
            self._outbox = Outbox(self._chats, connector, self._inbox.place_of)
            try:
                async with running(self._keep_presence(connector)):
                    await connector.listen()
            finally:
                self._is_connected.clear()
                self._outbox.close()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return error
        return NetworkError("The network closed the connection.")

    async def _new_connector(self) -> Connector:
        await self.lease.reread()
        row, cipher = self.lease.row, cipher_of(self.runtime)
        try:
            token = cipher.decrypt(row.token).decode()
        except InvalidToken:
            raise TokenError(_UNREADABLE) from None
        self.state, self.keys = row.state, None
        with suppress(InvalidToken):
            self.keys = row["keys"] and cipher.decrypt(row["keys"])
        # In a thread, since a library takes a second to load.
        path = f"app.channels.networks.{row.kind}.connector"
        module = await asyncio.to_thread(import_module, path)
        connector: Connector = module.CONNECTOR(self, token)
        return connector

    async def _keep_presence(self, connector: Connector) -> None:
        while connector.abilities.has_presence:
            await self._presence_is_stale.wait()
            await self._is_connected.wait()
            self._presence_is_stale.clear()
            try:
                async with open_space(self.runtime, self._chats.persona_id, "read") as space:
                    current = (await load_outlook(space)).availability.current
                await connector.set_presence(current.mode, current.reason)
            except (NetworkError, UnavailableError) as error:
                if not isinstance(error, RefusedError | NoPermissionError):
                    await asyncio.sleep(getattr(error, "retry_after", 0) or _STEADY_AFTER_SECONDS)
                    self._presence_is_stale.set()

    async def _chat_of(self, event: Event) -> Chat | None:
        key = str(event.audience.conversation_id)
        if known := await self._chats.find(key):
            is_closed = known.user_id and not self.is_open_to(known.user_id, known.chat.id)
            return None if is_closed else known.chat
        # A Telegram DM has its user's id, so one from before the channel can be written to.
        id_ = key.removeprefix("telegram:")
        if not (id_.isdecimal() and self.is_open_to(id_)):
            return None
        await self._chats.add(chat := Chat(id_, is_group=False), id_)
        return chat

    async def _admits(self, incoming: Incoming) -> bool:
        """A deletion or a leaving stores nothing, so it is taken from anyone.

        A change to the list ends the lease, and what comes after that is the next holder's.
        """
        row, user = self.lease.row, incoming.user
        if not await self.runtime.database.rows(_IS_HELD, {"key": row.id, "held": row.lease}):
            raise OvertakenError
        return user is None or isinstance(incoming, Left) or self.hears(incoming.chat, user)

    async def _tell(self, chat: Chat, text: str, cause: str) -> None:
        await self._outbox.tell(chat, text, cause)

    async def _show_status(self, **more: Any) -> None:
        reason = next(reversed(self._warnings.values()), None)
        status = "connecting" if self.is_catching_up else "limited" if reason else "connected"
        await self.lease.change(status=status, reason=reason, **more)

    async def _fail(self, error: TokenError) -> None:
        await self.lease.change(enabled=False, status="failed", reason=str(error))
        raise OvertakenError

    def _in_words(self, error: Exception) -> str:
        if addresses.was_private(error):
            return f"Its address {addresses.advice(PRIVATE_HOSTS)}"
        return str(error) if isinstance(error, NetworkError) else f"It failed ({describe(error)})."
