"""The hours of sleep that a persona's own description gives, in English. Pure.

They hold on nights that have not been planned, such as the first.
"""

import re
from datetime import UTC, datetime
from functools import lru_cache

from app.memory.models import Fact, Kind
from app.registry.models import Persona
from app.schedules.schemas import Block
from app.text.dates.times import CLOCK, readings
from app.text.dates.wall_time import DAY_MINUTES, DAY_NAMES

ASSUMED = "assumed"

_A_NIGHT = 8 * 60
_MOST_READ = 6000
_AT = r"(?: \w+){0,2}? (?:by|at|around|about|before|after|from|is|until|till)(?: around| about)? "
_BED = re.compile(
    rf"\b(?:in bed|(?:go|goes|going|get|gets) to (?:bed|sleep)|asleep|bedtime|sleeps|turns in)"
    rf"{_AT}(?<!until )(?<!till )({CLOCK})(?: ?(?:to|until|till|-|–) ?({CLOCK}))?"
)
_WAKING = re.compile(
    rf"(?:\b(?:(?:is|gets|and|always|usually) up|wakes?|waking|rises)|['’]s up"
    rf"|\bsleeps(?= (?:in )?(?:until|till))){_AT}({CLOCK})"
)
_OF_SOMEONE_ELSE = re.compile(
    r"\b(?:sons?|daughters?|kids?|children|baby|twins|husband|wife|partner|mother|father|cat|dog"
    r"|parents|flatmate|roommate|town|village)\b[^.,;]*$"
)


def usual_sleep(persona: Persona) -> list[Fact]:
    """As a routine, if there is any. An author who turns `auto_schedule` off has the last word."""
    about = "\n".join(text[:_MOST_READ] for text in (persona.authored, persona.biography) if text)
    return _routine_in(about.lower()) if persona.auto_schedule else []


@lru_cache(500)
def _routine_in(about: str) -> list[Fact]:
    bed, waking = _first_of_her(_BED, about), _first_of_her(_WAKING, about)
    start = _nearest(bed[1], 60) if bed else None
    wakes_at = (bed and bed[2]) or (waking and waking[1])
    end = _nearest(wakes_at, 7 * 60 if start is None else start + _A_NIGHT) if wakes_at else None
    if start is None and end is not None:
        start = end - _A_NIGHT
    if start is None:
        return []
    if end is None or not 3 * 60 <= (end - start) % DAY_MINUTES <= 13 * 60:
        end = start + _A_NIGHT
    hours = ("{}:{:02}".format(*divmod(minutes % DAY_MINUTES, 60)) for minutes in (start, end))
    night = Block(
        title="Asleep",
        days=list(DAY_NAMES),
        start=next(hours),
        end=next(hours),
        availability_mode="offline",
    )
    return [
        Fact(
            id="usual_sleep",
            kind=Kind.ROUTINE,
            statement=night.title,
            source=ASSUMED,
            occurred_at=datetime.fromtimestamp(0, UTC),
            metadata={"blocks": [night.model_dump()]},
        )
    ]


def _first_of_her(pattern: re.Pattern[str], about: str) -> re.Match[str] | None:
    found = pattern.finditer(about)
    return next((m for m in found if not _OF_SOMEONE_ELSE.search(about[: m.start()][-30:])), None)


def _nearest(spoken: str, usual: int) -> int | None:
    """ "Ten" at night, but "two" in the morning."""

    def distance(minutes: int) -> int:
        return min((minutes - usual) % DAY_MINUTES, (usual - minutes) % DAY_MINUTES)

    return min(readings(spoken), key=distance, default=None)
