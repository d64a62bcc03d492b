"""Replacing whole sentences, and names, where they stand word for word. Pure."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from app.memory.search.keywords import keywords
from app.memory.search.terms import UNSPACED
from app.text.dates.wording import MONTHS
from app.text.strings import sentences, split_sentences, wording

Edit = Callable[[str], str]

ERASED = "[…]"

_AROUND_A_SENTENCE = " \t\r\n-*•"
_FULL_STOPS = tuple(".!?…。！？")
_FEWEST_LETTERS_TO_BLANK = 12
_OF_A_DATE = re.compile(r"(?i)\b(?:in|since|until) [A-Z]|\d(?:st|nd|rd|th)? [A-Z]| \d$")
_LETTER = rf"[^\W_{UNSPACED}]"
_KATAKANA = "[ァ-ヺー]"


def compare(old: Iterable[str], new: Iterable[str]) -> tuple[list[str], list[str]]:
    """The sentences that only the old texts have, and those that only the new ones have."""
    before, after = (
        {wording(one): one for text in texts for one in sentences(text)} for texts in (old, new)
    )
    return (
        [one for key, one in before.items() if key not in after],
        [one for key, one in after.items() if key not in before],
    )


def pair(removed: list[str], added: list[str]) -> dict[str, str]:
    """What takes the place of each removed sentence. If their order does not tell, nothing does."""
    if len(removed) == len(added):
        return dict(zip(removed, added, strict=True))
    return dict.fromkeys(removed, " ".join(added) if len(removed) == 1 else "")


def replacing(replacements: Mapping[str, str]) -> Edit:
    """An empty replacement cuts its sentence. A text with none of them comes back as it was."""
    by_wording = {wording(old): new for old, new in replacements.items()}

    def edit(text: str) -> str:
        before, after = split_sentences(text), list[str]()
        for part in before:
            old = part.strip(_AROUND_A_SENTENCE)
            if (new := by_wording.get(wording(old))) is None:
                after.append(part)
            elif new:
                lacks_a_stop = old.endswith(_FULL_STOPS) and new[-1].isalnum()
                after.append(part.replace(old, new + old[-1] * lacks_a_stop, 1))
            elif after and "\n" in (gap := part[len(part.rstrip()) :]):
                after[-1] = after[-1].rstrip() + gap
        return text if after == before else "".join(after).strip()

    return edit


def erasing(replacements: Mapping[str, str], kept: Collection[str] = ()) -> Edit:
    """As `replacing`. It also blanks their words inside a longer sentence that is not `kept`."""
    replace, spared = replacing(replacements), set(map(wording, kept))
    # A word or two, such as "Yes.", can be part of any sentence.
    phrases = [one for one in map(wording, replacements) if len(one) >= _FEWEST_LETTERS_TO_BLANK]
    spared.update(wording(one) for new in replacements.values() for one in sentences(new))

    def blank(sentence: str) -> str:
        if (said := wording(sentence.strip(_AROUND_A_SENTENCE))) not in spared:
            for phrase in (phrase for phrase in phrases if phrase in said):
                sentence = re.sub(f"(?i){_whole(phrase)}", ERASED, sentence)
        return sentence

    return lambda text: "".join(map(blank, split_sentences(replace(text))))


def renaming(old_names: Iterable[str], new_name: str) -> Edit:
    """From "Noor Haddad" to "Layla Khan", "Noor" alone becomes "Layla" too."""
    full = {name.replace("’", "'"): new_name for name in (new_name, *old_names)}
    firsts = filter(None, map(first_name, full))
    alone = {first for first in firsts if first not in full and first not in new_name.split()}
    names = full | dict.fromkeys(alone, first_name(new_name) or new_name)
    pattern = re.compile("|".join(map(_whole, sorted(names, key=len, reverse=True))))

    def rename(match: re.Match[str]) -> str:
        """What may be a date, or someone with the same first name, is left to the model."""
        name, text, end = match[0].replace("’", "'"), match.string, match.end()
        is_date = name in MONTHS and _OF_A_DATE.search(text[max(match.start() - 6, 0) : end + 2])
        after = text[end : end + 3]
        is_namesake = name in alone and after[:1] == " " and after[1:].isalpha() and after.istitle()
        return match[0] if is_date or is_namesake else names[name]

    return lambda text: pattern.sub(rename, text)


def first_name(name: str) -> str | None:
    """ "Jane" for "Dr. Jane Doe", and nothing for "Dr. Doe" or "The Baron"."""
    words = [word for word in name.split() if not word.endswith(".")]
    return words[0] if len(words) > 1 and keywords(words[0]) else None


def mentions(text: str, name: str) -> bool:
    return re.search(_whole(name), text) is not None


def edit_strings(value: Any, edit: Edit) -> Any:
    """Every string in a JSON value. One that the edit empties leaves its list."""
    match value:
        case str():
            return edit(value)
        case dict():
            return {key: edit_strings(item, edit) for key, item in value.items()}
        case list():
            edited = ((item, edit_strings(item, edit)) for item in value)
            return [new for old, new in edited if new != "" or old == ""]
    return value


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def _whole(words: str) -> str:
    """A pattern that matches the words, but not inside a longer word."""
    edge = "".join(f"(?:(?<!{letter})|(?!{letter}))" for letter in (_LETTER, _KATAKANA))
    return edge + re.sub("['’]", "['’]", re.escape(words)) + edge
