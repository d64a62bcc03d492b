"""Who is listening to the log, to which events, and for how long they may."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from app.events.filters import Filter, FilterDep
from app.events.hub import Hub
from app.events.schemas import ERASURES, Audience, Event
from app.events.waiting import HubDep
from app.runtime import Runtime
from app.web.access.keys import Key, key_of
from app.web.access.tokens import Grant, grant_of
from app.web.dependencies import RuntimeDep

# There may be thousands of tokens' streams, and one that hears nothing can do no harm.
_IDLE_SECONDS = {Key: 4, Grant: 60}


class Permit:
    """A token's or a stored key's right to go on listening.

    An erasure is in the log, so a listener always meets it before any later event. A key's
    revocation is not, so the database is asked about the key before each batch is sent.
    """

    def __init__(self, runtime: Runtime, holder: Grant | Key) -> None:
        self._runtime = runtime
        self._holder = holder
        self._depends_on_key = isinstance(holder, Key) or holder.key_id is not None
        self._checked_at: float | None = None

    @property
    def seconds_left(self) -> float:
        if isinstance(self._holder, Key):
            return math.inf
        return self._holder.exp - self._runtime.clocks.wall.now().timestamp()

    async def final_events(self, batch: Sequence[Event]) -> list[Event] | None:
        """None while the permit is valid. Once it has ended, the last events that may be sent."""
        if self.seconds_left <= 0:
            return []
        # An erasure in the log may be that of an earlier conversation with the same id.
        erasures = [event for event in batch if event.type in ERASURES]
        if erasures or self._is_in_doubt(has_news=bool(batch)):
            if await self._holder.is_revoked(self._runtime):
                return erasures[-1:] if isinstance(self._holder, Grant) else []
            self._checked_at = time.monotonic()
        return None

    def _is_in_doubt(self, *, has_news: bool) -> bool:
        if self._checked_at is None:
            return True
        patience = _IDLE_SECONDS[type(self._holder)]
        return self._depends_on_key and (has_news or time.monotonic() - self._checked_at > patience)


@dataclass
class Listener:
    """The caller of a stream or a poll. It hears everyone, unless its audience is narrowed."""

    runtime: Runtime
    hub: Hub
    wanted: Filter
    permit: Permit | None
    audience: Audience
    counted_as: Audience | None = None
    """Whose limit on streams it falls under, if not its audience's."""


async def _listener(
    runtime: RuntimeDep, hub: HubDep, request: Request, wanted: FilterDep
) -> Listener:
    holder = grant_of(request) or key_of(request)
    return Listener(runtime, hub, wanted, Permit(runtime, holder) if holder else None, Audience())


ListenerDep = Annotated[Listener, Depends(_listener)]
