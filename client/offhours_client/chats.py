"""What a conversation and a room have in common."""

import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import Any, Generic, Literal, TypeVar, cast

from offhours_client import types
from offhours_client.events import follow
from offhours_client.resource import Resource, given, segment

Message = TypeVar("Message")
Page = TypeVar("Page")
Turn = TypeVar("Turn")
TurnResult = TypeVar("TurnResult")


class ChatClient(Resource, Generic[Message, Page, Turn, TurnResult]):
    async def upload(self, file: bytes) -> types.NewAttachment:
        stored = await self._call("POST", "/attachments", file, repeatable=True)
        return {"id": stored["id"], "kind": stored["kind"]}

    async def download(self, attachment_id: str) -> bytes:
        path = f"{self._path}/attachments/{segment(attachment_id)}"
        return (await self._transport.send("GET", path)).content

    async def message(self, message_id: str) -> Message:
        return cast(Message, await self._call("GET", _message(message_id)))

    async def edit(self, message_id: str, text: str) -> Message:
        edited = await self._call("PATCH", _message(message_id), {"text": text}, repeatable=True)
        return cast(Message, edited)

    async def delete(self, message_id: str) -> None:
        await self._call("DELETE", _message(message_id))

    def messages(self, order: Literal["asc", "desc"] = "asc") -> AsyncIterator[Message]:
        return self._each("/messages", order=order)

    async def latest(self, limit: int = 50) -> Page:
        """The newest messages first, and the event id to follow on from."""
        return cast(Page, await self._call("GET", "/messages", order="desc", limit=limit))

    def events(
        self,
        after: int | None = None,
        *,
        on_disconnect: Callable[[], None] | None = None,
        only: Sequence[str] = (),
    ) -> AsyncGenerator[types.Event, None]:
        """From now, or from after an event's id. It reconnects and resumes by itself."""
        return follow(self._transport, f"{self._path}/stream", after, on_disconnect, only)

    async def regenerate(
        self, turn_id: str, hint: str | None = None, *, wait: float | None = None
    ) -> TurnResult:
        """Replace the latest reply."""
        path = f"/turns/{segment(turn_id)}/regenerate"
        result = await self._call("POST", path, given(hint=hint), repeatable=True, wait=wait)
        return cast(TurnResult, result)

    async def trace(self, turn_id: str) -> types.Json:
        return cast(types.Json, await self._call("GET", f"/turns/{segment(turn_id)}"))

    async def cancel(self, turn_id: str) -> Turn:
        return cast(Turn, await self._call("DELETE", f"/turns/{segment(turn_id)}"))

    async def export(self) -> types.Json:
        return cast(types.Json, await self._call("GET", "/export"))

    async def erase(self) -> None:
        await self._call("DELETE", repeatable=True)

    async def _send(
        self,
        body: types.Json,
        attachments: Sequence[bytes | types.NewAttachment],
        wait: float | None,
    ) -> Any:
        files = [await self.upload(one) if isinstance(one, bytes) else one for one in attachments]
        return await self._post_once("/messages", body | given(attachments=files or None), wait)

    async def _post_once(self, suffix: str, body: types.Json, wait: float | None) -> Any:
        """Under an `external_id`, so that a lost answer can be asked for again."""
        body = body | {"external_id": body.get("external_id") or uuid.uuid4().hex}
        return await self._call("POST", suffix, body, repeatable=True, wait=wait)

    async def _react(self, message_id: str, emoji: str | None, **who: str) -> None:
        path = f"{_message(message_id)}/reaction"
        if emoji:
            await self._call("PUT", path, {"emoji": emoji, **who})
        else:
            await self._call("DELETE", path, repeatable=True, **who)


def _message(message_id: str) -> str:
    return f"/messages/{segment(message_id)}"
