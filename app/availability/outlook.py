"""Loading what the resolver needs."""

from dataclasses import dataclass
from datetime import datetime

from app.availability import overrides, resolve
from app.availability.schemas import Snapshot
from app.registry.spaces import Space


@dataclass(frozen=True)
class Outlook:
    snapshot: Snapshot
    online_at: datetime | None
    """The first instant online from then on, if there is one."""


async def load_outlook(
    space: Space, conversation_id: str | None = None, at: datetime | None = None
) -> Outlook:
    at = at or space.now
    found = await overrides.ending_after(space, conversation_id, at)
    spans = [overrides.to_span(fact) for fact in found]
    return Outlook(resolve.snapshot(spans, at), resolve.next_online(spans, at))
