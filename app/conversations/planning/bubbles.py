"""The one place that cleans a model's words, down to what a person would have typed. Pure."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from app.adapters.json_extraction import extract_beginning
from app.adapters.reasoning import strip_reasoning
from app.conversations.plan import MOST_BUBBLES
from app.kit.fields import MAX_TEXT_LENGTH
from app.kit.macros import name_user
from app.kit.text import count_cjk

_BREAK = "\n\x1e\n"
_CODE = re.compile(r"(?s)```[\w+-]*\n(.*?)(?:```|\Z)|`([^`\n]+)`")
_HELD = re.compile("\ue000(\\d+)\ue001")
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
_GESTURE = (
    r"(?:laugh|giggl|chuckl|smil|grin|smirk|sigh|shrug|nod|wink|blush|paus|lean|wav|hug|roll|gasp"
    r"|yawn|snort|send|typ|look|stretch|whisper|frown|cough|clear|rais|tak|sip)\w*"
)
_STARRED = re.compile(r"(?a:(?<![\w*]))\*(?=[^\s*])([^*\n]{1,400}?)(?<=\S)\*(?a:(?![\w*]))")
_ASIDE = re.compile(
    rf"(?i)[(（](?:\w+ly )?{_GESTURE}(?<=s)\b[^()\n]{{0,60}}[)）]"
    rf"|\((?:laughing|smiling|pause|sigh|laughter|ooc\b[^()\n]*|note:[^()\n]*)\)"
    rf"|(?<!\w)_{_GESTURE}(?: [^_\n]{{1,60}})?_(?!\w)|（[^（）\n]{{0,8}}[笑叹嘆][^（）\n]{{1,8}}）"
    rf"|(?<![\w\]])\[(?=[^\W\d])[^\[\]\n]{{3,300}}\](?!\()"
)
_BOLD = re.compile(r"(\*\*\*?|~~)(?=\S)(.{1,400}?)(?<=\S)\1")
_LINK = re.compile(r"!?\[([^\[\]\n]{0,200})\]\((https?://[^\s)]+)\)")
_HEADING_OR_BULLET = re.compile(r"^(?:#{1,6}|[-*•>]) +")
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
    acts: bool
    """Its author wants stage directions and markup."""
    others: tuple[str, ...] = ()
    """Anyone else for whom the model may write a line."""


def calls_for_actions(examples: Sequence[str], orders: Sequence[str]) -> bool:
    """The author either shows a stage direction, or asks for them."""
    clauses = (clause for text in orders for clause in re.split(r"[.;\n]", text))
    allowing = [clause for clause in clauses if not _FORBIDS.search(clause)]
    return any(map(_ASKS_FOR_ACTIONS.search, allowing)) or any(
        _is_direction(match) for text in (*examples, *allowing) for match in _STARRED.finditer(text)
    )


def clean(written: Sequence[str], speakers: Speakers) -> list[str]:
    """Thoughts, and a turn taken for the user, can run from one bubble into the next."""
    text = _BREAK.join(part for one in written for part in _unwrap_plan(one))
    code: list[str] = []

    def hold(match: re.Match[str]) -> str:
        code.append(match[0] if speakers.acts else (match[1] or match[2] or "").rstrip())
        return f"\ue000{len(code) - 1}\ue001"

    text = _CODE.sub(hold, text[:MAX_TEXT_LENGTH].replace("\ue000", ""))
    text = _END_OF_TURN.split(strip_reasoning(text))[0]
    text = _WRAPPERS.sub("", re.sub(r"(?i)<br ?/?>", "\n", text))
    lines = (_clean_line(line, speakers) for line in _her_lines(text, speakers))
    bubbles = []
    for bubble in "\n".join(line for line in lines if line is not None).split("\x1e"):
        tidy = re.sub(r"\n{3,}", "\n\n", bubble).strip()
        tidy = quoted[1] if (quoted := _QUOTED.fullmatch(tidy)) else tidy
        tidy = _HELD.sub(lambda held: code[int(held[1])], tidy)
        bubbles.append(name_user(tidy, speakers.user or "you"))
    return [bubble for bubble in bubbles if not _SCHEMA_WORD.fullmatch(bubble[:200])]


def in_form(bubbles: Sequence[str], form: str) -> list[str]:
    """A letter is one message, and a chat's last bubble takes whatever is past the limit."""
    apart, joint = (0, "\n\n") if form == "letter" else (MOST_BUBBLES - 1, "\n")
    return [*filter(None, [*bubbles[:apart], joint.join(bubbles[apart:])])]


def _unwrap_plan(text: str) -> list[str]:
    if text.lstrip().startswith(("{", "```")):
        with suppress(ValueError):
            if isinstance(inner := extract_beginning(text).get("messages"), list):
                return [one for one in inner if isinstance(one, str)]
    return [text]


def _label(*names: str | None) -> str:
    spellings = {part for name in names if name for part in (name, name.split()[0])}
    either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    stamp = r"(?: ?[(\[][^)\]\n]{1,30}[)\]])?"
    return (
        rf"(?i:[*_\[<]{{0,2}}(?:{either})[*_\]>]{{0,2}}{stamp} ?[:：](?![)(]|[DP3]\b)(?:\*\*)? *)"
    )


def _her_lines(text: str, speakers: Speakers) -> list[str]:
    """Without her name before each, and only up to where the model speaks for the user."""
    if ":" not in text and "：" not in text:  # Most replies are spared compiling the names.
        return [_STAMP.sub("", line.strip(" \t\r")) for line in text.split("\n")]
    hers = re.compile(f"(?:{_label(speakers.persona, 'assistant', '{{char}}')})+")
    label = _label(speakers.user, *speakers.others, "user", "human", "friend", "{{user}}")
    theirs = re.compile(rf"(?:^|(?<=[.!?…] )|(?<=[。！？])){label}(?=\S)")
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
        elif not is_echoing or line == "\x1e":
            lines.append(line)
            is_echoing = False
    return lines


def _clean_line(line: str, speakers: Speakers) -> str | None:
    """None if there was something on the line and nothing is left."""
    kept = _SCHEMA_TAIL.sub("", line)
    if not speakers.acts:
        kept = _LINK.sub(r"\1 \2", _BOLD.sub(r"\2", _HEADING_OR_BULLET.sub("", kept)))
        kept = _ASIDE.sub("", _STARRED.sub(lambda m: "" if _is_direction(m) else m[1], kept))
    if kept == line:
        return line
    return re.sub(r" (?=[ ,.!?])", "", kept).strip(" ").lstrip(", ") or None


def _is_direction(starred: re.Match[str]) -> bool:
    """ "*smiles* sure" is one. In "that was *so* good" the stars only stress a word."""
    inside, text = starred[1], starred.string
    before, after = text[max(0, starred.start() - 3) : starred.start()], text[starred.end() :][:3]
    if re.match(rf"(?i){_GESTURE}(?:(?<=s)|(?<=ing))\b", inside) or len(inside.split()) > 3:
        return True
    if re.fullmatch(r"(?i)i|you|that|this|so|very|really|my|your|now|finally|yes|no", inside):
        return False
    if count_cjk(inside):
        return True
    follows_a_word = before.rstrip(" ")[-1:].isalnum()
    return not follows_a_word or (not after.strip() and bool(re.match(r"[a-z]+s\b", inside)))
