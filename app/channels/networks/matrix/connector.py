import asyncio
import json
import time
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import nio
from cachetools import TTLCache

from app.channels import connector
from app.channels.connector import Abilities, Chat, Connector, Photo, User, VoiceNote
from app.channels.networks.matrix import files
from app.channels.networks.matrix.client import Client
from app.channels.networks.matrix.events import Json, read_event
from app.channels.networks.matrix.faults import checked, explained
from app.schedules.schemas import Mode

_POLL_MILLISECONDS, _PAGE = 25_000, 100
_WAITS_FOR_A_KEY_SECONDS = 600
_MOST_PAGES = 50
_PRESENCE = {"online": "online", "do_not_disturb": "unavailable", "offline": "offline"}
_NOTHING = {"not_types": ["*"]}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"timeline": {"limit": _PAGE}, "ephemeral": _NOTHING, "account_data": _NOTHING},
}
_NO_KEY = (
    "A message could not be decrypted. Its sender's app may be set to share keys only with verified"
    " devices, and hers is not one."
)


class Matrix(Connector):
    """A room is a DM while it has two members and no name."""

    # An event may have 65,536 bytes. An edit has its text twice, and encryption adds a third.
    abilities = Abilities(longest_text=20_000, typing_seconds=4, has_presence=True)

    @staticmethod
    def length_of(text: str) -> int:
        return len(json.dumps(text))

    async def listen(self) -> None:
        self._client = client = Client(self.host, self.token)
        self._sending = asyncio.Lock()
        self._presence: str | None = None
        self._uploaded: TTLCache[tuple[str, bool], Json] = TTLCache(1000, 600)
        self._joining: set[str] = set()
        try:
            with explained():
                await client.sign_in()
                await self._sync(is_first=True)
                while True:
                    await self._sync(is_first=False)
        finally:
            await client.client_session.close()

    async def send(
        self, chat: Chat, text: str, key: str, reply_to: str | None, *, is_notice: bool
    ) -> str:
        content = _plain(text, is_notice=is_notice) | _quote(reply_to)
        return await self._send(chat, "m.room.message", content, key)

    async def send_file(
        self, chat: Chat, file: Photo | VoiceNote, key: str, reply_to: str | None
    ) -> str:
        """If its message has to wait, it is not uploaded again for each try."""
        is_encrypted = self._room_of(chat).encrypted
        content = self._uploaded.get((key, is_encrypted)) or await files.upload(
            self._client, file, is_encrypted=is_encrypted
        )
        self._uploaded[key, is_encrypted] = content
        return await self._send(chat, "m.room.message", content | _quote(reply_to), key)

    async def edit(self, chat: Chat, id_: str, text: str, key: str) -> None:
        change = {
            "m.new_content": _plain(text),
            "m.relates_to": {"rel_type": "m.replace", "event_id": id_},
        }
        await self._send(chat, "m.room.message", _plain(f"* {text}") | change, key)

    async def delete(self, chat: Chat, id_: str) -> None:
        with explained():
            checked(await self._client.room_redact(chat.id, id_, tx_id=quote(id_, "")), chat.id)

    async def react(self, chat: Chat, id_: str, emoji: str, key: str) -> str:
        relation = {"rel_type": "m.annotation", "event_id": id_, "key": emoji}
        return await self._send(chat, "m.reaction", {"m.relates_to": relation}, key)

    async def unreact(self, chat: Chat, id_: str, reaction: str) -> None:
        await self.delete(chat, reaction)

    async def show_typing(self, chat: Chat) -> None:
        milliseconds = int(1000 * (self.abilities.typing_seconds + 1))
        with explained():
            checked(await self._client.room_typing(chat.id, timeout=milliseconds), chat.id)

    async def set_presence(self, mode: Mode, doing: str | None) -> None:
        """Each sync sets it as well, so one that starts meanwhile must have the new one."""
        self._presence = _PRESENCE[mode]
        with explained():
            checked(await self._client.set_presence(self._presence, doing or ""), "her presence")

    def _room_of(self, chat: Chat) -> Any:
        """Nothing of a DM goes to a room that a third person has since joined."""
        room = self._client.rooms.get(chat.id)
        if room is None or (room.member_count > 2 and not chat.is_group):
            raise connector.ChatGoneError("She is no longer in the room, or it is no longer a DM.")
        return room

    async def _send(self, chat: Chat, type_: str, content: Json, key: str) -> str:
        client, room = self._client, self._room_of(chat)
        with explained():
            if room.encrypted:
                async with self._sending:
                    await client.keep_keys_fresh()
            sent = await client.room_send(
                chat.id, type_, content, key, ignore_unverified_devices=True
            )
            return str(checked(sent, chat.id).event_id)

    async def _sync(self, *, is_first: bool) -> None:
        """Its place is saved only once all that it brought is stored."""
        client, host = self._client, self.host
        since, wait = host.state.get("since"), 0 if is_first else _POLL_MILLISECONDS
        news = checked(await client.sync(wait, _FILTER, since, is_first, self._presence))
        async with self._sending:
            await client.keep_keys_fresh()
        if is_first:
            await host.connected(client.user_id)
        await self._answer_invitations()
        await self._read_again()
        async with asyncio.TaskGroup() as rooms:
            for room_id, joined in news.rooms.join.items():
                rooms.create_task(self._read_timeline(room_id, joined.timeline, since))
        for room_id in news.rooms.leave:
            if room := client.rooms.pop(room_id, None):
                await host.take(connector.Left(_chat_of(room)))
        host.state["since"] = news.next_batch
        await client.save()
        self._joining -= {*news.rooms.join, *news.rooms.leave}
        if not self._joining:
            await host.caught_up()

    async def _answer_invitations(self) -> None:
        client = self._client
        for room_id, room in list(client.invited_rooms.items()):
            if self.host.is_open_to(room_id, room.inviter or ""):
                with suppress(connector.RefusedError, connector.NoPermissionError):
                    checked(await client.join(room_id), room_id)
                    self._joining.add(room_id)
            client.invited_rooms.pop(room_id, None)

    async def _read_timeline(self, room_id: str, timeline: Any, since: str | None) -> None:
        """With what did not fit in it, and less what came before she was invited."""
        client, events = self._client, list(timeline.events)
        start = timeline.prev_batch if timeline.limited and since else None
        for _ in range(_MOST_PAGES):
            if not start or any(map(self._is_her_invitation, events)):
                break
            page = checked(await client.room_messages(room_id, start, since, limit=_PAGE), room_id)
            events[:0], start = reversed(page.chunk), page.end if page.chunk else None
        invited = [place for place, one in enumerate(events) if self._is_her_invitation(one)]
        for event in events[invited[-1] if invited else 0 :]:
            if event.server_timestamp / 1000 >= self.host.created_at_seconds or since:
                await self._read(room_id, event)

    async def _read(self, room_id: str, event: Any) -> None:
        client, room = self._client, self._client.rooms.get(room_id)
        if room is None or event.sender == client.user_id:
            return
        if isinstance(event, nio.MegolmEvent):
            if not self.host.hears(_chat_of(room), User(event.sender)):
                return  # Its key might come after its sender has been let in.
            try:
                event.room_id = room_id
                event = client.decrypt_event(event)
            except nio.EncryptionError:
                waiting = self.host.state.setdefault("undecrypted", {})
                waiting.setdefault(event.event_id, [room_id, time.time()])
                return
        user = User(
            event.sender,
            room.users[event.sender].display_name if event.sender in room.users else None,
        )
        download = partial(files.download, client)
        if incoming := read_event(_chat_of(room), user, event.source, download):
            await self.host.take(incoming)

    async def _read_again(self) -> None:
        """A message may come before its key."""
        for event_id, (room_id, first_at) in self.host.state.pop("undecrypted", {}).items():
            if time.time() - first_at > _WAITS_FOR_A_KEY_SECONDS:
                await self.host.warn("keys", _NO_KEY)
                continue
            with suppress(connector.RefusedError, connector.NoPermissionError):
                found = checked(await self._client.room_get_event(room_id, event_id), room_id)
                await self._read(room_id, found.event)
            if event_id in (waiting := self.host.state.get("undecrypted", {})):
                waiting[event_id] = [room_id, first_at]

    def _is_her_invitation(self, event: Any) -> bool:
        is_hers = isinstance(event, nio.RoomMemberEvent) and event.state_key == self._client.user_id
        return is_hers and event.membership == "invite"


def _chat_of(room: Any) -> Chat:
    return Chat(room.room_id, room.member_count > 2 or bool(room.name), room.name or "")


def _plain(text: str, *, is_notice: bool = False) -> Json:
    """With empty mentions, no word in it pings anyone."""
    return {"msgtype": "m.notice" if is_notice else "m.text", "body": text, "m.mentions": {}}


def _quote(id_: str | None) -> Json:
    return {"m.relates_to": {"m.in_reply_to": {"event_id": id_}}} if id_ else {}


CONNECTOR = Matrix
