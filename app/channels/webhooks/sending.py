"""One signed request to a receiver."""

import asyncio
import base64
import hmac
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

import aiohttp

from app.channels.courier import addresses
from app.channels.courier.delivering import MOST_AT_ONCE, Destination, Outcome
from app.channels.courier.leases import Lease
from app.channels.webhooks.models import PRIVATE_HOSTS, WEBHOOKS
from app.events.filters import Filter
from app.events.hub import Hub
from app.events.schemas import Event
from app.kit.http import retry_after
from app.runtime import Runtime

_GONE = 410
_SECRET_PREFIX = "whsec_"
_TIMEOUT = aiohttp.ClientTimeout(total=15)
_LONGEST_ANSWER_READ = 65_536


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook(Destination):
    """Each has its own connections, so a slow receiver uses up nobody else's."""

    ledger = WEBHOOKS
    longest_pause_seconds = 600  # With jitter, 15 minutes.

    def __init__(self, runtime: Runtime, hub: Hub, lease: Lease) -> None:
        super().__init__(runtime, hub, lease)
        row, private_hosts = lease.row, runtime.config.webhook_private_hosts
        self._wanted = Filter(tuple(row.types or ()) or None, row.persona_id and (row.persona_id,))
        connector = addresses.connect_to(row.url, private_hosts, MOST_AT_ONCE)
        self.session = aiohttp.ClientSession(
            connector=connector,
            timeout=_TIMEOUT,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            headers={"Content-Type": "application/json", "User-Agent": "Offhours"},
        )

    async def keep_open(self) -> None:
        async with self.session:
            await asyncio.Event().wait()

    def wants(self, event: Event) -> bool:
        return self._wanted.may_pass(event)

    async def send(self, event: Event) -> Outcome:
        outcome = await self._post(event)
        self.runtime.metrics.webhook_attempts.labels(
            "failed" if outcome.error else "delivered"
        ).inc()
        is_gone = outcome.status == _GONE
        return outcome._replace(ends_all="Its receiver answered 410 Gone.") if is_gone else outcome

    async def _post(self, event: Event) -> Outcome:
        row, body = self.lease.row, event.model_dump_json().encode()
        old_still_signs = row.old_secret and self.runtime.clocks.wall.now() < row.old_secret_until
        signing_with = [row.secret, row.old_secret] if old_still_signs else [row.secret]
        headers = _signed(f"msg_{row.id}_{event.id}", body, signing_with)
        try:
            async with self.session.post(
                row.url, data=body, headers=headers, allow_redirects=False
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


def _in_words(error: Exception) -> str:
    if addresses.was_private(error):
        return f"Its address {addresses.advice(PRIVATE_HOSTS)}"
    if isinstance(error, TimeoutError):
        return f"It did not answer within {_TIMEOUT.total} seconds."
    return f"The connection failed ({type(error).__name__})."
