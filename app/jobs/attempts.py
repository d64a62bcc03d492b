"""Trying work that needs a model: claim it, count the attempt, and back off."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from random import Random
from typing import Protocol

import structlog

from app.adapters.ports import ModelError
from app.kit.errors import UnavailableError

log = structlog.get_logger()

_SPARE_ATTEMPTS_FOR_CRASHES = 3
_SECONDS_TO_BLAME_THE_DATABASE = 900
_PAUSE_IN_AN_OUTAGE = (timedelta(seconds=5), timedelta(minutes=5))


class OvertakenError(Exception):
    """While the model worked, the work was changed, called off, or taken over by another worker."""


class Claim(Protocol):
    """The right to one attempt. Each of its writes raises OvertakenError once that is lost."""

    @property
    def attempts(self) -> int:
        """The number of attempts, including this one, so that one which crashes is counted too."""

    async def put_off(self, error: ModelError, delay: timedelta) -> None: ...

    async def give_up(self, error: ModelError) -> None: ...


@dataclass
class Retries:
    most_attempts: int
    first_delay_seconds: float
    random: Random
    database_uptime: Callable[[], Awaitable[float]] | None = None
    """In seconds. None for a database that a crash of this server would restart too."""
    _database_lost_at: float = -math.inf

    async def attempt(
        self, claim: Claim, work: Callable[[], Awaitable[None]], what: str, **ids: str
    ) -> None:
        """`what` and `ids` name the work in the log."""
        try:
            await self._attempt(claim, work, what, ids)
        except OvertakenError:
            return
        except UnavailableError:
            self._database_lost_at = time.monotonic()
            raise

    async def _attempt(
        self, claim: Claim, work: Callable[[], Awaitable[None]], what: str, ids: dict[str, str]
    ) -> None:
        has_no_spares = claim.attempts > self.most_attempts + _SPARE_ATTEMPTS_FOR_CRASHES
        if has_no_spares and not await self._was_database_away():
            log.error(f"{what}.never_finished", attempts=claim.attempts, **ids)
            reason = "The server stopped during every attempt."
            return await claim.give_up(ModelError(reason, retryable=False))
        try:
            return await work()
        except ModelError as error:
            log.warning(f"{what}.model_failed", cause=str(error), **ids)
            if self.are_spent(claim.attempts, error):
                return await claim.give_up(error)
            return await claim.put_off(error, self.back_off(claim.attempts, error.retry_after))

    async def _was_database_away(self) -> bool:
        """That also leaves attempts unfinished, and is not the work's fault.

        A process that has started since did not see it go, so it asks the database too.
        """
        seconds = time.monotonic() - self._database_lost_at
        if self.database_uptime:
            seconds = min(seconds, await self.database_uptime())
        return seconds < _SECONDS_TO_BLAME_THE_DATABASE

    def are_spent(self, attempts: int, error: ModelError) -> bool:
        return not error.retryable or attempts >= self.most_attempts

    def pause_in_outage(self, error: ModelError, lasted: timedelta) -> timedelta:
        """For work that outlasts its attempts. It grows with the outage."""
        shortest, longest = _PAUSE_IN_AN_OUTAGE
        asked_for = timedelta(seconds=error.retry_after)
        return self._with_jitter(min(max(shortest, lasted / 4, asked_for), longest))

    def back_off(self, attempts: int, asked_for: float, longest: float = 120) -> timedelta:
        """It doubles with each attempt. `asked_for` and `longest` are seconds, before jitter."""
        seconds = max(self.first_delay_seconds * 2 ** min(attempts - 1, 20), asked_for)
        return self._with_jitter(timedelta(seconds=min(seconds, longest)))

    def _with_jitter(self, delay: timedelta) -> timedelta:
        """Calls that failed together must not come back together."""
        return delay * self.random.uniform(1, 1.5)
