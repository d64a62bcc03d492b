from collections.abc import AsyncIterator
from typing import cast

from offhours_client import types
from offhours_client.resource import Resource, segment


class AlbumClient(Resource):
    """The photos that a persona can send. She picks one by its description."""

    async def add(self, picture: bytes, description: str) -> types.AlbumPicture:
        """The same file again only changes its description."""
        added = await self._call("POST", "", picture, repeatable=True, description=description)
        return cast(types.AlbumPicture, added)

    def pictures(self) -> AsyncIterator[types.AlbumPicture]:
        return self._each("")

    async def download(self, picture_id: str) -> bytes:
        return (await self._transport.send("GET", f"{self._path}/{segment(picture_id)}")).content

    async def remove(self, picture_id: str) -> None:
        await self._call("DELETE", f"/{segment(picture_id)}")
