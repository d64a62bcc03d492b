"""The macros of character cards. All but the user's name are settled once, at import."""

import re
from random import Random

_USER = re.compile(r"(?i)\{\{\s*user\s*\}\}|<user>")
_CHARACTER = re.compile(r"(?i)\{\{\s*char\s*\}\}|<bot>|<char>")
_MACRO = re.compile(
    r"(?is)\{\{\s*(//|(?:random|pick|roll|comment|hidden_key|reverse|original)\b)[\s:]*+"
    r"((?:[^{}]|\{\{user\}\})*+)\}\}"
)
_UNESCAPED_COMMA = re.compile(r"::|(?<!\\),")


def name_user(text: str, user_name: str) -> str:
    return _USER.sub(lambda _: user_name, text)


def settle(text: str, character: str) -> str:
    """A persona is one person, so a random choice is made once and stays."""
    named = name_user(_CHARACTER.sub(lambda _: character, text), "{{user}}")
    if not _MACRO.search(named):
        return named.strip()
    random = Random(text)
    return _MACRO.sub(lambda match: _evaluate(match[1].lower(), match[2], random), named).strip()


def _evaluate(name: str, argument: str, random: Random) -> str:
    if name in ("random", "pick"):
        return random.choice(_UNESCAPED_COMMA.split(argument)).replace("\\,", ",").strip()
    if name == "roll" and (
        dice := re.fullmatch(r"(?i)(?:(\d{0,2})d)?([1-9]\d{0,5})", argument.strip())
    ):
        return str(sum(random.randint(1, int(dice[2])) for _ in range(int(dice[1] or 1))))
    if name == "reverse":
        return "{{user}}".join(part[::-1] for part in reversed(argument.split("{{user}}")))
    return ""
