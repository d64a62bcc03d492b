"""Following the log: first what was missed, then what happens."""

import asyncio

from app.events import log
from app.events.hub import Hub, Subscription
from app.events.schemas import Audience, Event

_PAGE = 500


class Follower:
    """It must be subscribed before `is_behind` is read, so that nothing falls between the two."""

    def __init__(
        self, hub: Hub, audience: Audience, subscription: Subscription, cursor: int, is_behind: bool
    ) -> None:
        self.cursor, self._is_behind = cursor, is_behind
        self._database, self._audience, self._subscription = hub.database, audience, subscription

    async def next_batch(self, seconds: float | None) -> list[Event]:
        """The next events, or none if the time runs out.

        The read is shielded, so that a cancellation leaks no connection.
        """
        batch = None if self._is_behind else await self._subscription.take(seconds)
        if batch is None:
            batch = await asyncio.shield(
                log.read(self._database, self._audience, self.cursor, _PAGE)
            )
            self._is_behind = len(batch) == _PAGE
        new = [event for event in batch if event.id > self.cursor]
        self.cursor = new[-1].id if new else self.cursor
        return new
