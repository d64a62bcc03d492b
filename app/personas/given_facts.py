"""The facts that the caller gave, taken word for word. They outrank what a model invents."""

from collections.abc import Sequence
from datetime import datetime

from app.memory.models import SEED, Fact, Kind, Topic
from app.personas.schemas import PersonaFields
from app.text.strings import sentences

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


def given_fact(statement: str, source: str, now: datetime) -> Fact:
    return Fact(kind=Kind.BIOGRAPHY, statement=statement, source=source, occurred_at=now)


def given_facts(request: PersonaFields, now: datetime) -> list[Tagged]:
    hints = describe_hints(request.display_name, request.hints.model_dump())
    return [
        *((given_fact(sentence, SEED, now), ()) for sentence in sentences(request.seed or "")),
        *((given_fact(statement, SEED, now), [Topic(aspect)]) for aspect, statement in hints),
        *((given_fact(statement, "api", now), ()) for statement in dict.fromkeys(request.facts)),
    ]
