"""What she has promised one user, and the rules for changing it. Pure.

A writer tries its calls here before she says anything, so she never agrees to what is refused.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from app.conversations import plan
from app.conversations.models import Turn
from app.memory.models import Fact
from app.registry.settings import Settings
from app.text.strings import one_line

_MOST_OPEN = 10
FURTHEST = timedelta(days=366)
_LONGEST_APPOINTMENT = timedelta(hours=12)
_MINUTE = timedelta(minutes=1)
_SATURDAY = 5
_STEPS: dict[plan.Repeat, relativedelta] = {
    "daily": relativedelta(days=1),
    "weekdays": relativedelta(days=1),
    "weekly": relativedelta(weeks=1),
    "monthly": relativedelta(months=1),
}


class RefusedError(Exception):
    """Its text is the reason, which the model and the trace are given."""


class Promise(NamedTuple):
    at: datetime
    about: str
    id: str = ""
    """Of its turn or its event, once it is stored."""


class Agenda:
    def __init__(
        self,
        turn: Turn,
        settings: Settings,
        follow_ups: Sequence[Turn],
        appointments: Sequence[Fact],
    ) -> None:
        self._turn, self._settings = turn, settings
        # A time that passes only while she is typing is not refused.
        self._now = turn.progress.planning_at or turn.created_at
        self.follow_ups = [
            Promise(one.arrived_at, one.context or "", one.id)
            for one in follow_ups
            if one.is_promised
        ]
        self.appointments = [Promise(e.occurred_at, e.statement, e.id) for e in appointments]

    @property
    def is_following_up(self) -> bool:
        return self._turn.kind == "follow_up" and not self._turn.message_ids

    def why_not(self, tool: str) -> str | None:
        """Why she may not call this tool at all in this turn, if she may not."""
        if not (reason := self.why_withheld(tool)) and tool == "follow_up" and self.is_following_up:
            return "One follow-up cannot lead to another until the user writes."
        return reason

    def why_withheld(self, tool: str) -> str | None:
        """A reason that outlasts this turn."""
        if tool == "follow_up":
            if not self._settings.may_follow_up:
                cause = "the user is a `minor`" if self._settings.minor else "`follow_ups` is off"
                return f"No follow-up is sent, since {cause}."
            if len(self.follow_ups) >= _MOST_OPEN:
                return f"Too many: {_MOST_OPEN} follow-ups are already waiting."
        if tool == "make_appointment" and len(self.appointments) >= _MOST_OPEN:
            return f"Too many: {_MOST_OPEN} appointments are already made."
        return None

    def apply(self, call: plan.PromiseCall) -> set[str]:
        """Gives the ids of the promises that it ends. A call that is refused changes nothing."""
        before = self.follow_ups, self.appointments
        try:
            self._apply(call)
        except RefusedError:
            self.follow_ups, self.appointments = before
            raise
        left = {*self.follow_ups, *self.appointments}
        return {one.id for promises in before for one in promises if one not in left}

    def coming(self, written: str, furthest: timedelta = FURTHEST) -> datetime:
        if (at := read_time(written, self._settings.zone)) is None:
            raise RefusedError("Its time is not a date and time such as 2027-03-04T18:00.")
        if at <= self._now - _MINUTE:
            raise RefusedError("Its time is in the past.")
        if at - self._now > furthest:
            raise RefusedError("Its time is more than a year away.")
        return at

    def _apply(self, call: plan.PromiseCall) -> None:
        match call:
            case plan.FollowUp():
                if call.repeat and not call.user_asked:
                    raise RefusedError("Only a follow-up that the user asked for may repeat.")
                new = Promise(self.coming(call.at), subject_of(call))
                self.follow_ups = self._without(self.follow_ups, call.replaces, new)
                self._check(call.name)
                self.follow_ups = [*self.follow_ups, new]
            case plan.MakeAppointment():
                new = Promise(self.coming(call.start), subject_of(call))
                if not timedelta() < self.coming(call.end) - new.at <= _LONGEST_APPOINTMENT:
                    raise RefusedError("An appointment ends after it starts, and within 12 hours.")
                self.appointments = self._without(self.appointments, call.replaces, new)
                self._check(call.name)
                self.appointments = [*self.appointments, new]
            case plan.DropPromise():
                promised = [*self.follow_ups, *self.appointments]
                if not (found := self._named(promised, call.at, call.about)) and promised:
                    raise RefusedError("Nothing was promised for that time.")
                self.follow_ups = [one for one in self.follow_ups if one not in found]
                self.appointments = [one for one in self.appointments if one not in found]
            case plan.PauseOpeners(until=str(until)):
                self.coming(until, timedelta.max)

    def _check(self, tool: str) -> None:
        if reason := self.why_not(tool):
            raise RefusedError(reason)

    def _without(self, made: list[Promise], replaces: str | None, new: Promise) -> list[Promise]:
        """Less the one that is moved, and one that is made again in the same words."""
        ended = self._named(made, replaces or "", new.about)
        ended += [one for one in made if abs(one.at - new.at) < _MINUTE and _is(one, new.about)]
        return [one for one in made if one not in ended]

    def _named(self, made: Sequence[Promise], written: str, about: str) -> list[Promise]:
        at = read_time(written, self._settings.zone)
        then = [one for one in made if at and timedelta() <= one.at - at < _MINUTE]
        if len(then) > 1 and about and not (then := [one for one in then if _is(one, about)]):
            raise RefusedError("Several promises are at that time. Copy the words of one exactly.")
        return then


def read_time(written: str, zone: ZoneInfo) -> datetime | None:
    """The model writes the user's wall time."""
    try:
        at = datetime.fromisoformat(written.strip())
        at = at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return at if at.year < 2999 else None


def subject_of(call: plan.FollowUp | plan.MakeAppointment) -> str:
    if isinstance(call, plan.FollowUp):
        return one_line(call.about, 150) or "The text that was promised"
    return " ".join(call.title.split())[:100] or "An appointment"


def _is(promise: Promise, about: str) -> bool:
    return promise.about.casefold().split() == about.casefold().split()


def next_time(repeat: plan.Repeat, first: datetime, zone: ZoneInfo, after: datetime) -> datetime:
    """Counted from the `first` wall time, so a short month or a skipped hour moves no later one."""
    count, wall = 0, first
    while (at := wall.replace(tzinfo=zone).astimezone(UTC)) <= after or (
        repeat == "weekdays" and wall.weekday() >= _SATURDAY
    ):
        count += 1
        wall = first + _STEPS[repeat] * count
    return at
