"""The facts that the caller gave, taken word for word. They outrank what a model invents."""

from collections.abc import Sequence
from datetime import datetime

from app.kit.text import sentences
from app.memory.models import Fact, Kind, Topic
from app.personas.schemas import PersonaCreate

Tagged = tuple[Fact, Sequence[Topic]]

_HINT_FORMS = {
    "personality": "{name}'s personality: {hint}",
    "history": "{name}'s past: {hint}",
    "values": "{name} values {hint}",
    "likes": "{name} likes {hint}",
    "dislikes": "{name} dislikes {hint}",
    "relationships": "In {name}'s life: {hint}",
}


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
