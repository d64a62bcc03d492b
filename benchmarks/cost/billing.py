"""Counting a call's tokens, and those that a provider would have in its cache. Pure."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

# In dollars for a million tokens.
PROMPT_PRICE, ANSWER_PRICE = 3, 15
CACHED_SHARE, WRITTEN_SHARE = 0.1, 1.25
CACHE_LIFETIME = timedelta(minutes=5)
SMALLEST_CACHED, CACHE_BLOCK = 1024, 128

_MARKERS = {"prompt_cache_breakpoint", "cache_control"}
_ROLES = {"system": -1, "user": -2, "assistant": -3}
_START, _END = -4, -5

Tokens = tuple[int, ...]
Encode = Callable[[str], Tokens]


class Prompt(NamedTuple):
    tokens: Tokens
    breakpoints: list[int]
    """How many tokens stand before each place that the request marks for the cache."""


@dataclass(frozen=True)
class Charge:
    kind: str
    prompt: int
    answer: int
    shared: int
    """The tokens at its start that the last call of its kind had too, however long ago."""
    cached: int
    """At a provider that caches every prompt unasked."""
    read: int
    written: int
    """These two are at a provider that caches only up to breakpoints."""

    @property
    def dollars(self) -> float:
        return self._price(self.prompt - self.cached * (1 - CACHED_SHARE))

    @property
    def dollars_with_breakpoints(self) -> float:
        saved = self.read * (1 - CACHED_SHARE) - self.written * (WRITTEN_SHARE - 1)
        return self._price(self.prompt - saved)

    def _price(self, prompt: float) -> float:
        return (prompt * PROMPT_PRICE + self.answer * ANSWER_PRICE) / 1e6


def read_prompt(body: dict[str, Any], encode: Encode) -> Prompt:
    """A schema and tools are part of the prompt, and come first."""
    tokens: Tokens = ()
    for name in ("tools", "response_format"):
        if name in body:
            tokens += encode(json.dumps(body[name], separators=(",", ":")))
    breakpoints = []
    for message in body["messages"]:
        content = message["content"]
        part = content[0] if isinstance(content, list) else {"text": content}
        tokens += (_START, _ROLES[message["role"]], *encode(part["text"]), _END)
        if _MARKERS & part.keys():
            breakpoints.append(len(tokens))
    return Prompt(tokens, breakpoints)


class Ledger:
    """One user's calls. Nobody else's keep the cache warm."""

    def __init__(self) -> None:
        self.charges: list[Charge] = []
        self._recent: list[tuple[datetime, Prompt]] = []
        self._last: dict[str, Tokens] = {}

    def charge(self, kind: str, prompt: Prompt, answer: int, now: datetime) -> Charge:
        self._recent = [one for one in self._recent if now - one[0] <= CACHE_LIFETIME]
        matches = [(_shared(prompt.tokens, one.tokens), one) for _, one in self._recent]
        longest = max((length for length, _ in matches), default=0)
        marked = [place for place in prompt.breakpoints if place >= SMALLEST_CACHED]
        stored = (p for length, one in matches for p in one.breakpoints if p <= length)
        read = max(set(marked).intersection(stored), default=0)
        charge = Charge(
            kind,
            len(prompt.tokens),
            answer,
            shared=_shared(prompt.tokens, self._last.get(kind, ())),
            cached=longest - longest % CACHE_BLOCK if longest >= SMALLEST_CACHED else 0,
            read=read,
            written=max(marked, default=0) - read,
        )
        self._recent.append((now, prompt))
        self._last[kind] = prompt.tokens
        self.charges.append(charge)
        return charge


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
