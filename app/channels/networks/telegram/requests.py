from typing import Any

import aiohttp
from telegram.error import BadRequest
from telegram.request import BaseRequest, RequestData

REQUEST_SECONDS = 30


class Requests(BaseRequest):
    """The library's own would reach any address."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    @property
    def read_timeout(self) -> float:
        return REQUEST_SECONDS

    async def initialize(self) -> None:
        """The connector opens and closes the session."""

    async def shutdown(self) -> None:
        """The connector opens and closes the session."""

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        form = _as_form(request_data) if request_data else None
        async with self._session.request(method, url, data=form, allow_redirects=False) as response:
            if response.status == 413:
                raise BadRequest("It is too large.")
            return response.status, await response.read()


def _as_form(request: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(request.json_parameters)
    for field, (name, content, media_type) in request.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return form
