"""Making text safe to store, and measuring it."""

import json
import math
import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import regex

CJK = (
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\u3040-\u30ff"  # Kana
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"  # Hangul
)

_CJK_CHARACTER = re.compile(f"[{CJK}]")
_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_COSTLY_ASCII = f"{string.digits}{string.punctuation}\n".encode()
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[DMJS][rst]\.)(?<!\bMrs\.)(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])|\n+"
)
_FINISHED = re.compile(
    r"(?:(?<!\b[DMJS][rst])(?<!\bMrs)(?<!\n\d)\.|[!?…؟।])[\"'”’)*]*(?=\s|$)|[。！？][」』”）]*|\n"
)
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_SPACES = re.compile(r"[^\S\n]+")
_ELLIPSIS = " […] "
_TOKENS_AROUND_AN_ITEM = 8

Item = TypeVar("Item")
Words = tuple[str, ...]
_LONGEST_NAME = 40
# Up to four words. A full stop may end only an initial or a title.
_PLAIN_NAME = regex.compile(r"(?:(?:\w{1,3}\.|[\w\p{So}'’@-]++(?:\.\w++)*+)(?: |$)){1,4}")


def clean(text: str) -> str:
    """Drop NUL and replace lone surrogates: Postgres can store neither."""
    if (text.isascii() and "\x00" not in text) or not _UNSTORABLE.search(text):
        return text
    return text.replace("\x00", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def clean_json(value: Any) -> Any:
    """Clean every string and key. NaN and infinity, which jsonb refuses, become null."""
    match value:
        case str():
            return clean(value)
        case dict():
            return {clean(key): clean_json(item) for key, item in value.items()}
        case list():
            return [clean_json(item) for item in value]
        case float() if not math.isfinite(value):
            return None
    return value


def plain_letters(text: str) -> str:
    """Lower case and single spaces, with the accents off Latin letters, for matching phrases."""
    apart = unicodedata.normalize("NFKD", text.casefold().replace("’", "'").replace("ё", "е"))
    return _SPACES.sub(" ", unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", apart)))


def fold(text: str) -> str:
    return text.casefold().replace("’", "").replace("'", "")


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(fold(text)))


def count_cjk(text: str) -> int:
    return len(_CJK_CHARACTER.findall(text))


def estimate_tokens(text: str) -> int:
    """A count on the high side, since the endpoint's tokenizer is unknown.

    Digits and punctuation often take a token each, and small vocabularies spell other scripts
    out byte by byte.
    """
    plain = text.encode("ascii", "ignore")
    cheap = len(plain.translate(None, _COSTLY_ASCII))
    other_bytes = 0 if text.isascii() else len(text.encode()) - len(plain)
    return math.ceil(cheap / 3.5 + (len(plain) - cheap) + other_bytes * 0.75)


def shorten(text: str, tokens: int) -> str:
    """Fit text into a token budget by cutting its middle: openings and endings say the most."""
    if len(text) <= tokens and text.isascii():  # No character of it counts for more than one.
        return text
    kept = len(text)
    shortened = text
    while kept and (size := estimate_tokens(shortened)) > tokens:
        kept = max(0, min(kept - 1, kept * tokens // size))
        head = kept * 2 // 3
        shortened = text[:head] + _ELLIPSIS + text[len(text) - (kept - head) :]
    return shortened if kept else ""


def share_out(texts: Sequence[str], tokens: int) -> list[str]:
    """Fit texts into one budget. What the short ones leave over goes to the long ones."""
    fitted, shortest_first = list(texts), sorted(range(len(texts)), key=lambda i: len(texts[i]))
    for done, place in enumerate(shortest_first):
        fitted[place] = shorten(texts[place], tokens // (len(texts) - done))
        tokens -= estimate_tokens(fitted[place])
    return fitted


def in_batches(
    items: Iterable[Item], text_of: Callable[[Item], str], tokens: int
) -> Iterator[list[Item]]:
    """One that fits no batch is left out."""
    batch: list[Item] = []
    left = tokens
    for item in items:
        if (cost := estimate_tokens(text_of(item)) + _TOKENS_AROUND_AN_ITEM) > tokens:
            continue
        if cost > left:
            yield batch
            batch, left = [], tokens
        batch.append(item)
        left -= cost
    if batch:
        yield batch


def split_sentences(text: str) -> list[str]:
    """Each with the space after it, so that they join back into the text."""
    edges = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(edges) if start < end]


def join_sentences(parts: Iterable[str]) -> str:
    def gap_after(part: str) -> str:
        return (
            "" if part.endswith(tuple("。！？")) else " " if part.endswith(tuple(".!?")) else "\n"
        )

    return "".join(part + gap_after(part) for part in parts).rstrip()


def sentences(text: str) -> list[str]:
    parts = (part.strip(" \t\r-*•") for part in _SENTENCE_END.split(text))
    return list(dict.fromkeys(part for part in parts if any(map(str.isalnum, part))))


def whole_sentences(text: str) -> str:
    """The text up to the end of its last sentence or line, which is nothing if it has none."""
    ends = [match.end() for match in _FINISHED.finditer(text)]
    return text[: ends[-1]].rstrip() if ends else ""


def quoted(text: str) -> str:
    """Nothing in the text can end the quotation."""
    return json.dumps(text, ensure_ascii=False)


def one_line(text: str, tokens: int) -> str:
    return shorten(" ".join(text.split()), tokens)


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing, apostrophes and a final full stop."""
    folded = unicodedata.normalize("NFC", text).casefold().replace("’", "'")
    return " ".join(folded.split()).rstrip(".。")


def quote(text: str) -> str:
    """As a JSON string on one line, so that in a prompt it cannot pass for anything else."""
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


def is_plain_name(name: str) -> bool:
    """Only such a name may stand among a model's instructions."""
    return len(name) <= _LONGEST_NAME and _PLAIN_NAME.fullmatch(name) is not None
