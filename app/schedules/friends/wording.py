"""Friends' days, for the model that writes her outline, her day or her diary. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self
from zoneinfo import ZoneInfo

from app.memory.models import Fact
from app.registry.models import Persona
from app.runtime import Runtime
from app.schedules.days import generated_for
from app.schedules.friends.reading import Friend, involves, read_circle
from app.schedules.timetable import FAR_FUTURE, end_of, is_sleep, outcome_of, with_description
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.dates.wording import WEEKDAYS, say_day
from app.text.strings import estimate_tokens, one_line, quoted, share_out


@dataclass(frozen=True)
class Circle:
    """Her friends, and those who know her, on the days that are being written."""

    her: Persona
    zone: ZoneInfo
    days: Sequence[date]
    now: datetime
    friends: Sequence[Friend]

    @classmethod
    async def read(
        cls, runtime: Runtime, her: Persona, zone: ZoneInfo, days: Sequence[date]
    ) -> Self | None:
        """None if there is nobody. Hold no transaction meanwhile."""
        span = instant_at(days[0], 0, zone), instant_at(days[-1], DAY_MINUTES, zone)
        friends = await read_circle(runtime, her, *span)
        return cls(her, zone, days, runtime.clocks.story.now(), friends) if friends else None

    def shared(self) -> list[tuple[Friend, Fact]]:
        """The events that name her."""
        pairs = ((friend, event) for friend in self.friends for event in friend.events)
        return [(friend, event) for friend, event in pairs if involves(event, self.her)]

    def in_words(self, tokens: int, *, is_day_plan: bool = False) -> str:
        """Only her day plan learns how a shared event will go, since it has to have the same."""
        name, known_at = self.her.display_name, FAR_FUTURE if is_day_plan else self.now
        shared = share_out([self._shared(*one, known_at) for one in self.shared()], tokens // 2)
        known = [friend for friend in self.friends if friend.relation]
        each = (tokens - estimate_tokens("\n".join(shared))) // max(len(known), 1)
        sections = [self._about(friend, each) for friend in known]
        if shared:
            sections.append("\n".join([f"In other people's plans, with {name}:", *shared]))
        return "\n\n".join(sections)

    def _about(self, friend: Friend, tokens: int) -> str:
        name, relation = friend.persona.display_name, one_line(friend.relation or "", 30)
        lines = [self._day(friend, day) for day in self.days]
        lines += [
            f"- Outcome of {event.statement}: {outcome}"
            for event in friend.events
            if not involves(event, self.her) and (outcome := outcome_of(event, self.now))
        ]
        if entry := friend.diary:
            lines.append(f"- {name}'s diary, {entry.metadata['date']}: {quoted(entry.statement)}")
        heading = f"The plans of {name} ({relation}), on {self.her.display_name}'s clock:"
        return "\n".join([heading, *filter(None, share_out(lines, tokens))])

    def _day(self, friend: Friend, day: date) -> str:
        events = on_day(friend.events, day, self.zone)
        if len(self.days) == 1:
            said = [f"{hours_of(event, self.zone)} {event.statement}" for event in events]
        else:
            said = [*dict.fromkeys(event.statement for event in events if not is_sleep(event))]
        planned = (e for e in events if generated_for(e) and not is_sleep(e))
        if not (friend.has_routine or any(planned)):
            said.append("the rest is not planned yet" if said else "not planned yet")
        return f"- {say_day(day)}: {one_line('; '.join(said), 600) or 'nothing'}"

    def _shared(self, friend: Friend, event: Fact, known_at: datetime) -> str:
        whose = friend.persona.display_name
        if not friend.relation:
            relation = one_line(friend.persona.relations[self.her.space_name], 30)
            whose += f" (to whom {self.her.display_name} is {relation})"
        weekday = WEEKDAYS[event.occurred_at.astimezone(self.zone).weekday()]
        line = f"- {whose}, {weekday} {hours_of(event, self.zone)}: {with_description(event)}"
        outcome = outcome_of(event, known_at)
        return one_line(f"{line}. Outcome: {outcome}" if outcome else line, 350)


def on_day(events: Sequence[Fact], day: date, zone: ZoneInfo) -> list[Fact]:
    start, end = instant_at(day, 0, zone), instant_at(day, DAY_MINUTES, zone)
    return [event for event in events if event.occurred_at < end and end_of(event) > start]


def hours_of(event: Fact, zone: ZoneInfo) -> str:
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    if (end - start).days < 1:
        return f"{start:%H:%M}-{end:%H:%M}"
    return f"from {say_day(start)} {start:%H:%M} until {say_day(end)} {end:%H:%M}"
