import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import Self, Unpack, cast

import httpx

from offhours_client import types
from offhours_client.events import follow
from offhours_client.npc.mind import Mind
from offhours_client.personas import PersonaClient
from offhours_client.resource import Resource, given, segment
from offhours_client.transport import Transport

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

    async def create_persona(
        self, display_name: str, *, wait: float | None = None, **fields: Unpack[types.NewPersona]
    ) -> types.Persona:
        body = {"display_name": display_name, **fields}
        return cast(types.Persona, await self._call("POST", "/personas", body, wait=wait))

    async def restore(self, archive: bytes, persona_id: str | None = None) -> types.Persona:
        return cast(
            types.Persona, await self._call("POST", "/personas/restore", archive, id=persona_id)
        )

    async def import_card(
        self, card: bytes, *, display_name: str | None = None, persona_id: str | None = None
    ) -> types.Persona:
        """A character card's file: JSON, PNG or CHARX."""
        query = {"display_name": display_name, "id": persona_id}
        return cast(types.Persona, await self._call("POST", "/personas/import", card, **query))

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
        self, after: int | None = None, *, on_disconnect: Callable[[], None] | None = None
    ) -> AsyncGenerator[types.Event, None]:
        """Every conversation's events on one connection, which reconnects and resumes by itself."""
        return follow(self._transport, "/v1/stream", after, on_disconnect)
