"""Every job by name, so that any package can ask for one that a higher package handles."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import Any

from sqlalchemy import Column, ColumnElement

# Handlers run at least once, sometimes twice at once: each must be a conditional state change.
Handler = Callable[..., Awaitable[None]]


class Lane(Enum):
    """Each lane has its own slots, so that slow work never holds up quick work."""

    DELIVERY = auto()
    PLANNING = auto()
    QUICK = auto()
    BACKGROUND = auto()
    LEARNING = auto()
    SENSES = auto()


class Job(StrEnum):
    """The values are stored in the queue, so none may change."""

    ANNOUNCE_AVAILABILITY = "availability.announce"
    CHECK_IN = "conversation.check_in"
    DELIVER_TURN = "turn.deliver"
    DESCRIBE = "message.describe"
    DRAW_IMAGE = "persona.draw"
    GENERATE_SCHEDULE = "schedule.generate"
    INDEX_FACTS = "memory.index"
    INITIALIZE_PERSONA = "persona.initialize"
    LEARN = "conversation.keep_up"
    NOTE_QUIET = "conversation.note_quiet"
    NOTE_USE = "schedule.note_use"
    PLAN_TURN = "turn.plan"
    REINDEX = "memory.reindex"
    RETIME_TURNS = "turn.retime"
    RETRY = "job.retry"
    SCHEDULE_AHEAD = "schedule.look_ahead"
    SCREEN = "message.screen"
    WAKE_TURNS = "turn.wake"
    WRITE_DIARY = "life.write_diary"

    @property
    def lane(self) -> Lane:
        return _LANES.get(self, Lane.QUICK)


_LANES = {
    Job.DELIVER_TURN: Lane.DELIVERY,
    Job.PLAN_TURN: Lane.PLANNING,
    Job.INITIALIZE_PERSONA: Lane.BACKGROUND,
    Job.DRAW_IMAGE: Lane.BACKGROUND,
    Job.GENERATE_SCHEDULE: Lane.BACKGROUND,
    Job.WRITE_DIARY: Lane.BACKGROUND,
    Job.DESCRIBE: Lane.SENSES,
    Job.SCREEN: Lane.SENSES,
    Job.LEARN: Lane.LEARNING,
    Job.REINDEX: Lane.LEARNING,
}


@dataclass(frozen=True, eq=False)
class Alarm:
    """A column of times. A row's job runs from that time on, until the job moves or clears it."""

    job: Job
    time: Column[datetime]
    ids: Mapping[str, Column[Any]]
    """The handler's arguments, with `persona_id` first."""
    only: ColumnElement[bool] | None = None
    grace: timedelta = timedelta()
    """How long the sweeper leaves a row to the timer that some process probably holds for it."""
    is_wall_time: bool = False


@dataclass(frozen=True)
class Chore:
    """Housekeeping that every worker repeats."""

    every_seconds: float
    run: Handler
