"""Cleaning what a small model wrote, down to what a person would have typed. Pure."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from app.conversations.planning import filters
from app.conversations.planning.cleaning import BREAK, clean_with, label
from app.registry.settings import Filter
from app.text.macros import name_user

ALL_FILTERS: tuple[Filter, ...] = ("stage_directions", "markdown")

_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|end|endoftext)\|>|</s>|<end_of_turn>")
_WRAPPERS = re.compile(r"(?i)<\|[^|<>\n]{1,30}\|>|</?(?:reply|response|message|answer|bubble|p)>")
_STAMP = re.compile(
    r"(?i)^\s*(?:\[[^\]\n]{0,40}(?:\d:\d\d|\d ?[ap]m|later|\d{4})[^\]\n]{0,40}\]"
    r"|\((?:\w+,? ){0,3}\d{1,2}:\d\d(?: ?[ap]m)?\))[ :-]*"
)
_SCHEMA_TAIL = re.compile(r"""(?s)(?:["'\]]{1,3},? ?["']?|\b)(?:tool_calls|set_availability)\b.*""")
_SCHEMA_WORD = re.compile(
    r"""(?i)[\W_]*(?:messages|mode|crisis|null|reply|refuse|assistant|json)(?:["']?:\s*[\w"']*)?["'\[\]{},\s]*"""
    r"""|["'`,\s]*[\[\]{}]["'`\[\]{},\s]*|[-*_#"'`\s]*"""
)
_QUOTED = re.compile(r"""["“]([^"“”]+)["”]""")
_ASKS_FOR_ACTIONS = re.compile(
    r"(?i)asterisk|stage direction|narrat|role-?play"
    r"|(describe|write|show|put) (\w+ )?actions|markdown"
)
_FORBIDS = re.compile(r"(?i)\b(?:no|not|never|don['’]?t|avoid|without)\b")


@dataclass(frozen=True)
class Speakers:
    persona: str
    user: str | None
    others: tuple[str, ...] = ()
    """Anyone else for whom the model may write a line."""


def calls_for_actions(examples: Sequence[str], orders: Sequence[str]) -> bool:
    """The author either shows a stage direction, or asks for them."""
    clauses = (clause for text in orders for clause in re.split(r"[.;\n]", text))
    allowing = [clause for clause in clauses if not _FORBIDS.search(clause)]
    shows_one = any(map(filters.has_direction, (*examples, *allowing)))
    return shows_one or any(map(_ASKS_FOR_ACTIONS.search, allowing))


def clean(
    written: Sequence[str], speakers: Speakers, wanted: Collection[Filter] = ALL_FILTERS
) -> list[str]:
    def change(text: str) -> str:
        text = _WRAPPERS.sub("", re.sub(r"(?i)<br ?/?>", "\n", _END_OF_TURN.split(text)[0]))
        lines = (_SCHEMA_TAIL.sub("", line) for line in _her_lines(text, speakers))
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))

    bubbles = filters.apply(wanted, clean_with(written, change))
    unquoted = (quoted[1] if (quoted := _QUOTED.fullmatch(one)) else one for one in bubbles)
    named = (name_user(bubble, speakers.user or "you") for bubble in unquoted)
    return [bubble for bubble in named if not _SCHEMA_WORD.fullmatch(bubble[:200])]


def _her_lines(text: str, speakers: Speakers) -> list[str]:
    """Without her name before each, and only up to where the model speaks for the user."""
    if ":" not in text and "：" not in text:  # Most replies are spared compiling the names.
        return [_STAMP.sub("", line.strip(" \t\r")) for line in text.split("\n")]
    hers = re.compile(f"(?:{label(speakers.persona, 'assistant', '{{char}}')})+")
    other = label(speakers.user, *speakers.others, "user", "human", "friend", "{{user}}")
    theirs = re.compile(rf"(?:^|(?<=[.!?…] )|(?<=[。！？])){other}(?=\S)")
    lines: list[str] = []
    is_echoing = False
    for written in text.split("\n"):
        line = _STAMP.sub("", written.strip(" \t\r"))
        if named := hers.match(line):
            line, is_echoing = _STAMP.sub("", line[named.end() :]), False
        if taken := theirs.search(line):
            lines.append(line[: taken.start()])
            if any(map(str.strip, lines)):
                break
            is_echoing = True  # It began by copying out the message that it answers.
        elif not is_echoing or line == BREAK:
            lines.append(line)
            is_echoing = False
    return lines
