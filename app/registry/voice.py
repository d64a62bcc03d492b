"""How a persona texts."""

from typing import Annotated

from pydantic import Field

from app.kit.fields import Input, Line, Text
from app.registry.models import Persona

PLAIN_STYLE = "Casual, warm and brief, in everyday words."
MOST_SAMPLES = 50


class Voice(Input):
    style: Line = Field("", description="How the persona texts.")
    samples: Annotated[list[Text], Field(max_length=MOST_SAMPLES)] = []


def voice_of(persona: Persona) -> Voice:
    """A persona that was given no voice has a plain one."""
    given = Voice.model_construct(**persona.voice or {})
    return given if given.style or given.samples else Voice(style=PLAIN_STYLE)
