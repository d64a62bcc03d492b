"""A fact as one line of a prompt. Pure."""

from collections.abc import Collection, Sequence
from datetime import date

from app.conversations.planning.prompts import user_of
from app.conversations.planning.situation import Situation
from app.kit.macros import name_user
from app.kit.text import one_line
from app.kit.words import say_date, say_day
from app.memory.models import LORE, Fact, Kind
from app.memory.search.passages import passage
from app.schedules.timetable import end_of, with_description

# In letters, so that no script gets less, and then in tokens, so that it fits its allowance.
_LONGEST_MEMORY = (520, 300)
_LONGEST_NEIGHBOUR = (130, 45)
_LONGEST_REMINDER = (200, 100)
_LONGEST_LORE = 400
_LONGEST_EVENT = 160
_RELATIVE_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}


def memory_line(
    situation: Situation,
    fact: Fact,
    neighbours: Sequence[Fact],
    terms: Collection[str],
    *,
    small: bool,
) -> str:
    """Of a long text, it shows the passage that has the `terms`."""
    user, name = user_of(situation, small=small), situation.persona.display_name
    if fact.kind == Kind.SCHEDULE:
        return one_line(_schedule_line(situation, fact, small=small), _LONGEST_EVENT)
    if fact.source == LORE:
        return one_line(name_user(fact.statement, user), _LONGEST_LORE)
    longest = _LONGEST_REMINDER if small and fact.kind == Kind.MESSAGE else _LONGEST_MEMORY
    text = passage(fact.statement, terms, *longest)
    day = say_date(fact.occurred_at.astimezone(situation.user_zone))
    hers = f"{name}'s" if small else "your"
    match fact.kind:
        case Kind.BIOGRAPHY:
            return name_user(text, user)
        case Kind.DIARY:
            written = _day_in_words(situation, date.fromisoformat(fact.metadata["date"]))
            return f'{written}, from {hers} diary: "{text}"'
        case Kind.THREAD:
            return f"Going on in {hers} life: {text}"
        case Kind.MESSAGE if small:
            return f'{user} said earlier: "{text}"'
        case Kind.MESSAGE:
            in_order = sorted([fact, *neighbours], key=lambda one: (one.occurred_at, one.seq))
            return f"On {day}, " + ", then ".join(
                f"{'you' if one.source == 'persona' else user} said: "
                f'"{text if one is fact else passage(one.statement, terms, *_LONGEST_NEIGHBOUR)}"'
                for one in in_order
            )
    return text if small else f"{text} ({day})"


def _day_in_words(situation: Situation, day: date) -> str:
    return _RELATIVE_DAYS.get((day - situation.days.today).days) or say_day(day)


def _schedule_line(situation: Situation, event: Fact, *, small: bool) -> str:
    """It reads the same all day long."""
    zone, today = situation.persona.zone, situation.days.today
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    until = f"-{end:%H:%M}" if (end - start).days < 1 else f" until {say_day(end)}"
    name = situation.persona.display_name
    plan, done = (f", {name} plans", f", {name} did") if small else (", your plan", ", you did")
    tense = plan if start.date() > today else done if end.date() < today else ""
    day = _day_in_words(situation, start.date())
    return f"{day} {start:%H:%M}{until}{tense}: {with_description(event)}"
