"""Topic names, and the people and pets that a statement names. Pure."""

import re
import unicodedata
from collections.abc import Iterable

from app.memory.models import Topic

_LONGEST_NAME = 80
_TRIMMED = " .,:;!?\"'#-"
_LETTER = re.compile("[a-z]")
# A name can start at a Latin word or at any other character, but not straight after a letter.
_START = re.compile("(?s)(?<![a-z])(?:[a-z]+|.)")
_OWNER = re.compile(r"^(?:(?:my|your|her|his|their|our|the) |\S+['’]s )+(?=\S)")

_RELATIONS = {
    "family": "sister|brother|mother|mum|mom|father|dad|daughter|son|wife|husband|grandmother"
    "|grandma|grandfather|grandpa|aunt|uncle|cousin|niece|nephew|granddaughter|grandson",
    "relationships": "best friend|friend|partner|girlfriend|boyfriend|boss|colleague|roommate"
    "|flatmate|neighbour|neighbor",
    "pets": "cat|dog|puppy|kitten|rabbit|parrot|horse|hamster",
}
_NAME = r"(?!(?:I|She|He|They|It|This|That)\b)(?P<name>[A-ZÀ-Þ][^\W\d_]+)\b(?!['’]s)"
_INTRODUCTIONS = [
    (parent, re.compile(form.format(name=_NAME, relation=rf"(?P<relation>{words})")))
    for parent, words in _RELATIONS.items()
    for form in (
        r"\b{relation}(?:,|:|['’]s name is| is)? (?:named |called )?{name}",
        r"\b{name}(?:,| is) (?:my|her|his|their|(?:the )?\w+['’]s) (?:\w+ )?{relation}\b",
    )
]


def normalize(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_/]+", " ", folded).strip(_TRIMMED)[:_LONGEST_NAME].strip(_TRIMMED)


def normalize_alias(alias: str) -> str:
    """Whose sister it is depends on who is speaking, so "your sister" is kept as "sister"."""
    return _OWNER.sub("", normalize(alias))


def tidy(topics: Iterable[Topic]) -> list[Topic]:
    """Normalized, and one for each name. The first to give a category or a parent keeps it."""
    merged: dict[str, Topic] = {}
    for topic in topics:
        if name := normalize(topic.name):
            known = merged.get(name, Topic(name))
            aliases = {*known.aliases, *map(normalize_alias, topic.aliases)} - {"", name}
            parent = known.parent or normalize(topic.parent or "")
            merged[name] = Topic(
                name,
                known.category or normalize(topic.category or "") or None,
                tuple(sorted(aliases)),
                None if parent in ("", name) else parent,
            )
    return list(merged.values())


def introduced_in(statement: str) -> list[Topic]:
    """ "Her sister Yuna" makes Yuna a topic with no model's help, in English."""
    return [
        Topic(match["name"], "pet" if parent == "pets" else "person", (match["relation"],), parent)
        for parent, pattern in _INTRODUCTIONS
        for match in pattern.finditer(statement)
    ]


class Names:
    """Finds which of many names a statement mentions, in one pass over it."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(filter(None, names))
        self._lengths_by_start: dict[str, set[int]] = {}
        for name in self._names:
            self._lengths_by_start.setdefault(_START.findall(name)[0], set()).add(len(name))

    def mentioned_in(self, statement: str) -> set[str]:
        text, found = statement.casefold(), set()
        for start in _START.finditer(text) if self._names else ():
            for length in self._lengths_by_start.get(start[0], ()):
                end = start.start() + length
                if (name := text[start.start() : end]) in self._names and not _LETTER.match(
                    text, end
                ):
                    found.add(name)
        return found


def is_mentioned(name: str, statement: str) -> bool:
    return bool(Names([name]).mentioned_in(statement))
