"""A fact as one line of a prompt. Pure."""

from collections.abc import Collection, Sequence
from datetime import date, datetime

from app.conversations.planning.sections import Pronouns
from app.conversations.planning.situation import Situation
from app.memory.models import LORE, Fact, Kind, speaker_of
from app.memory.search.passages import passage
from app.registry.rooms import room_of
from app.schedules.timetable import end_of, outcome_of, with_description
from app.text.dates.wording import say_date, say_day
from app.text.macros import name_user
from app.text.strings import one_line, quoted

# In letters, so that no script gets less, and then in tokens, so that it fits its allowance.
LONGEST_MEMORY = (520, 300)
_LONGEST_NEIGHBOUR = (130, 45)
_LONGEST_LORE = 400
_LONGEST_EVENT = 160
_YOU = Pronouns("you", "your")
_RELATIVE_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}


def lore_line(situation: Situation, entry: Fact, tokens: int = _LONGEST_LORE) -> str:
    return one_line(name_user(entry.statement, situation.user_name), tokens)


def memory_line(
    situation: Situation,
    fact: Fact,
    neighbours: Sequence[Fact],
    terms: Collection[str],
    her: Pronouns = _YOU,
) -> str:
    """Of a long text, it shows the passage that has the `terms`."""
    user = situation.user_name
    if fact.kind == Kind.SCHEDULE:
        return one_line(_schedule_line(situation, fact, her), _LONGEST_EVENT)
    if fact.source == LORE:
        return lore_line(situation, fact)
    text = passage(fact.statement, terms, *LONGEST_MEMORY)
    day = say_date(fact.occurred_at.astimezone(situation.user_zone))
    match fact.kind:
        case Kind.BIOGRAPHY:
            return name_user(text, user)
        case Kind.DIARY:
            written = _day_in_words(situation, date.fromisoformat(fact.metadata["date"]))
            return f'{written}, from {her.whose} diary: "{text}"'
        case Kind.THREAD:
            return f"Going on in {her.whose} life: {text}"
        case Kind.MESSAGE:
            in_order = sorted([fact, *neighbours], key=lambda one: (one.occurred_at, one.seq))
            is_apart = room_of(fact.conversation_id) and not situation.room
            return f"On {day}{' in a group chat' if is_apart else ''}, " + ", then ".join(
                f"{her.subject if one.source == 'persona' else speaker_of(one) or user} said: "
                + quoted(
                    text if one is fact else passage(one.statement, terms, *_LONGEST_NEIGHBOUR)
                )
                for one in in_order
            )
    # What was learned has its own date in its words, and that may be no more than a month.
    if said_at := fact.metadata.get("said_at"):
        day = "said " + say_date(datetime.fromisoformat(said_at).astimezone(situation.user_zone))
    return f"{text} ({day})"


def _day_in_words(situation: Situation, day: date) -> str:
    return _RELATIVE_DAYS.get((day - situation.days.today).days) or say_day(day)


def _schedule_line(situation: Situation, event: Fact, her: Pronouns) -> str:
    """It reads the same all day long."""
    zone, today = situation.persona.zone, situation.days.today
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    until = f"-{end:%H:%M}" if (end - start).days < 1 else f" until {say_day(end)}"
    plan, done = f", {her.whose} plan", f", {her.subject} did"
    tense = plan if start.date() > today else done if end.date() < today else ""
    day = _day_in_words(situation, start.date())
    outcome = outcome_of(event, situation.now) if end.date() < today else None
    return f"{day} {start:%H:%M}{until}{tense}: {with_description(event)} {outcome or ''}"
