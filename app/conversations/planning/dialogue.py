"""The part of the chat that a prompt shows, with the passing of time marked in it. Pure."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.conversations.store.message import Message
from app.text.dates.wording import say_day, say_duration
from app.text.strings import estimate_tokens, shorten

_LONG_GAP = timedelta(hours=1)
_TOKENS_AROUND_A_MESSAGE = 5


class Line(NamedTuple):
    message: Message
    text: str
    is_hers: bool
    marker: str | None
    """When it was sent, if that is on another day than the line before, or long after it."""
    tokens: int
    results: str = ""
    """What her tools answered just before it."""


def to_lines(
    messages: Sequence[Message],
    zone: ZoneInfo,
    longest: int,
    around_reply: Callable[[str], int],
    results_before: Mapping[str, str],
) -> list[Line]:
    """No marker depends on the present, so a line reads the same in every later prompt."""
    lines: list[Line] = []
    last_day, last_at, was_hers = None, None, False
    for message in messages:
        text, at, is_hers = message.statement, message.occurred_at, message.source == "persona"
        if (tokens := estimate_tokens(text)) > longest:
            text, tokens = shorten(text, longest), longest
        local, marker = at.astimezone(zone), None
        gap = at - (last_at or at)
        if local.date() != last_day or gap >= _LONG_GAP:
            marker = _marker(local, gap)
            tokens += estimate_tokens(marker)
        if is_hers and (marker or not was_hers or message.has_calls):
            tokens += around_reply(message.id)
        tokens += tokens_of_name(message.speaker)
        if results := results_before.get(message.id, ""):
            tokens += estimate_tokens(results)
        tokens += _TOKENS_AROUND_A_MESSAGE
        lines.append(Line(message, text, is_hers, marker, tokens, results))
        last_day, last_at, was_hers = local.date(), at, is_hers
    return lines


def tokens_of_name(speaker: str | None) -> int:
    return estimate_tokens(speaker) + 2 if speaker else 0


def fit(lines: Sequence[Line], zone: ZoneInfo, tokens: int, count: int) -> list[Line]:
    """The newest lines that fit. The first always says when it was sent."""
    start = len(lines)
    while start and len(lines) - start < count and (tokens := tokens - lines[start - 1].tokens) > 0:
        start -= 1
    if start == len(lines):
        return []
    marker = _marker(lines[start].message.occurred_at.astimezone(zone), timedelta())
    return [lines[start]._replace(marker=marker), *lines[start + 1 :]]


def _marker(local: datetime, gap: timedelta) -> str:
    later = f", {say_duration(gap)} later" if gap >= _LONG_GAP else ""
    return f"[{say_day(local)}, {local:%H:%M}{later}]"
