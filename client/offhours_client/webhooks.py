from collections.abc import AsyncIterator
from typing import Unpack, cast

from offhours_client import types
from offhours_client.resource import Resource


class WebhookClient(Resource):
    """To check what it sends, use the `standardwebhooks` package."""

    async def get(self) -> types.Webhook:
        return cast(types.Webhook, await self._call("GET"))

    async def update(self, **changes: Unpack[types.WebhookChange]) -> types.Webhook:
        return cast(types.Webhook, await self._call("PATCH", "", changes, repeatable=True))

    async def rotate(self, grace_seconds: int = 86_400) -> str:
        """Gives the new secret. The old one signs too for that long."""
        return str(
            (await self._call("POST", "/rotate", {"grace_seconds": grace_seconds}))["secret"]
        )

    def deliveries(self, status: str | None = None) -> AsyncIterator[types.Delivery]:
        return self._each("/deliveries", status=status)

    async def replay(self, after: int) -> None:
        """Send every retained event after this one again."""
        await self._call("POST", "/replay", {"after": after}, repeatable=True)

    async def resend(self, event_id: int) -> None:
        await self._call("POST", f"/deliveries/{event_id:d}/replay", repeatable=True)

    async def delete(self) -> None:
        await self._call("DELETE")
