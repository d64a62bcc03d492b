"""Every job by name, so that any package can enqueue one that a higher package handles."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, StrEnum

# Handlers run at least once, sometimes twice at once: each must be a conditional state change.
Handler = Callable[..., Awaitable[None]]


class Lane(Enum):
    """Each lane has its own slots, so that slow work never holds up quick work."""

    QUICK = 40
    PLANNING = 200
    BACKGROUND = 8
    UPKEEP = 16


class Job(StrEnum):
    ANNOUNCE_AVAILABILITY = "availability.announce"
    DELIVER_TURN = "turn.deliver"
    DRAW_IMAGE = "persona.draw"
    GENERATE_SCHEDULE = "schedule.generate"
    INDEX_FACTS = "memory.index"
    INITIALIZE_PERSONA = "persona.initialize"
    KEEP_UP = "conversation.keep_up"
    REINDEX = "memory.reindex"
    NOTE_USE = "schedule.note_use"
    PLAN_TURN = "turn.plan"
    WAKE_TURNS = "turn.wake"

    @property
    def lane(self) -> Lane:
        return _LANES.get(self, Lane.QUICK)

    @property
    def is_punctual(self) -> bool:
        """Whether a timer in the process runs it when it is due soon.

        Such a job is not queued: its row says when it is due, and a sweep finds it if that passes.
        """
        return self in (Job.PLAN_TURN, Job.DELIVER_TURN)


_LANES = {
    Job.PLAN_TURN: Lane.PLANNING,
    Job.INITIALIZE_PERSONA: Lane.BACKGROUND,
    Job.KEEP_UP: Lane.UPKEEP,
    Job.REINDEX: Lane.UPKEEP,
    Job.DRAW_IMAGE: Lane.BACKGROUND,
    Job.GENERATE_SCHEDULE: Lane.BACKGROUND,
}


@dataclass(frozen=True)
class Chore:
    """Upkeep that every worker repeats."""

    every_seconds: float
    run: Handler
