"""The one resolver behind the API, the prompt and deferral. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from app.availability.schemas import Current, Mode, Next, Snapshot, Source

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

    def covers(self, instant: datetime) -> bool:
        return self.start <= instant and (self.end is None or instant < self.end)


_DEFAULT = Span("online", "default", datetime.min.replace(tzinfo=UTC))


def winner(spans: Sequence[Span], at: datetime) -> Span:
    return max((span for span in spans if span.covers(at)), key=_strength, default=_DEFAULT)


def changes(spans: Sequence[Span], after: datetime) -> Iterator[Next]:
    """Every later change of mode, in order."""
    mode = winner(spans, after).mode
    edges = {edge for span in spans for edge in (span.start, span.end) if edge and edge > after}
    for edge in sorted(edges):
        span = winner(spans, edge)
        if span.mode != mode:
            mode = span.mode
            yield Next(at=edge, mode=mode, source=span.source)


def snapshot(spans: Sequence[Span], at: datetime) -> Snapshot:
    span = winner(spans, at)
    upcoming = next(changes(spans, at), None)
    until = upcoming.at if upcoming else None
    current = Current(mode=span.mode, source=span.source, reason=span.reason, until=until)
    return Snapshot(current=current, next=upcoming)


def next_online(spans: Sequence[Span], at: datetime) -> datetime | None:
    if winner(spans, at).mode == "online":
        return at
    return next((change.at for change in changes(spans, at) if change.mode == "online"), None)


def _strength(span: Span) -> tuple[int, int, int]:
    restriction = _RESTRICTION[span.mode] if span.source == "schedule" else 0
    return _PRECEDENCE[span.source], restriction, span.order
