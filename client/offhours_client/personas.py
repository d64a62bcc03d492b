import io
from collections.abc import AsyncIterator
from datetime import date
from typing import Literal, Unpack, cast

from offhours_client import types
from offhours_client.album import AlbumClient
from offhours_client.conversations import ConversationClient
from offhours_client.facts import FactsClient
from offhours_client.resource import Resource, given, segment
from offhours_client.schedules import ScheduleClient
from offhours_client.transport import FilePath, replacing


class PersonaClient(Resource):
    def conversation(self, conversation_id: str) -> ConversationClient:
        path = f"{self._path}/conversations/{segment(conversation_id)}"
        return ConversationClient(self._transport, path)

    def memory(self, conversation_id: str | None = None) -> FactsClient:
        return FactsClient(self._transport, self._path, conversation_id)

    @property
    def schedule(self) -> ScheduleClient:
        return ScheduleClient(self._transport, self._path)

    @property
    def album(self) -> AlbumClient:
        return AlbumClient(self._transport, f"{self._path}/album")

    def conversations(
        self, containing: str | None = None, *, order: Literal["id", "recent"] | None = None
    ) -> AsyncIterator[types.Json]:
        """`containing` is part of a conversation's id, or of its user's id or name."""
        return self._each("/conversations", q=containing, order=order)

    def diary(
        self, first: date | str | None = None, last: date | str | None = None
    ) -> AsyncIterator[types.DiaryEntry]:
        """Oldest first. The days are in the persona's zone, and both are included."""
        return self._each("/diary", **{"from": first and str(first), "to": last and str(last)})

    async def get(self) -> types.Persona:
        return cast(types.Persona, await self._call("GET"))

    async def update(self, **changes: Unpack[types.PersonaChange]) -> types.Persona:
        return cast(types.Persona, await self._call("PATCH", "", changes, repeatable=True))

    async def definition(self) -> types.Json:
        """The persona as authored, with nothing from any conversation."""
        return cast(types.Json, await self._call("GET", "/definition"))

    async def apply(self, definition: types.Json, *, wait: float | None = None) -> types.Persona:
        """Create the persona, or change it to match. Its conversations are left alone."""
        persona = await self._call("PUT", "/definition", definition, repeatable=True, wait=wait)
        return cast(types.Persona, persona)

    async def retry(self, *, wait: float | None = None) -> types.Persona:
        return cast(types.Persona, await self._call("POST", "/retry", wait=wait))

    async def set_image(self, image: bytes) -> types.Persona:
        return cast(types.Persona, await self._call("PUT", "/image", image))

    async def availability(
        self, at: types.When | None = None, conversation_id: str | None = None
    ) -> types.Availability:
        snapshot = await self._call("GET", "/availability", at=at, conversation_id=conversation_id)
        return cast(types.Availability, snapshot)

    async def override(
        self,
        mode: types.Mode,
        reason: str | None = None,
        *,
        start_at: types.When | None = None,
        end_at: types.When | None = None,
    ) -> types.Override:
        body = given(mode=mode, reason=reason, start_at=start_at, end_at=end_at)
        return cast(types.Override, await self._call("POST", "/availability/overrides", body))

    async def remove_override(self, override_id: str) -> None:
        await self._call("DELETE", f"/availability/overrides/{segment(override_id)}")

    async def export(self) -> bytes:
        """An archive for `Offhours.restore`."""
        await self._transport.download(f"{self._path}/export", archive := io.BytesIO())
        return archive.getvalue()

    async def export_to(self, path: FilePath) -> None:
        """Write the archive to a file, without holding it in memory."""
        with replacing(path) as file:
            await self._transport.download(f"{self._path}/export", file)

    async def card(self, file_format: Literal["json", "png"] = "json") -> bytes:
        return (await self._transport.send("GET", f"{self._path}/card", format=file_format)).content

    async def usage(self, conversation_id: str | None = None) -> types.Usage:
        return cast(types.Usage, await self._call("GET", "/usage", conversation_id=conversation_id))

    async def erase(self) -> None:
        await self._call("DELETE")
