"""What the model answers with. It writes local wall times, and code does the zones."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from app.schedules.schemas import Mode
from app.schedules.tidying import Block
from app.text.dates.wall_time import normalize_time, to_minutes
from app.text.strings import one_line, wording

Clock = Annotated[
    str, Field(pattern=r"^([01][0-9]|2[0-4]):[0-5][0-9]$"), BeforeValidator(normalize_time)
]


class Outline(BaseModel):
    days: list[str] = Field(min_length=1)


class DraftBlock(BaseModel):
    start: Clock
    end: Clock
    title: str
    description: str = ""
    kind: Literal["routine", "special", "sleep"] = "routine"
    availability_mode: Mode
    topics: list[str] = []
    outcome: str | None = None

    def to_block(self) -> Block:
        """What is too long is cut here, so that it does not fail the whole day."""
        return Block(
            one_line(self.title, 50) or "Busy",
            to_minutes(self.start),
            to_minutes(self.end),
            self.availability_mode,
            is_sleep=self.kind == "sleep" or wording(self.title) == "sleep",
            kind="special" if self.kind == "special" else "routine",
            description=one_line(self.description, 150) or None,
            topics=tuple(filter(None, (one_line(topic, 50) for topic in self.topics[:10]))),
            outcome=self.outcome,
        )


class FixedOutcome(BaseModel):
    event: int
    outcome: str | None


class Day(BaseModel):
    blocks: list[DraftBlock] = Field(min_length=1)
    fixed_outcomes: list[FixedOutcome] = []
