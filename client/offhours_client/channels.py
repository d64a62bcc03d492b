from typing import Unpack, cast

from offhours_client import types
from offhours_client.resource import Resource


class ChannelClient(Resource):
    """A persona's place on Telegram, Discord or Matrix."""

    async def get(self) -> types.Channel:
        return cast(types.Channel, await self._call("GET"))

    async def update(self, **changes: Unpack[types.ChannelChange]) -> types.Channel:
        """Even with no changes, it connects again."""
        return cast(types.Channel, await self._call("PATCH", "", changes, repeatable=True))

    async def delete(self) -> None:
        await self._call("DELETE")
