from typing import Any

import discord

from app.channels import connector
from app.channels.connector import Abilities, Chat, Connector
from app.channels.networks.discord.faults import NoContentIntentError, explained
from app.channels.networks.discord.session import Session
from app.schedules.schemas import Mode

_LONGEST_STATUS = 128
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
