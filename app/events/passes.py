"""Who may open a stream, and for how long."""

from app.events.hub import Hub
from app.events.schemas import Audience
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
    """A token's right to go on listening, until it expires or its conversation is erased."""

    def __init__(self, runtime: Runtime, hub: Hub, grant: Grant) -> None:
        self._runtime = runtime
        self._hub = hub
        self._grant = grant
        self._checked_edition: object = None

    @property
    def seconds_left(self) -> float:
        return self._grant.exp - self._runtime.clocks.wall.now().timestamp()

    async def still_holds(self) -> bool:
        if (edition := self._hub.edition("erasures")) is not self._checked_edition:
            if await self._grant.is_revoked(self._runtime):
                return False
            self._checked_edition = edition
        return self.seconds_left > 0
