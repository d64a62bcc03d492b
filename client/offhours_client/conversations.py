from collections.abc import AsyncIterator, Sequence
from typing import Unpack, cast

from offhours_client import types
from offhours_client.chats import ChatClient
from offhours_client.resource import given, segment
from offhours_client.transport import FilePath


class ConversationClient(
    ChatClient[types.Message, types.MessagePage, types.Turn, types.TurnResult]
):
    """One user's conversation with a persona. It is made on first use."""

    async def get(self) -> types.Conversation:
        return cast(types.Conversation, await self._call("GET"))

    async def configure(self, **settings: Unpack[types.ConversationSettings]) -> types.Conversation:
        return cast(types.Conversation, await self._call("PUT", "", settings))

    async def link(self, code: str) -> types.Conversation:
        """Give it to the person whose link code this is."""
        return cast(types.Conversation, await self._call("POST", "/link", {"code": code}))

    async def send(
        self,
        text: str | None = None,
        *,
        external_id: str | None = None,
        wait: float | None = None,
        reply_to: str | None = None,
        metadata: types.Json | None = None,
        attachments: Sequence[bytes | types.NewAttachment] = (),
    ) -> types.MessageResult:
        """Every message gets an `external_id`, so that a lost answer can be asked for again.

        An attachment may be the bytes of a photo or a recording, which are uploaded first.
        """
        body = given(text=text, external_id=external_id, reply_to=reply_to, metadata=metadata)
        return cast(types.MessageResult, await self._send(body, attachments, wait))

    async def react(self, message_id: str, emoji: str | None) -> None:
        """None takes the user's reaction back."""
        await self._react(message_id, emoji)

    async def typing(self) -> None:
        """Call it every few seconds while the user types, and a reply waits for them."""
        await self._call("POST", "/typing")

    async def mark_read(self, up_to: str) -> int:
        """Gives the number of messages that are still unread."""
        return int((await self._call("POST", "/read", {"up_to": up_to}, repeatable=True))["unread"])

    async def import_history(
        self,
        messages: Sequence[types.PastMessage],
        *,
        learn: bool = False,
        wait: float | None = None,
    ) -> int:
        """Up to 1,000 at a time. Gives the number that were new."""
        body = {"messages": list(messages), "learn": learn}
        return int((await self._call("POST", "/history", body, wait=wait))["imported"])

    async def import_file(
        self,
        export: bytes | FilePath,
        *,
        persona_speaker: str | list[str] | None = None,
        user_speaker: str | list[str] | None = None,
        chat: str | list[str] | None = None,
        timezone: str | None = None,
        date_order: types.DateOrder | None = None,
        learn: bool = False,
        wait: float | None = None,
    ) -> types.Import:
        """Another app's chat export, or its path. Sending it again adds nothing.

        Where it leaves something open, an `ApiError` has the answers in `details["choices"]`.
        """
        who = given(persona_speaker=persona_speaker, user_speaker=user_speaker, chat=chat)
        how = given(timezone=timezone, date_order=date_order, learn=learn, wait=wait)
        begun = await self._transport.upload(f"{self._path}/history/file", export, **who, **how)
        return cast(types.Import, begun)

    async def import_progress(self, import_id: str, *, wait: float | None = None) -> types.Import:
        path = f"/history/imports/{segment(import_id)}"
        return cast(types.Import, await self._call("GET", path, wait=wait))

    async def speak_first(
        self,
        context: str | None = None,
        *,
        at: types.When | None = None,
        external_id: str | None = None,
        wait: float | None = None,
    ) -> types.TurnResult:
        body = given(context=context, at=at, external_id=external_id)
        return cast(types.TurnResult, await self._post_once("/turns", body, wait))

    async def greet(self, *, wait: float | None = None) -> types.TurnResult:
        """Have the persona send its greeting. However often this is called, it is sent once."""
        result = await self._call("POST", "/turns", {"greeting": True}, repeatable=True, wait=wait)
        return cast(types.TurnResult, result)

    def turns(self) -> AsyncIterator[types.ListedTurn]:
        return self._each("/turns")

    async def follow_ups(self) -> list[types.ListedTurn]:
        """The texts that she has promised, soonest first. `cancel` calls one off."""
        found = [t async for t in self._each("/turns", kind="follow_up") if not t["ended_at"]]
        return sorted(found, key=lambda turn: turn["expected_at"] or "")

    async def relationship(self) -> types.Relationship:
        return cast(types.Relationship, await self._call("GET", "/relationship"))

    async def lift_pause(self) -> None:
        """Let her write first again, after the user had asked her not to."""
        await self._call("DELETE", "/pause", repeatable=True)

    async def create_token(
        self, ttl_seconds: int = 3600, scopes: Sequence[types.TokenScope] = ()
    ) -> types.Token:
        """For a browser. It opens this conversation's chat, and whatever its scopes add."""
        body = given(ttl_seconds=ttl_seconds, scopes=list(scopes) or None)
        return cast(types.Token, await self._call("POST", "/tokens", body))
