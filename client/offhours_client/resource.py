from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

from offhours_client.errors import OffhoursError
from offhours_client.transport import Transport


def segment(value: str) -> str:
    # These would name another route: erasing the conversation ".." would erase its persona.
    if value in ("", ".", "..") or "/" in value:
        raise OffhoursError(f"{value!r} cannot be an id.")
    return quote(value, safe="")


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Resource:
    """Something at a path of the API."""

    def __init__(self, transport: Transport, path: str) -> None:
        self._transport = transport
        self._path = path

    async def _call(self, method: str, suffix: str = "", body: Any = None, **query: Any) -> Any:
        return await self._transport.call(method, self._path + suffix, body, **query)

    async def _each(self, suffix: str, **query: Any) -> AsyncIterator[Any]:
        """Every item of a list, fetching its pages as they are needed."""
        cursor = None
        while True:
            page = await self._call("GET", suffix, cursor=cursor, **query)
            for item in page["items"]:
                yield item
            if (cursor := page["next_cursor"]) is None:
                return
