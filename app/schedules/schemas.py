from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.events.schemas import EventType
from app.kit.fields import Id, Input, Instant, Line, Name, Zone
from app.schedules.models import Generation, GenerationStatus
from app.text.dates.wall_time import Days, WallTime

Mode = Literal["online", "do_not_disturb", "offline"]
EventKind = Literal["routine", "special"]
# A year inside the range of an `Instant`, so that every day fits in every zone.
Day = Annotated[date, Field(ge=date(1901, 1, 1), le=date(2998, 12, 31))]


class Activity(Input):
    title: Name
    description: Line | None = None
    availability_mode: Mode = "online"
    availability_reason: Line | None = Field(None, description="The title, if left out.")
    topics: Annotated[list[Name], Field(max_length=20)] = []
    metadata: dict[str, Any] = {}


class EventCreate(Activity):
    start_at: Instant
    end_at: Instant
    kind: EventKind = "special"
    conversation_id: Id | None = Field(None, description="Makes it that user's appointment.")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end_at <= self.start_at:
            raise ValueError("`end_at` must be after `start_at`")
        return self


class ScheduleEvent(BaseModel):
    id: str
    title: str
    description: str | None
    start_at: datetime
    end_at: datetime
    availability_mode: Mode
    availability_reason: str | None
    kind: EventKind
    topics: list[str]
    metadata: dict[str, Any]
    source: str = Field(description="`api`, `generated`, `routine` or `tool`.")
    conversation_id: str | None = None


class Block(Activity):
    """It belongs to the day that it starts on. An end before its start is on the next day."""

    days: Days
    start: WallTime
    end: WallTime

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.start == self.end or (self.start, self.end) == ("24:00", "00:00"):
            raise ValueError("`start` and `end` are the same; a whole day is 00:00 to 24:00")
        return self


class Routine(Input):
    blocks: Annotated[list[Block], Field(max_length=200)]


class SpecialDate(Input):
    date: Day
    name: Name


class GenerateRequest(Input):
    scope: Literal["day", "week", "month"]
    anchor_date: Day | None = Field(None, description="The first day. Today, if left out.")
    timezone: Zone | None = None
    special_dates: Annotated[list[SpecialDate], Field(max_length=400)] = []


class GenerationView(BaseModel):
    id: str
    status: GenerationStatus
    reason: str | None
    first_day: date
    last_day: date
    timezone: str
    days: int
    days_done: int
    automatic: bool

    @classmethod
    def of(cls, generation: Generation, **more: Any) -> Self:
        last_day = generation.first_day + timedelta(days=generation.days - 1)
        return cls(**vars(generation), last_day=last_day, **more)


SCHEDULE_EVENTS = {
    "completed": EventType("schedule.generated", GenerationView),
    "failed": EventType("schedule.failed", GenerationView),
}


class GenerationResult(GenerationView):
    items: list[ScheduleEvent] = Field(description="The events made, once it is completed.")


class PruneRequest(Input):
    before: Instant | None = Field(None, description="Now, if left out.")


class PruneResult(BaseModel):
    pruned: int
