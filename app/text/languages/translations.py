"""The service's own sentences, by language."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter

Sentence = Literal[
    "ai_disclosure", "crisis", "reminder_not_set", "reminder_not_sent", "not_human", "no_photo"
]
_Lower = Annotated[str, StringConstraints(to_lower=True)]


class Translation(BaseModel):
    model_config = ConfigDict(extra="forbid", str_min_length=1)

    ai_disclosure: str | None = None
    crisis: str | None = None
    reminder_not_set: str | None = None
    reminder_not_sent: str | None = None


class _BuiltIn(Translation):
    names: list[str]
    """What a `language` setting may call it, besides its tag."""
    greetings: list[str] = []
    not_human: str
    no_photo: str


Translations = dict[_Lower, Translation]


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8-sig"))


BUILT_IN = TypeAdapter(dict[str, _BuiltIn]).validate_python(
    read_toml(Path(__file__).with_name("notices.toml"))
)

_TAG_BY_NAME = {name: tag for tag, one in BUILT_IN.items() for name in one.names}
_TAG_BY_GREETING = {word: tag for tag, one in BUILT_IN.items() for word in one.greetings}


def find_sentence(
    translations: Mapping[str, Translation], sentence: Sentence, language: str
) -> str | None:
    found = (getattr(translations.get(tag), sentence, None) for tag in _tags(language))
    return next(filter(None, found), None)


def language_of_greeting(text: str) -> str | None:
    first = re.search(r"\w+", text[:40].lower())
    return _TAG_BY_GREETING.get(first[0]) if first else None


def _tags(language: str) -> Iterator[str]:
    """From the narrowest: "pt_BR" gives pt-br and then pt, and "Spanish" gives es."""
    tag = language.strip().lower().replace("_", "-")
    while tag:
        yield tag
        yield _TAG_BY_NAME.get(tag, tag)
        tag = tag.rpartition("-")[0]
