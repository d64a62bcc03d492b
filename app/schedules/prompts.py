"""What the model is told when it outlines a week or plans a day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from app.adapters.ports import Answer, ChatMessage, prompt_of
from app.memory.lately import Lately
from app.memory.models import Fact
from app.registry.models import Persona
from app.runtime import Models
from app.schedules.friends.wording import Circle
from app.schedules.shapes import Day, Outline
from app.schedules.timetable import FAR_FUTURE, end_of, outcome_of, with_description
from app.text.dates.wording import WEEKDAYS, say_day
from app.text.macros import name_user
from app.text.strings import shorten

_OUTLINE_TASK = """\
You outline the coming days of a fictional person as JSON: one line for each date given, in order. \
Say what they plan to do, and not how it goes. Most days are ordinary. Something that lasts, such \
as a trip, is named on each of its days, and goes on from the days before."""
_DAY_TASK = """\
You plan one day of a fictional person as JSON. Be specific and true to their life, and go on from \
what has happened lately.
- blocks: about ten, in order from waking, in local 24-hour time, ending with their sleep (kind \
"sleep"), which may run past midnight. What is already fixed gets no block: leave its time free.
  - title, description and topics: only what they know beforehand, never how it turns out.
  - kind: "special" for what they would mention days before or after, else "routine".
  - availability_mode: whether they can text: online, do_not_disturb (a glance at most) or \
offline. Most waking hours that are not work are online.
  - outcome: how it turned out, in one concrete sentence in the past tense, with names. Give one \
to each block that a friend would ask about, such as a test, an appointment or a date, and to one \
or two others, so that something under way moves on. Not all goes well. For the rest it is null. \
They learn it only when the block ends, so no other block's title or description may give it away.
- fixed_outcomes: likewise for each event under "Fixed events to decide", by its number."""
_OUTLINE_WITH_FRIENDS = """
Other people's plans are given too. Do not contradict them. What they plan with {name} is in \
{name}'s days. Add something with one of them, by name, only on a day that they have not planned."""
_DAY_WITH_FRIENDS = """
Other people's plans are given too. Do not contradict them.
- What one of them does with {name} gets a block at the same times, with the same outcome, told \
from {name}'s side, unless it is already fixed.
- Add something else with one of them only where their day is not planned yet, at an hour when \
they are likely to be free, and put their name in its title.
- Invent no other doings, results or news for them."""


@dataclass(frozen=True)
class Brief:
    """Only the persona's own facts go in: a schedule is shared by every conversation."""

    persona: Persona
    zone: ZoneInfo
    facts: Sequence[Fact]
    correction_note: str
    lately: Lately
    recent: Sequence[Fact]
    fixed: Sequence[Fact]
    undecided: Sequence[Fact]
    """Hand-written events that will end on these days, and have no outcome yet."""
    special_dates: Mapping[date, str]
    days: Sequence[date]
    """The week to outline, or the one day to plan."""
    outline_before: Sequence[str]
    outline_ahead: Sequence[str]
    """The outline's lines from the first of `days` on, as far as they are written."""
    circle: Circle | None = None


async def write_outline(models: Models, brief: Brief) -> Answer[Outline]:
    dates = "Dates:\n" + "\n".join(describe_day(brief, day) for day in brief.days)
    before = "\n".join(["The days just before:", *brief.outline_before])
    request = [before if brief.outline_before else "", dates]
    prompt = _prompt(brief, models.prompt_tokens(Outline, 700), *request, is_day_plan=False)
    return await models.chat.generate(prompt, Outline, max_tokens=700, background=True)


async def write_day(models: Models, brief: Brief) -> Answer[Day]:
    outlined = zip(("In outline", "The day after"), brief.outline_ahead, strict=False)
    request = [f"Plan {describe_day(brief, brief.days[0])}."]
    request += [f"{label}: {line}" for label, line in outlined if line]
    if undecided := [shorten(with_description(event), 150) for event in brief.undecided[:10]]:
        request += ["Fixed events to decide:", *(f"{n}. {e}" for n, e in enumerate(undecided))]
    prompt = _prompt(brief, models.prompt_tokens(Day, 2000), "\n".join(request), is_day_plan=True)
    return await models.chat.generate(prompt, Day, max_tokens=2000, background=True)


def describe_event(event: Fact, zone: ZoneInfo) -> str:
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    until = f"{end:%H:%M}" if (end - start).days < 1 else f"{say_day(end)} {end:%H:%M}"
    line = f"{WEEKDAYS[start.weekday()]} {start:%H:%M}-{until}: {event.statement}"
    return f"{line}. Outcome: {outcome}" if (outcome := outcome_of(event, FAR_FUTURE)) else line


def describe_day(brief: Brief, day: date) -> str:
    occasion = brief.special_dates.get(day)
    return f"{say_day(day)} ({shorten(occasion, 40)})" if occasion else say_day(day)


def _prompt(brief: Brief, tokens: int, *request: str, is_day_plan: bool) -> list[ChatMessage]:
    persona, circle = brief.persona, brief.circle
    task = _DAY_TASK if is_day_plan else _OUTLINE_TASK
    if circle:
        with_friends = _DAY_WITH_FRIENDS if is_day_plan else _OUTLINE_WITH_FRIENDS
        task += with_friends.format(name=persona.display_name)
    share = max(100, (tokens - 700) // (8 if circle else 6))
    lists = {
        "Facts": [fact.statement for fact in brief.facts],
        "Diary": [f"{e.metadata['date']}: {e.statement}" for e in brief.lately.entries],
        "Under way, and to be followed up": [t.statement for t in brief.lately.under_way],
        "Recent days": [describe_event(event, brief.zone) for event in brief.recent],
        "Already fixed": [describe_event(event, brief.zone) for event in brief.fixed],
    }
    sections = [
        f"{persona.display_name}, in the time zone {brief.zone.key}.",
        shorten(persona.biography or "", share),
        *(
            f"{name}:\n" + shorten("\n".join(lines), share)
            for name, lines in lists.items()
            if lines
        ),
        circle.in_words(2 * share, is_day_plan=is_day_plan) if circle else "",
        brief.correction_note,
        *request,
    ]
    language = f"\nWrite in {persona.language or 'the language of the biography'}."
    return prompt_of(task + language, name_user("\n\n".join(filter(None, sections)), "a friend"))
