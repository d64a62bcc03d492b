from collections.abc import AsyncIterator
from functools import partial
from http import HTTPStatus
from typing import Unpack, cast

from offhours_client import types
from offhours_client.resource import Resource


class PersonClient(Resource):
    """A user, across their conversations. `configure(person_id=…)` gives them one."""

    async def get(self) -> types.Person:
        return cast(types.Person, await self._call("GET"))

    async def update(self, **changes: Unpack[types.PersonChange]) -> types.Person:
        """It adds a person who is not there yet."""
        return cast(types.Person, await self._call("PUT", "", changes))

    def conversations(self) -> AsyncIterator[types.Json]:
        return self._each("/conversations")

    async def create_link_code(self) -> types.LinkCode:
        return cast(types.LinkCode, await self._call("POST", "/link-codes", repeatable=True))

    async def export(self) -> types.Json:
        return cast(types.Json, await self._call("GET", "/export"))

    async def erase(self) -> None:
        """It returns once all is gone, however long that takes."""
        ask = partial(self._transport.send, "DELETE", self._path, repeatable=True, wait=40)
        while (await ask()).status_code == HTTPStatus.ACCEPTED:
            pass
