"""Taking out of a reply what is certainly not the persona's words. All else stays. Pure."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from app.adapters.json_extraction import extract_beginning
from app.adapters.reasoning import strip_reasoning
from app.conversations.plan import MOST_BUBBLES
from app.kit.fields import MAX_TEXT_LENGTH
from app.text.dates.wording import WEEKDAYS

BREAK = "\x1e"
"""On a line of its own, it stands between bubbles while they are cleaned as one text."""

_CODE = re.compile(r"(?s)```[\w+-]*\n(.*?)(?:```|\Z)|`([^`\n]+)`")
_HELD = re.compile("\ue000(\\d+)\ue001")
_WEEKDAY = "|".join(f"{day[:3]}(?:{day[3:]})?" for day in WEEKDAYS)
_STAMP = re.compile(
    rf"(?m)^\[(?:{_WEEKDAY})(?: \d\d? \w+(?: \d{{4}})?)?,? \d\d?:\d\d(?:, \d+ \w+ later)?\] *"
)
_KEYS = "flags|mode|messages|reaction|quote|tool_calls"
_JSON_REMAINS = re.compile(
    rf'(?m)"\s?\],\s?"(?:{_KEYS})":.*|^(?:"?tool_calls"?(?::.*)?|messages:|"\][,}}]*|\]\}})$'
)


def clean(written: Sequence[str], persona: str, user: str | None) -> list[str]:
    def without_labels(text: str) -> str:
        text = _JSON_REMAINS.sub("", _STAMP.sub("", text))
        if ":" not in text and "：" not in text:  # Most replies are spared compiling the names.
            return text
        text = _STAMP.sub("", re.sub(f"(?m)^(?:{label(persona)})+", "", text))
        before, _, last = text.rstrip(f"{BREAK} \n").rpartition("\n")
        # A line that she introduces, such as by "you could say:", is her own.
        is_after_her = before.rstrip(f"{BREAK} \n")[-1:] not in ("", ":", "：")
        return before if is_after_her and re.match(label(user, "user"), last) else text

    return list(dict.fromkeys(clean_with(written, without_labels)))


def clean_with(
    written: Iterable[str], change: Callable[[str], str], *, keeps_fences: bool = True
) -> list[str]:
    """Thoughts can run from one bubble into the next, so `change` gets them all, less any code."""
    code: list[str] = []

    def hold(match: re.Match[str]) -> str:
        code.append(match[0] if keeps_fences else (match[1] or match[2] or "").rstrip())
        return f"\ue000{len(code) - 1}\ue001"

    parts = (part.strip().replace("\ue000", "") for one in written for part in _unwrap_plan(one))
    text = f"\n{BREAK}\n".join(_CODE.sub(hold, part[:MAX_TEXT_LENGTH]) for part in parts)
    bubbles = (one.strip() for one in change(strip_reasoning(text)).split(BREAK))
    restored = (_HELD.sub(lambda held: code[int(held[1])], one) for one in bubbles)
    return [one.replace(BREAK, "") for one in restored if one.strip()]


def label(*names: str | None) -> str:
    """A pattern for any of these names, as it stands before a line of a script."""
    spellings = {part for name in names if name for part in (name, name.split()[0])}
    either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    stamp = r"(?: ?[(\[][^)\]\n]{1,30}[)\]])?"
    return (
        rf"(?i:[*_\[<]{{0,2}}(?:{either})[*_\]>]{{0,2}}{stamp} ?[:：](?![)(]|[DP3]\b)(?:\*\*)? *)"
    )


def in_form(bubbles: Sequence[str], form: str, most: int = MOST_BUBBLES) -> list[str]:
    """A letter is one message, and a chat's last bubble takes whatever is past the limit."""
    apart, joint = (0, "\n\n") if form == "letter" else (most - 1, "\n")
    return [*filter(None, [*bubbles[:apart], joint.join(bubbles[apart:])[:MAX_TEXT_LENGTH]])]


def _unwrap_plan(text: str) -> list[str]:
    if text.lstrip().startswith(("{", "```")):
        with suppress(ValueError):
            match extract_beginning(text):
                case {"mode": "reply" | "refuse", "messages": list(inner)}:
                    return [one for one in inner if isinstance(one, str)]
    return [text]
