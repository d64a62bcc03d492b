"""Announced from here, since every change to a schedule is a change to its facts."""

from collections.abc import Iterable

from pydantic import BaseModel

from app.events.log import publish_once
from app.events.schemas import EventType
from app.memory.models import Fact, Kind
from app.registry.spaces import Space


class ScheduleChange(BaseModel):
    """Read the schedule again."""


SCHEDULE_CHANGED = EventType("schedule.changed", ScheduleChange)

_OF_THE_SCHEDULE = (Kind.SCHEDULE, Kind.SCHEDULE_DELETED, Kind.ROUTINE)


def announce_changes(space: Space, changed: Iterable[Fact]) -> None:
    """An appointment is news to its own conversation alone."""
    for scope in {fact.conversation_id for fact in changed if fact.kind in _OF_THE_SCHEDULE}:
        publish_once(space, SCHEDULE_CHANGED, ScheduleChange(), scope)
