"""Lorebook entries: facts that enter a prompt only when their keys are mentioned."""

import re
import time
import unicodedata
from collections.abc import Sequence

import regex
from pydantic import BaseModel, ValidationError

from app.kit.text import count_cjk, estimate_tokens
from app.memory import facts as fact_store
from app.memory.models import LORE, Fact, facts
from app.memory.scope import current_facts
from app.registry.spaces import Space

_ENTRIES = current_facts().where(facts.c.conversation_id.is_(None), facts.c.source == LORE)
_MOST_ROUNDS = 3
_LONGEST_SCAN = 8000
_LONGEST_PATTERN = 300
_SECONDS_FOR_PATTERNS = 0.05
_SLASHED = re.compile(r"(?s)/(.+)/([a-z]*)")
# Compiling a pattern has no time limit, and counted repeats are what make it slow.
_HUGE_REPEAT = re.compile(r"\{\s*\d{3}|\{\s*\d.*\{\s*\d.*\{\s*\d", re.DOTALL)


class Book(BaseModel):
    scan_depth: int = 4
    token_budget: int | None = None
    recursive_scanning: bool = False


class Trigger(BaseModel):
    keys: list[str] = []
    secondary_keys: list[str] = []
    """If there are any, one of these must be mentioned as well."""
    constant: bool = False
    case_sensitive: bool = False
    use_regex: bool = False
    insertion_order: float = 0
    priority: float = 0


async def read_entries(space: Space) -> list[Fact]:
    return (
        await fact_store.read(space, _ENTRIES, None) if space.persona.lorebook is not None else []
    )


def triggered(book: Book, entries: Sequence[Fact], latest_messages: Sequence[str]) -> list[Fact]:
    """The entries that apply and fit the book's budget, the most important first."""
    text = "\n".join(latest_messages[-book.scan_depth :] if book.scan_depth > 0 else ())
    waiting = {entry.id: (entry, _trigger_of(entry)) for entry in entries}
    found: list[tuple[Fact, Trigger]] = []
    deadline = time.monotonic() + _SECONDS_FOR_PATTERNS
    for _ in range(_MOST_ROUNDS if book.recursive_scanning else 1):
        scanned = _comparable(text[-_LONGEST_SCAN:])
        hits = [pair for pair in waiting.values() if _applies(pair[1], scanned, deadline)]
        found += [waiting.pop(entry.id) for entry, _ in hits]
        text = "\n".join([text, *(entry.statement for entry, _ in hits)])

    found.sort(key=lambda pair: (-pair[1].priority, pair[1].insertion_order))
    kept: list[Fact] = []
    spent = 0
    for entry, _ in found:
        spent += estimate_tokens(entry.statement)
        if book.token_budget and spent > book.token_budget and kept:
            break
        kept.append(entry)
    return kept


def insertion_order(entry: Fact) -> float:
    return _trigger_of(entry).insertion_order


def _trigger_of(entry: Fact) -> Trigger:
    try:
        return Trigger.model_validate(entry.metadata)
    except ValidationError:
        return Trigger()


def _comparable(text: str) -> str:
    """Pasted text may have no-break spaces, and accents apart from their letters."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _applies(trigger: Trigger, text: str, deadline: float) -> bool:
    def mentions_any(keys: list[str]) -> bool:
        return any(_mentions(_comparable(key), trigger, text, deadline) for key in keys)

    return trigger.constant or (
        mentions_any(trigger.keys)
        and (not trigger.secondary_keys or mentions_any(trigger.secondary_keys))
    )


def _mentions(key: str, trigger: Trigger, text: str, deadline: float) -> bool:
    # Some editors set `use_regex` on every entry, so a plain word stays a plain word.
    if trigger.use_regex and not key.replace(" ", "").isalnum():
        return _matches(key, trigger.case_sensitive, text, deadline)
    if not trigger.case_sensitive:
        key, text = key.casefold(), text.casefold()
    if key not in text:
        return False
    # "cat" is in "cats", and not in "education". Scripts without spaces have no word starts.
    return bool(count_cjk(key) or re.search(rf"(?<![A-Za-zÀ-ɏ]){re.escape(key)}", text))


def _matches(pattern: str, case_sensitive: bool, text: str, deadline: float) -> bool:
    """A pattern that is bad, or too slow, is no match."""
    if slashed := _SLASHED.fullmatch(pattern):
        pattern, case_sensitive = slashed[1], "i" not in slashed[2]
    seconds = min(deadline - time.monotonic(), _SECONDS_FOR_PATTERNS / 5)
    if seconds <= 0 or len(pattern) > _LONGEST_PATTERN or _HUGE_REPEAT.search(pattern):
        return False
    try:
        return bool(regex.search(pattern, text, 0 if case_sensitive else regex.I, timeout=seconds))
    except (regex.error, TimeoutError, RecursionError, ValueError):
        return False
