import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from datetime import date
from typing import Literal, Self, Unpack, cast

import httpx

from offhours_client import types
from offhours_client.channels import ChannelClient
from offhours_client.events import follow
from offhours_client.npc.mind import Mind
from offhours_client.people import PersonClient
from offhours_client.personas import PersonaClient
from offhours_client.resource import Resource, given, segment
from offhours_client.rooms import RoomClient
from offhours_client.transport import FilePath, Transport
from offhours_client.webhooks import WebhookClient

DEFAULT_URL = "http://127.0.0.1:8080"


class Offhours(Resource):
    """A server. The URL and the key default to OFFHOURS_URL and OFFHOURS_API_KEY."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        url = url or os.environ.get("OFFHOURS_URL") or DEFAULT_URL
        super().__init__(Transport(url, key or os.environ.get("OFFHOURS_API_KEY"), http), "/v1")
        self.mind = Mind(self._transport, "")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._transport.http.aclose()

    def persona(self, persona_id: str) -> PersonaClient:
        return PersonaClient(self._transport, f"/v1/personas/{segment(persona_id)}")

    def personas(self) -> AsyncIterator[types.Persona]:
        return self._each("/personas")

    def person(self, person_id: str) -> PersonClient:
        return PersonClient(self._transport, f"/v1/people/{segment(person_id)}")

    def people(self, containing: str | None = None) -> AsyncIterator[types.Person]:
        """`containing` is part of an id or a name."""
        return self._each("/people", q=containing)

    def room(self, room_id: str) -> RoomClient:
        return RoomClient(self._transport, f"/v1/rooms/{segment(room_id)}")

    def rooms(
        self, *, persona_id: str | None = None, person_id: str | None = None
    ) -> AsyncIterator[types.RoomSummary]:
        return self._each("/rooms", persona_id=persona_id, person_id=person_id)

    async def create_persona(
        self, display_name: str, *, wait: float | None = None, **fields: Unpack[types.NewPersona]
    ) -> types.Persona:
        body = {"display_name": display_name, **fields}
        return cast(types.Persona, await self._call("POST", "/personas", body, wait=wait))

    async def restore(
        self, archive: bytes | FilePath, persona_id: str | None = None
    ) -> types.Persona:
        """Given a path, it never holds the whole archive in memory."""
        restored = await self._transport.upload("/v1/personas/restore", archive, id=persona_id)
        return cast(types.Persona, restored)

    async def import_card(
        self,
        card: bytes | FilePath,
        *,
        display_name: str | None = None,
        persona_id: str | None = None,
    ) -> types.Persona:
        """A character card's file, or its path: JSON, PNG or CHARX."""
        query = {"display_name": display_name, "id": persona_id}
        imported = await self._transport.upload("/v1/personas/import", card, **query)
        return cast(types.Persona, imported)

    async def create_npc_token(
        self,
        npc_ids: list[str],
        ruleset_id: str | None = None,
        ttl_seconds: int = 3600,
        *,
        rulesets: dict[str, str] | None = None,
        souls: bool = False,
    ) -> types.Token:
        """For a shipped game. It opens only these NPCs, named by id or by a prefix: `bandit_*`."""
        body = given(
            npc_ids=npc_ids,
            ruleset_id=ruleset_id,
            ttl_seconds=ttl_seconds,
            rulesets=rulesets,
            souls=souls or None,
        )
        return cast(types.Token, await self._call("POST", "/npc-tokens", body))

    def availability(self) -> AsyncIterator[types.Json]:
        """Every persona's snapshot."""
        return self._each("/availability")

    def events(
        self,
        after: int | None = None,
        *,
        on_disconnect: Callable[[], None] | None = None,
        only: Sequence[str] = (),
    ) -> AsyncGenerator[types.Event, None]:
        """All conversations' and rooms' events, on one connection that resumes by itself."""
        return follow(self._transport, "/v1/stream", after, on_disconnect, only)

    async def create_webhook(
        self, url: str, *, only: Sequence[str] = (), persona_id: str | None = None
    ) -> types.Webhook:
        """`only` names the types of event that it gets."""
        body = given(url=url, types=list(only) or None, persona_id=persona_id)
        return cast(types.Webhook, await self._call("POST", "/webhooks", body))

    def webhook(self, webhook_id: str) -> WebhookClient:
        return WebhookClient(self._transport, f"/v1/webhooks/{segment(webhook_id)}")

    def webhooks(self) -> AsyncIterator[types.Webhook]:
        return self._each("/webhooks")

    async def create_channel(self, **fields: Unpack[types.NewChannel]) -> types.Channel:
        return cast(types.Channel, await self._call("POST", "/channels", fields))

    def channel(self, channel_id: str) -> ChannelClient:
        return ChannelClient(self._transport, f"/v1/channels/{segment(channel_id)}")

    def channels(self, persona_id: str | None = None) -> AsyncIterator[types.Channel]:
        return self._each("/channels", persona_id=persona_id)

    async def mcp_servers(self) -> list[types.McpServer]:
        """Each is asked for its tools now. A persona's `mcp` names those that she may call."""
        return list((await self._call("GET", "/mcp/servers"))["items"])

    async def create_key(
        self, name: str, scopes: list[types.KeyScope], persona_ids: list[str] | None = None
    ) -> types.Key:
        body = given(name=name, scopes=scopes, persona_ids=persona_ids)
        return cast(types.Key, await self._call("POST", "/keys", body))

    def keys(self) -> AsyncIterator[types.Key]:
        return self._each("/keys")

    async def revoke_key(self, key_id: str) -> None:
        await self._call("DELETE", f"/keys/{segment(key_id)}")

    def usage(
        self,
        first: date | str | None = None,
        last: date | str | None = None,
        *,
        group_by: Literal["day", "persona", "conversation", "person", "model", "purpose"] = "day",
        persona_id: str | None = None,
        conversation_id: str | None = None,
        person_id: str | None = None,
    ) -> AsyncIterator[types.UsageRow]:
        """The days are in UTC, and both are included."""
        span = {"from": first, "to": last}
        whose = {"persona_id": persona_id, "conversation_id": conversation_id}
        return self._each("/usage", **span, group_by=group_by, **whose, person_id=person_id)

    async def insights(
        self,
        first: date | str | None = None,
        last: date | str | None = None,
        *,
        persona_id: str | None = None,
    ) -> list[types.DayOfInsights]:
        """One for each UTC day. By default, the thirty that end today."""
        span = {"from": first, "to": last}
        return [day async for day in self._each("/insights", **span, persona_id=persona_id)]
