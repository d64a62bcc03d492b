"""Every job by name, so that any package can ask for one that a higher package handles."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import Any, Self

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
    SCREENING = auto()
    IMPORTS = auto()


class Job(StrEnum):
    """A name, and a lane unless it is the quick one. The queue stores names, so none may change."""

    lane: Lane

    ANNOUNCE_AVAILABILITY = "availability.announce"
    CHECK_IN = "conversation.check_in"
    DELIVER_TURN = "turn.deliver", Lane.DELIVERY
    DESCRIBE = "message.describe", Lane.SENSES
    DRAW_IMAGE = "persona.draw", Lane.BACKGROUND
    EMBED_IMPORT = "history.embed", Lane.LEARNING
    ERASE_PERSON = "person.erase"
    FORGET_FRIEND = "persona.forget_friend"
    GENERATE_SCHEDULE = "schedule.generate", Lane.BACKGROUND
    IMPORT = "history.import", Lane.IMPORTS
    INDEX_FACTS = "memory.index"
    INITIALIZE_PERSONA = "persona.initialize", Lane.BACKGROUND
    LEARN = "conversation.keep_up", Lane.LEARNING
    NOTE_QUIET = "conversation.note_quiet"
    NOTE_UNSCREENED = "room.note_unscreened"
    NOTE_USE = "schedule.note_use"
    PASS_OVER_CONVERSATIONS = "persona.pass"
    PLAN_TURN = "turn.plan", Lane.PLANNING
    REFRESH_PERSON = "person.refresh"
    REINDEX = "memory.reindex", Lane.LEARNING
    REPLAY_CORRECTIONS = "persona.replay_corrections", Lane.BACKGROUND
    RETIME_TURNS = "turn.retime"
    RETRY = "job.retry"
    REWORD = "persona.reword", Lane.BACKGROUND
    SCHEDULE_AHEAD = "schedule.look_ahead"
    SCREEN = "message.screen", Lane.SCREENING
    SCREEN_IN_ROOM = "room.screen", Lane.SCREENING
    WAKE_TURNS = "turn.wake"
    WRITE_DIARY = "life.write_diary", Lane.BACKGROUND

    def __new__(cls, value: str, lane: Lane = Lane.QUICK) -> Self:
        job = str.__new__(cls, value)
        job._value_, job.lane = value, lane
        return job


@dataclass(frozen=True, eq=False)
class Alarm:
    """A column of times. A row's job runs from that time on, until the job moves or clears it."""

    job: Job
    time: Column[datetime]
    ids: Mapping[str, Column[Any]]
    """The handler's arguments, with the persona's or the room's id first."""
    only: ColumnElement[bool] | None = None
    grace: timedelta = timedelta()
    """How long the sweeper leaves a row to the timer that some process probably holds for it."""
    is_wall_time: bool = False


@dataclass(frozen=True)
class Chore:
    """Housekeeping that every worker repeats."""

    every_seconds: float
    run: Handler
