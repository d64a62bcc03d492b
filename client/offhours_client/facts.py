from collections.abc import AsyncIterator, Sequence
from typing import Any, cast
from urllib.parse import quote

from offhours_client import types
from offhours_client.resource import Resource, given, segment
from offhours_client.transport import Transport


class FactsClient(Resource):
    """What a persona knows, as one conversation sees it, or with none, only its own."""

    def __init__(self, transport: Transport, path: str, conversation_id: str | None) -> None:
        super().__init__(transport, path)
        self._scope = given(conversation_id=conversation_id)

    async def recall(self, query: str, limit: int = 10) -> list[types.Recalled]:
        body = {"query": query, "limit": limit, **self._scope}
        return list((await self._call("POST", "/recall", body, repeatable=True))["items"])

    def facts(
        self, *, kind: str | None = None, topic: str | None = None, history: bool = False
    ) -> AsyncIterator[types.Fact]:
        return self._each("/facts", kind=kind, topic=topic, history=history, **self._scope)

    async def add(
        self,
        statement: str,
        topics: Sequence[str | types.Json] = (),
        *,
        supersedes: str | None = None,
        **more: Any,
    ) -> types.Fact:
        body = given(statement=statement, topics=list(topics), supersedes=supersedes, **more)
        return cast(types.Fact, await self._call("POST", "/facts", body | self._scope))

    async def remove(self, fact_id: str, *, erase: bool = False) -> None:
        await self._call("DELETE", f"/facts/{segment(fact_id)}", erase=erase, **self._scope)

    def topics(self) -> AsyncIterator[types.Topic]:
        return self._each("/topics", **self._scope)

    async def topic(self, name: str) -> types.Topic:
        path = f"/topics/{quote(name, safe='')}"  # A name, unlike an id, may hold a slash.
        return cast(types.Topic, await self._call("GET", path, **self._scope))
