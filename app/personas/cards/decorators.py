"""The `@@` lines of a lorebook entry, which hold settings and are no part of its text. Pure."""

import re
from typing import NamedTuple

_LINE = re.compile(r"(?m)^[ \t]*@@(@?)([A-Za-z_]\w*)(.*)\n?")
# Each that is obeyed, with the values that it takes.
_OBEYED = {
    "activate": r".*",
    "dont_activate": r".*",
    "scan_depth": r"\d{1,9}",
    "additional_keys": r".+",
    "exclude_keys": r".+",
}


class Decorated(NamedTuple):
    text: str
    obeyed: dict[str, str]
    ignored: list[str]


def read_decorators(content: str) -> Decorated:
    """Of two with one name the first counts. One with `@@@` stands in for an ignored one above."""
    if "@@" not in content:
        return Decorated(content, {}, [])
    obeyed: dict[str, str] = {}
    ignored, needs_fallback = [], False
    for is_fallback, name, rest in _LINE.findall(content):
        if is_fallback and not needs_fallback:
            continue
        value = rest.strip()
        needs_fallback = not (name in _OBEYED and re.fullmatch(_OBEYED[name], value))
        if needs_fallback or obeyed.setdefault(name, value) != value:
            ignored.append(name)
    return Decorated(_LINE.sub("", content), obeyed, ignored)
