from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.events.schemas import EventType
from app.kit.fields import Input, Instant, Line
from app.schedules.schemas import Mode

Source = Literal["schedule", "manual", "tool", "default"]


class State(BaseModel):
    mode: Mode
    source: Source
    reason: str | None


class Current(State):
    until: datetime | None = Field(description="When the mode changes.")


class Next(BaseModel):
    at: datetime
    mode: Mode
    source: Source


class Availability(BaseModel):
    current: Current
    next: Next | None
    back_at: datetime | None = Field(
        None, description="While the persona is busy or offline: when it is next online, if ever."
    )


AVAILABILITY_CHANGED = EventType("availability.changed", Availability)


class PersonaAvailability(Availability):
    persona_id: str


class OverrideCreate(Input):
    mode: Mode
    reason: Line | None = None
    start_at: Instant | None = Field(None, description="Now, if left out.")
    end_at: Instant | None = Field(None, description="Until it is deleted, if left out.")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.start_at and self.end_at and self.end_at <= self.start_at:
            raise ValueError("`end_at` must be after `start_at`")
        return self


class Override(BaseModel):
    id: str
    mode: Mode
    source: Source
    reason: str | None
    start_at: datetime
    end_at: datetime | None
    conversation_id: str | None
