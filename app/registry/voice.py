"""How a persona texts and speaks."""

from typing import Annotated, Any

from pydantic import Field

from app.kit.fields import Input, Line, Name, Text
from app.registry.models import Persona

PLAIN_STYLE = "Casual, warm and brief, in everyday words."
MOST_SAMPLES = 50


class Voice(Input):
    style: Line = Field("", description="How the persona texts.")
    samples: Annotated[list[Text], Field(max_length=MOST_SAMPLES)] = []
    speech: Name | None = Field(
        None,
        exclude_if=lambda name: name is None,
        description="The name of her voice at the speech endpoint. Voice notes need one.",
    )

    def to_columns(self) -> dict[str, Any]:
        """How she texts and how she speaks are set apart: to give one leaves the other."""
        spoken = {"speech": self.speech} if "speech" in self.model_fields_set else {}
        is_only_spoken = self.model_fields_set == {"speech"}
        return spoken if is_only_spoken else spoken | {"voice": self.model_dump(exclude={"speech"})}


def voice_of(persona: Persona) -> Voice:
    """A persona that was given no voice has a plain one."""
    given = Voice.model_construct(**persona.voice or {}, speech=persona.speech)
    is_given = given.style or given.samples
    return given if is_given else Voice(style=PLAIN_STYLE, speech=persona.speech)
