"""The facts that the caller gave, taken word for word. They outrank what a model invents."""

import re
from collections.abc import Sequence
from datetime import datetime

from app.memory.models import Fact, Kind, Topic
from app.personas.schemas import PersonaCreate

Tagged = tuple[Fact, Sequence[Topic]]

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[DMJS][rst]\.)(?<!\bMrs\.)(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])|\n+"
)
_HINT_FORMS = {
    "personality": "{name}'s personality: {hint}",
    "history": "{name}'s past: {hint}",
    "values": "{name} values {hint}",
    "likes": "{name} likes {hint}",
    "dislikes": "{name} dislikes {hint}",
    "relationships": "In {name}'s life: {hint}",
}


def sentences(text: str) -> list[str]:
    parts = (part.strip(" \t\r-*•") for part in _SENTENCE_END.split(text))
    return list(dict.fromkeys(part for part in parts if any(map(str.isalnum, part))))


def describe_hints(name: str, hints: dict[str, list[str]]) -> list[tuple[str, str]]:
    """Each hint as a statement, with the aspect that it was given under."""
    return [
        (aspect, form.format(name=name, hint=hint))
        for aspect, form in _HINT_FORMS.items()
        for hint in hints.get(aspect, ())
    ]


def given_facts(request: PersonaCreate, now: datetime) -> list[Tagged]:
    def fact(statement: str, source: str) -> Fact:
        return Fact(kind=Kind.BIOGRAPHY, statement=statement, source=source, occurred_at=now)

    hints = describe_hints(request.display_name, request.hints.model_dump())
    return [
        *((fact(sentence, "seed"), ()) for sentence in sentences(request.seed or "")),
        *((fact(statement, "seed"), [Topic(aspect)]) for aspect, statement in hints),
        *((fact(statement, "api"), ()) for statement in dict.fromkeys(request.facts)),
    ]
