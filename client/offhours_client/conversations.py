import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import Literal, Unpack, cast

from offhours_client import types
from offhours_client.events import follow
from offhours_client.resource import Resource, given, segment
from offhours_client.transport import FilePath


class ConversationClient(Resource):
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
        files = [await self.upload(one) if isinstance(one, bytes) else one for one in attachments]
        body = given(text=text, reply_to=reply_to, metadata=metadata, attachments=files or None)
        body["external_id"] = external_id or uuid.uuid4().hex
        result = await self._call("POST", "/messages", body, repeatable=True, wait=wait)
        return cast(types.MessageResult, result)

    async def upload(self, file: bytes) -> types.NewAttachment:
        stored = await self._call("POST", "/attachments", file, repeatable=True)
        return {"id": stored["id"], "kind": stored["kind"]}

    async def download(self, attachment_id: str) -> bytes:
        path = f"{self._path}/attachments/{segment(attachment_id)}"
        return (await self._transport.send("GET", path)).content

    async def message(self, message_id: str) -> types.Message:
        return cast(types.Message, await self._call("GET", _message(message_id)))

    async def edit(self, message_id: str, text: str) -> types.Message:
        edited = await self._call("PATCH", _message(message_id), {"text": text}, repeatable=True)
        return cast(types.Message, edited)

    async def delete(self, message_id: str) -> None:
        await self._call("DELETE", _message(message_id))

    async def react(self, message_id: str, emoji: str | None) -> None:
        """None takes the user's reaction back."""
        method, body = ("PUT", {"emoji": emoji}) if emoji else ("DELETE", None)
        await self._call(method, f"{_message(message_id)}/reaction", body, repeatable=True)

    async def typing(self) -> None:
        """Call it every few seconds while the user types, and a reply waits for them."""
        await self._call("POST", "/typing")

    async def mark_read(self, up_to: str) -> int:
        """Gives the number of messages that are still unread."""
        return int((await self._call("POST", "/read", {"up_to": up_to}, repeatable=True))["unread"])

    async def regenerate(
        self, turn_id: str, hint: str | None = None, *, wait: float | None = None
    ) -> types.TurnResult:
        """Replace the latest reply."""
        path = f"/turns/{segment(turn_id)}/regenerate"
        result = await self._call("POST", path, given(hint=hint), repeatable=True, wait=wait)
        return cast(types.TurnResult, result)

    def events(
        self,
        after: int | None = None,
        *,
        on_disconnect: Callable[[], None] | None = None,
        only: Sequence[str] = (),
    ) -> AsyncGenerator[types.Event, None]:
        """From now, or from after an event's id. It reconnects and resumes by itself."""
        return follow(self._transport, f"{self._path}/stream", after, on_disconnect, only)

    def messages(self, order: Literal["asc", "desc"] = "asc") -> AsyncIterator[types.Message]:
        return self._each("/messages", order=order)

    async def latest(self, limit: int = 50) -> types.MessagePage:
        """The newest messages first, and the event id to follow on from."""
        page = await self._call("GET", "/messages", order="desc", limit=limit)
        return cast(types.MessagePage, page)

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
        body = given(context=context, at=at, external_id=external_id or uuid.uuid4().hex)
        result = await self._call("POST", "/turns", body, repeatable=True, wait=wait)
        return cast(types.TurnResult, result)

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

    async def trace(self, turn_id: str) -> types.Json:
        return cast(types.Json, await self._call("GET", f"/turns/{segment(turn_id)}"))

    async def cancel(self, turn_id: str) -> types.Turn:
        return cast(types.Turn, await self._call("DELETE", f"/turns/{segment(turn_id)}"))

    async def create_token(
        self, ttl_seconds: int = 3600, scopes: Sequence[types.TokenScope] = ()
    ) -> types.Token:
        """For a browser. It opens this conversation's chat, and whatever its scopes add."""
        body = given(ttl_seconds=ttl_seconds, scopes=list(scopes) or None)
        return cast(types.Token, await self._call("POST", "/tokens", body))

    async def export(self) -> types.Json:
        return cast(types.Json, await self._call("GET", "/export"))

    async def erase(self) -> None:
        await self._call("DELETE", repeatable=True)


def _message(message_id: str) -> str:
    return f"/messages/{segment(message_id)}"
