"""Which actions a line may be asking for, going by its words in English. Pure.

A small model tends to do whatever it did last. Reminded of an action, it takes it rather too
readily, so it is reminded only of the likely ones. The choice stays the model's.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from app.memory.search.keywords import keywords
from app.npcs.rules.ruleset import Offer, Rule

_MOST = 3
_ASKS_ABOUT = re.compile(
    r"(?i)(?:^|[.,!?] +)(?:and |so )?(?:wh(?:at|ere|o|ich|en|y)|how|do(?:es)? (?:you|it|the))\b"
)
_REQUEST = re.compile(
    r"(?i)\b(?:(?:i|we)(?: want| need|['’]d | would |['’]ll | will )|(?:can|could|may) (?:i|we|you)"
    r"|\w+ me\b|please|another|buy)"
)
_TAKES_IT = re.compile(
    r"(?i)\b(?:take|have|buy|want|get|like|me) (?:it|one|that|them|two|three|\d+)\b(?! \w+ \w)"
)
_CLAUSE = re.compile(r"[^,.;!?]+[,.;!?]*")
_DECLINES = re.compile(r"(?i)\b(?:not|no|never|cannot)\b|n['’]t\b")
_OF_ASKING = keywords("ask say tell offer want need player them could would have")
_terms_in = lru_cache(1024)(keywords)


def likely_actions(observation: str, just_before: str, offer: Offer) -> list[str]:
    line = "".join(filterfalse(_DECLINES.search, _CLAUSE.findall(observation[:600])))
    if not offer.allowed:
        return []
    if _ASKS_ABOUT.search(line) and not _REQUEST.search(line):
        return ["ANSWER"] if "ANSWER" in offer.idle else []
    heard = keywords(line) - _OF_ASKING
    if _TAKES_IT.search(line):
        heard |= keywords(just_before[:1200]) - _OF_ASKING
    return [name for name, rule in offer.allowed.items() if _fits(rule, line, heard)][:_MOST]


def _fits(rule: Rule, line: str, heard: frozenset[str]) -> bool:
    if choices := " ".join(_choices(rule.payload_schema)):
        return bool(_REQUEST.search(line) and heard & _terms_in(choices[:4000]))
    told = [rule.description or "", *(example.heard for example in rule.examples or ())]
    return bool(heard & _terms_in(" ".join(told)))


def _choices(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        listed = schema.get("enum")
        yield from (x for x in listed if isinstance(x, str)) if isinstance(listed, list) else ()
        for part in schema.values():
            yield from _choices(part)
