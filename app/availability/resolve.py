"""The one resolver behind the API, the prompt, deferral and proactive messages. Pure."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from app.availability.schemas import Next, Source, State
from app.schedules.schemas import Mode

_PRECEDENCE: dict[Source, int] = {"default": 0, "schedule": 1, "tool": 2, "manual": 3}
_RESTRICTION: dict[Mode, int] = {"online": 0, "do_not_disturb": 1, "offline": 2}


@dataclass(frozen=True)
class Span:
    """A claim on the half-open stretch from `start` to `end`. Newer spans have a higher `order`."""

    mode: Mode
    source: Source
    start: datetime
    end: datetime | None = None
    reason: str | None = None
    order: int = 0
    is_appointment: bool = False

    def covers(self, instant: datetime) -> bool:
        return self.start <= instant and (self.end is None or instant < self.end)


_DEFAULT = Span("online", "default", datetime.min.replace(tzinfo=UTC))


def state(spans: Sequence[Span], at: datetime) -> State:
    span = max((span for span in spans if span.covers(at)), key=_strength, default=_DEFAULT)
    return State(mode=span.mode, source=span.source, reason=span.reason)


def edges(spans: Sequence[Span], after: datetime) -> set[datetime]:
    """The later instants at which one begins or ends."""
    return {edge for span in spans for edge in (span.start, span.end) if edge and edge > after}


def changes(spans: Sequence[Span], after: datetime) -> Iterator[Next]:
    """Every later change of mode, in order."""
    mode = state(spans, after).mode
    to_come = sorted(spans, key=lambda span: span.start, reverse=True)
    begun: list[tuple[tuple[int, ...], int, Span]] = []  # A heap, with the strongest on top.
    for edge in sorted(edges(spans, after)):
        while to_come and to_come[-1].start <= edge:
            span = to_come.pop()
            heapq.heappush(begun, (tuple(-part for part in _strength(span)), -len(to_come), span))
        while begun and not begun[0][-1].covers(edge):
            heapq.heappop(begun)
        if (span := begun[0][-1] if begun else _DEFAULT).mode != mode:
            mode = span.mode
            yield Next(at=edge, mode=mode, source=span.source)


def _strength(span: Span) -> tuple[int, int, int, int]:
    restriction = _RESTRICTION[span.mode] if span.source == "schedule" else 0
    return _PRECEDENCE[span.source], span.is_appointment, restriction, span.order
