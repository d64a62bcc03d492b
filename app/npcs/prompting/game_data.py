"""A game's JSON as lines that a model reads well. If not all fits, what is asked about does."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from app.memory.search.terms import terms_of
from app.text.strings import estimate_tokens, one_line

_LARGEST_ENTRY = 80
_WORD = re.compile(r"\w+")
_MOST_SPOKEN_OF = 3


class _Entry(NamedTuple):
    group: str
    """The path of the object or list that it was taken from, or nothing at the top."""
    text: str


class Described(NamedTuple):
    lines: list[str]
    left_out: int


def describe(data: dict[str, Any], tokens: int, topics: Sequence[str] = ()) -> Described:
    """`topics` are the latest things said, the last of them first."""
    lines = [f"{_words(key)}: {_spell(value)}" for key, value in data.items()]
    if estimate_tokens("\n".join(lines)) <= tokens:
        return Described([" ".join(line.split()) for line in lines], 0)

    entries = list(_entries(data, ""))
    kept, groups = set(), {""}
    for index in _most_wanted_first(entries, topics):
        group, text = entries[index]
        cost = estimate_tokens(text if group in groups else f"{group}: {text}") + 2
        if cost <= tokens:
            tokens -= cost
            kept.add(index)
            groups.add(group)
    by_group: dict[str, list[str]] = {}
    for group, text in (entries[index] for index in sorted(kept)):
        by_group.setdefault(group, []).append(text)
    lines = by_group.pop("", [])
    lines += [f"{group}, among others: {'; '.join(texts)}" for group, texts in by_group.items()]
    return Described(lines, len(entries) - len(kept))


def spoken_of(data: dict[str, Any], line: str) -> list[str]:
    """The few things in its collections that the line names. A small model loses them in a list."""
    heard, found = {*map(_noun_of, _WORD.findall(line[:1000]))}, []
    for collection in data.values():
        if isinstance(collection, list):
            collection = {x.get("name"): x for x in collection if _has_name(x)}
        for name, value in collection.items() if isinstance(collection, dict) else ():
            if isinstance(value, dict) and _noun_of(name[:80]) in heard:
                found.append(one_line(f"{_words(name)}: {_spell(value)}", _LARGEST_ENTRY))
    return found if len(found) <= _MOST_SPOKEN_OF else []


@lru_cache(4096)
def _noun_of(name: str) -> str:
    return "".join(terms_of(name)[-1:])


def _has_name(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("name"), str)


def _most_wanted_first(entries: list[_Entry], topics: Sequence[str]) -> list[int]:
    """By the rare words that each shares with the talk, and then a few from every group."""
    terms = [set(terms_of(f"{group} {text}")) for group, text in entries]
    uses = Counter(term for found in terms for term in found)
    weights: dict[str, float] = {}
    for age, topic in reversed(list(enumerate(topics))):
        weights |= {term: 0.5**age / uses[term] for term in terms_of(topic, 200) if term in uses}
    seen: Counter[str] = Counter()
    ranks = []
    for (group, _), found in zip(entries, terms, strict=True):
        seen[group] += bool(group)
        wanted = sum(weights.get(term, 0) for term in found)
        ranks.append((-wanted if wanted >= 0.1 else 0, seen[group], -wanted))
    return sorted(range(len(entries)), key=ranks.__getitem__)


def _entries(container: dict[str, Any] | list[Any], group: str) -> Iterator[_Entry]:
    named = container.items() if isinstance(container, dict) else (("", x) for x in container)
    for key, value in named:
        text = f"{_words(key)}: {_spell(value)}".removeprefix(": ")
        if isinstance(value, dict | list) and estimate_tokens(text) > _LARGEST_ENTRY:
            name = key or (isinstance(value, dict) and value.get("name")) or ""
            yield from _entries(value, one_line(f"{group} {_words(str(name))}", 20))
        else:
            yield _Entry(group, one_line(text, _LARGEST_ENTRY))


def _spell(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case None | [] | "":
            return "none"
        case dict():
            return ", ".join(f"{_words(k)} {_nested(v)}" for k, v in value.items()) or "none"
        case list():
            return ", ".join(map(_nested, value))
        case float():
            # Some clients round to 32 bits, and make 2 into 2.0.
            return str(int(value)) if value.is_integer() else f"{value:.7g}"
    return str(value)


def _nested(value: Any) -> str:
    return f"({_spell(value)})" if isinstance(value, dict | list) else _spell(value)


def _words(key: str) -> str:
    return key.replace("_", " ")
