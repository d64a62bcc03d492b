from collections.abc import AsyncIterator, Sequence
from typing import Unpack, cast

from offhours_client import types
from offhours_client.chats import ChatClient
from offhours_client.resource import given, segment


class RoomClient(
    ChatClient[types.RoomMessage, types.RoomMessagePage, types.RoomTurn, types.RoomTurnResult]
):
    """A group chat. With a key, `person_id` says who acts. A room token acts as its own person."""

    async def get(self) -> types.Room:
        return cast(types.Room, await self._call("GET"))

    async def update(self, **changes: Unpack[types.RoomChange]) -> types.Room:
        """A `title` and `persona_ids` make a new room. A persona who is taken out forgets it."""
        return cast(types.Room, await self._call("PUT", "", changes))

    def members(self) -> AsyncIterator[types.Member]:
        return self._each("/members")

    async def leave(self, person_id: str) -> None:
        """Their messages stay, and their tokens end."""
        await self._call("DELETE", f"/members/{segment(person_id)}")

    async def send(
        self,
        text: str | None = None,
        *,
        person_id: str | None = None,
        name: str | None = None,
        mentions: Sequence[str] = (),
        external_id: str | None = None,
        wait: float | None = None,
        reply_to: str | None = None,
        metadata: types.Json | None = None,
        attachments: Sequence[bytes | types.NewAttachment] = (),
    ) -> types.RoomMessageResult:
        """A person joins by writing. `mentions` holds ids of the room's personas or people.

        An attachment may be the bytes of a photo or a recording, which are uploaded first.
        """
        body = given(text=text, external_id=external_id, reply_to=reply_to, metadata=metadata)
        body |= given(person_id=person_id, name=name, mentions=list(mentions))
        return cast(types.RoomMessageResult, await self._send(body, attachments, wait))

    async def react(
        self, message_id: str, emoji: str | None, *, person_id: str | None = None
    ) -> None:
        """None takes that person's reaction back."""
        await self._react(message_id, emoji, **given(person_id=person_id))

    async def speak_first(
        self,
        persona_id: str,
        context: str | None = None,
        *,
        at: types.When | None = None,
        external_id: str | None = None,
        wait: float | None = None,
    ) -> types.RoomTurnResult:
        body = given(persona_id=persona_id, context=context, at=at, external_id=external_id)
        return cast(types.RoomTurnResult, await self._post_once("/turns", body, wait))

    def turns(self) -> AsyncIterator[types.RoomTurn]:
        return self._each("/turns")

    async def create_token(
        self, person_id: str, ttl_seconds: int = 3600, *, name: str | None = None
    ) -> types.Token:
        """For a browser. It reads the room, and writes in it as that person, who now joins."""
        body = given(person_id=person_id, name=name, ttl_seconds=ttl_seconds)
        return cast(types.Token, await self._call("POST", "/tokens", body))
