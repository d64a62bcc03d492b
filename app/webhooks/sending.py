"""One signed request to a receiver."""

import base64
import hmac
import secrets
import socket
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import aiohttp

from app.events.schemas import Event
from app.kit.http import retry_after
from app.webhooks import addresses
from app.webhooks.models import Webhook

MOST_AT_ONCE = 64

_SECRET_PREFIX = "whsec_"
_TIMEOUT = aiohttp.ClientTimeout(total=15)
_LONGEST_ANSWER_READ = 65_536


class Outcome(NamedTuple):
    status: int | None
    error: str | None
    retry_after: float = 0


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Sender:
    """Each webhook has its own connections, so a slow receiver uses up nobody else's."""

    def __init__(self, webhook: Webhook, private_hosts: Collection[str]) -> None:
        self._id, self._url = webhook.id, webhook.url
        is_trusted = addresses.is_trusted(webhook.url, private_hosts)
        connector = aiohttp.TCPConnector(
            limit=MOST_AT_ONCE, socket_factory=None if is_trusted else _public_socket
        )
        self.session = aiohttp.ClientSession(
            connector=connector,
            timeout=_TIMEOUT,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            headers={"Content-Type": "application/json", "User-Agent": "Offhours"},
        )

    async def send(self, event: Event, signing_with: Sequence[str]) -> Outcome:
        body = event.model_dump_json().encode()
        headers = _signed(f"msg_{self._id}_{event.id}", body, signing_with)
        try:
            async with self.session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                # Only a connection that has been read to its end is used again.
                if 0 < (response.content_length or 0) <= _LONGEST_ANSWER_READ:
                    with suppress(aiohttp.ClientError, TimeoutError):
                        await response.read()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Outcome(None, _in_words(error))
        if 200 <= response.status < 300:
            return Outcome(response.status, None)
        asked_for = retry_after(response.headers)
        return Outcome(response.status, f"It answered {response.status}.", asked_for)


def _signed(message_id: str, body: bytes, signing_with: Sequence[str]) -> dict[str, str]:
    timestamp = str(int(time.time()))
    content = f"{message_id}.{timestamp}.".encode() + body
    keys = (base64.b64decode(secret.removeprefix(_SECRET_PREFIX)) for secret in signing_with)
    signatures = (base64.b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def _public_socket(target: aiohttp.AddrInfoType) -> socket.socket:
    """This sees the very address that is about to be connected to."""
    family, kind, protocol, _, address = target
    if not addresses.is_public(str(address[0])):
        raise OSError(addresses.ADVICE)
    return socket.socket(family, kind, protocol)


def _in_words(error: Exception) -> str:
    if addresses.ADVICE in str(getattr(error, "os_error", "")):
        return f"Its address {addresses.ADVICE}"
    if isinstance(error, TimeoutError):
        return f"It did not answer within {_TIMEOUT.total} seconds."
    return f"The connection failed ({type(error).__name__})."
