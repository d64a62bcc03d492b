import json
from base64 import b64encode
from typing import Any

import discord
from discord.http import Route

from app.channels import connector
from app.channels.connector import Abilities, Chat, Connector, Photo, VoiceNote
from app.channels.networks.discord.faults import NoContentIntentError, explained
from app.channels.networks.discord.session import Session
from app.schedules.schemas import Mode

_LONGEST_STATUS, _LONGEST_DESCRIPTION = 128, 1024
_IS_A_VOICE_MESSAGE = 8192
_STATUS = {"online": discord.Status.online, "do_not_disturb": discord.Status.dnd}


class Discord(Connector):
    abilities = Abilities(longest_text=2000, typing_seconds=8, has_presence=True)

    @staticmethod
    def length_of(text: str) -> int:
        return Connector.length_of(_as_text(text))

    async def listen(self) -> None:
        try:
            await self.host.warn("content", None)
            await self._listen(reads_content=True)
        except NoContentIntentError as error:
            await self.host.warn("content", str(error))
            await self._listen(reads_content=False)

    async def send(
        self, chat: Chat, text: str, key: str, reply_to: str | None, *, is_notice: bool
    ) -> str:
        quote = reply_to and discord.MessageReference(
            message_id=int(reply_to), channel_id=int(chat.id), fail_if_not_exists=False
        )
        more: dict[str, Any] = {"reference": quote} if quote else {}
        with explained(chat):
            return str((await self._channel(chat).send(_as_text(text), nonce=key, **more)).id)

    async def send_file(
        self, chat: Chat, file: Photo | VoiceNote, key: str, reply_to: str | None
    ) -> str:
        """A voice message needs a waveform and a media type, and the library gives neither."""
        attachment: dict[str, Any] = {"id": 0, "filename": file.name}
        message = {"attachments": [attachment], "nonce": key, "enforce_nonce": True}
        message["allowed_mentions"] = {"parse": []}
        if reply_to:
            message["message_reference"] = {"message_id": reply_to, "fail_if_not_exists": False}
        if isinstance(file, Photo):
            attachment["description"] = file.description[:_LONGEST_DESCRIPTION]
        else:
            waveform = b64encode(bytes(round(255 * level) for level in file.waveform)).decode()
            attachment |= {"duration_secs": file.seconds, "waveform": waveform}
            message["flags"] = _IS_A_VOICE_MESSAGE
        part = {"value": file.content, "filename": file.name, "content_type": file.media_type}
        form: list[dict[str, Any]] = [
            {"name": "payload_json", "value": json.dumps(message)},
            {"name": "files[0]", **part},
        ]
        route = Route("POST", "/channels/{channel_id}/messages", channel_id=int(chat.id))
        with explained(chat, "Attach Files" if isinstance(file, Photo) else "Send Voice Messages"):
            return str((await self._client.http.request(route, form=form))["id"])

    async def edit(self, chat: Chat, id_: str, text: str, key: str) -> None:
        with explained(chat):
            await self._message(chat, id_).edit(content=_as_text(text))

    async def delete(self, chat: Chat, id_: str) -> None:
        with explained(chat):
            await self._client.http.delete_message(chat.id, id_)

    async def react(self, chat: Chat, id_: str, emoji: str, key: str) -> str:
        try:
            with explained(chat):
                await self._client.http.add_reaction(chat.id, id_, emoji)
        except connector.NoPermissionError:
            raise connector.RefusedError("She may not react here.") from None
        return emoji

    async def unreact(self, chat: Chat, id_: str, reaction: str) -> None:
        with explained(chat):
            await self._client.http.remove_own_reaction(chat.id, id_, reaction)

    async def show_typing(self, chat: Chat) -> None:
        with explained(chat):
            await self._client.http.send_typing(chat.id)

    async def set_presence(self, mode: Mode, doing: str | None) -> None:
        """Asleep she is idle, since an invisible bot looks broken and shows no status."""
        activity = discord.CustomActivity(doing[:_LONGEST_STATUS]) if doing else None
        with explained():
            await self._client.change_presence(
                status=_STATUS.get(mode, discord.Status.idle), activity=activity
            )

    async def _listen(self, *, reads_content: bool) -> None:
        session = Session(self.host, reads_content=reads_content)
        self._client = session.client
        await session.listen(self.token)

    def _channel(self, chat: Chat) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(int(chat.id))

    def _message(self, chat: Chat, id_: str) -> discord.PartialMessage:
        return self._channel(chat).get_partial_message(int(id_))


def _as_text(text: str) -> str:
    return discord.utils.escape_markdown(text)


CONNECTOR = Discord
