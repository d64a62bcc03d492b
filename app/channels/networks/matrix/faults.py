"""A homeserver's errors, as a channel's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import nio

from app.channels import connector

_BAD_TOKEN = "The homeserver does not accept the token. Log in as her again to get a new one."


def checked(response: Any, room_id: str | None = None) -> Any:
    if not isinstance(response, nio.ErrorResponse):
        return response
    status = response.transport_response.status if response.transport_response else 0
    if status == 401:
        raise connector.TokenError(_BAD_TOKEN)
    if status == 429:
        seconds = (response.retry_after_ms or 1000) / 1000
        raise connector.NetworkError("The homeserver asks for a pause.", seconds)
    if status == 403 and room_id:
        reason = f"She may not write in the room {room_id}. Ask its admin to raise her power level."
        raise connector.NoPermissionError(reason)
    if room_id and 400 <= status < 500:
        raise connector.RefusedError("The homeserver has refused it.")
    raise connector.NetworkError(f"The homeserver answered {status}. Is `base_url` its address?")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except ExceptionGroup as group:
        with explained():
            raise group.exceptions[0] from None
    except (
        aiohttp.ClientError,
        OSError,
        RuntimeError,
        nio.ProtocolError,
        nio.EncryptionError,
    ) as error:
        reason = "The homeserver cannot be reached. It is being tried again."
        raise connector.NetworkError(reason) from error
