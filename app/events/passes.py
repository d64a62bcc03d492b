"""Who may open a stream, and for how long."""

from collections.abc import Sequence

from app.events.hub import Hub
from app.events.schemas import ERASURES, Audience, Event
from app.kit.errors import TooManyError
from app.runtime import Runtime
from app.web.tokens import Grant


def check_stream_limits(runtime: Runtime, hub: Hub, audience: Audience) -> None:
    policy = runtime.policy
    if hub.streams.total() >= policy.max_streams:
        message = f"This server has its limit of {policy.max_streams} streams open."
        raise TooManyError("too_many_streams", message)
    if audience.conversation_id and hub.streams[audience] >= policy.max_streams_per_conversation:
        message = f"A conversation may have {policy.max_streams_per_conversation} streams at most."
        raise TooManyError("too_many_streams", message)


class Pass:
    """A token's right to go on listening, until it expires or its conversation is erased.

    The log has the erasure ahead of anything later, so no lost notification can let that through.
    """

    def __init__(self, runtime: Runtime, grant: Grant) -> None:
        self._runtime = runtime
        self._grant = grant
        self._is_checked = False

    @property
    def seconds_left(self) -> float:
        return self._grant.exp - self._runtime.clocks.wall.now().timestamp()

    async def parting_events(self, batch: Sequence[Event]) -> list[Event] | None:
        """None while it holds. Else all that its holder may still hear of this batch."""
        if self.seconds_left <= 0:
            return []
        erasures = [event for event in batch if event.type in ERASURES]
        # An erasure in the log may be that of an earlier conversation with the same id.
        if (erasures or not self._is_checked) and await self._grant.is_revoked(self._runtime):
            return erasures[-1:]
        self._is_checked = True
        return None
