from typing import Annotated

from pydantic import ConfigDict, Field

from app.kit.fields import Input, Text
from app.memory.lore.entries import MOST_ENTRIES, Book, Trigger
from app.personas.schemas import PersonaFields
from app.schedules.schemas import Routine


class LoreEntry(Input, Trigger):
    model_config = ConfigDict(extra="forbid")

    content: Text


class Definition(PersonaFields):
    """A field left out has its default. The id in the path outranks the one here."""

    facts: list[Text] = Field([], max_length=20_000)
    lore: Annotated[list[LoreEntry], Field(max_length=MOST_ENTRIES)] = []
    lorebook: Book | None = Field(None, description="How the lore is scanned for.")
    routine: Routine | None = None
