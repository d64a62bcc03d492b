"""The `filters` setting: taking stage directions or markdown out of a reply. Pure."""

import re
from collections.abc import Collection, Sequence

from app.conversations.planning.cleaning import clean_with
from app.registry.settings import Filter
from app.text.strings import count_cjk

_GESTURE = (
    r"(?:laugh|giggl|chuckl|smil|grin|smirk|sigh|shrug|nod|wink|blush|paus|lean|wav|hug|roll|gasp"
    r"|yawn|snort|send|typ|look|stretch|whisper|frown|cough|clear|rais|tak|sip)\w*"
)
_STARRED = re.compile(r"(?a:(?<![\w*]))\*(?=[^\W_])([^*\n]{1,400}?)(?<=\S)\*(?a:(?![\w*]))")
_ASIDE = re.compile(
    rf"(?i)[(（](?:\w+ly )?{_GESTURE}(?<=s)\b[^()\n]{{0,60}}[)）]"
    rf"|\((?:laughing|smiling|pause|sigh|laughter|ooc\b[^()\n]*|note:[^()\n]*)\)"
    rf"|(?<!\w)_{_GESTURE}(?: [^_\n]{{1,60}})?_(?!\w)|（[^（）\n]{{0,8}}[笑叹嘆][^（）\n]{{1,8}}）"
    rf"|(?<![\w\]])\[(?:{_GESTURE}\b[^\[\]\n]{{0,300}}\]|(?<=^\[)[^\W\d][^\[\]\n]{{3,300}}\])(?!\()"
)
_BOLD = re.compile(r"(\*\*\*?|~~)(?=\S)(.{1,400}?)(?<=\S)\1")
_LINK = re.compile(r"!?\[([^\[\]\n]{0,200})\]\((https?://[^\s)]+)\)")
_HEADING_OR_BULLET = re.compile(r"^(?:#{1,6}|[-*•>]) +")


def apply(filters: Collection[Filter], bubbles: Sequence[str]) -> list[str]:
    def change(text: str) -> str:
        lines = (_filter_line(line, filters) for line in text.split("\n"))
        return "\n".join(line for line in lines if line is not None)

    return clean_with(bubbles, change, keeps_fences="markdown" not in filters)


def has_direction(text: str) -> bool:
    return any(map(_is_direction, _STARRED.finditer(text)))


def _filter_line(line: str, filters: Collection[Filter]) -> str | None:
    """None if there was something on the line and nothing is left."""
    kept = line
    if "markdown" in filters:
        kept = _LINK.sub(r"\1 \2", _BOLD.sub(r"\2", _HEADING_OR_BULLET.sub("", kept)))
        kept = _STARRED.sub(lambda m: m[0] if _is_direction(m) else m[1], kept)
    if "stage_directions" in filters:
        kept = _ASIDE.sub("", _STARRED.sub(lambda m: "" if _is_direction(m) else m[0], kept))
    if kept == line:
        return line
    return re.sub(r" (?=[ ,.!?])", "", kept).strip(" ").lstrip(", ") or None


def _is_direction(starred: re.Match[str]) -> bool:
    """ "*smiles* sure" is one. In "that was *so* good" the stars only stress a word."""
    inside, text = starred[1], starred.string
    before, after = text[max(0, starred.start() - 3) : starred.start()], text[starred.end() :][:3]
    if re.match(rf"(?i){_GESTURE}(?:(?<=s)|(?<=ing))\b", inside) or len(inside.split()) > 3:
        return True
    if inside[0].isupper() and after[1:2].islower():  # A title, as in "*Dune* was better".
        return False
    if re.fullmatch(r"(?i)i|you|that|this|so|very|really|my|your|now|finally|yes|no", inside):
        return False
    if count_cjk(inside):
        return True
    follows_a_word = before.rstrip(" ")[-1:].isalnum()
    return not follows_a_word or (not after.strip() and bool(re.match(r"[a-z]+s\b", inside)))
