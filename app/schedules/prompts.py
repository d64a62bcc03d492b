"""What the model is told when it outlines a week or plans a day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from app.adapters.ports import ChatMessage
from app.kit.macros import name_user
from app.kit.text import shorten
from app.kit.words import WEEKDAYS, say_day
from app.memory.models import Fact
from app.registry.models import Persona
from app.schedules.shapes import ShortDay, ShortOutline
from app.schedules.timetable import end_of

_OUTLINE_TASK = (
    "You outline the coming days of a fictional person as JSON: one line for each date given, in"
    " order. Most days are ordinary. Something that lasts, such as a trip, is named on each of its"
    " days, and goes on from the days before."
)
_DAY_TASK = (
    "You plan one day of a fictional person as JSON: blocks in order from waking, in local 24-hour"
    ' time, ending with their sleep (kind "sleep"), which may run past midnight. Be specific and'
    " true to their life, and leave room for what is already fixed. availability_mode says whether"
    " they can text: online, do_not_disturb (a glance at most) or offline. Most waking hours that"
    " are not work are online."
)

# A small model copies one example whole, and still borrows from two. So these could be anyone's.
_EXAMPLES = (
    ("Tom", "Tom likes cooking and walks.", "Shopping for food", "Going for a walk", "Cooking"),
    ("Ada", "Ada likes books and films.", "Reading", "Tidying up", "Watching a film"),
)


@dataclass(frozen=True)
class Brief:
    """Only the persona's own facts go in: a schedule is shared by every conversation."""

    persona: Persona
    zone: ZoneInfo
    facts: Sequence[Fact]
    threads: Sequence[Fact]
    recent: Sequence[Fact]
    fixed: Sequence[Fact]
    special_dates: Mapping[date, str]
    small: bool


def outline_prompt(
    brief: Brief, days: Sequence[date], lines_before: Sequence[str], tokens: int
) -> list[ChatMessage]:
    if brief.small:
        weeks = [
            ShortOutline(days=[*pastimes, "Errands", "Seeing friends", pastimes[0], "Resting"])
            for _, _, *pastimes in _EXAMPLES
        ]
        task = "You list seven things that a person does in a week"
        return _short_prompt(brief, task, "this week", "this week", weeks)
    dates = "Dates:\n" + "\n".join(_describe_day(brief, day) for day in days)
    before = "\n".join(["The days just before:", *lines_before]) if lines_before else ""
    return _prompt(brief, _OUTLINE_TASK, tokens, before, dates)


def day_prompt(
    brief: Brief, day: date, outlined: str | None, tomorrow: str | None, tokens: int
) -> list[ChatMessage]:
    if brief.small:
        days = [
            ShortDay(
                wakes_at=wakes_at,
                morning=morning,
                afternoon=afternoon,
                evening=evening,
                bedtime="23:00",
            )
            for wakes_at, (_, _, morning, afternoon, evening) in zip(
                ("06:00", "07:00"), _EXAMPLES, strict=True
            )
        ]
        when = f"on {_describe_day(brief, day)}" + (f", besides {outlined}" if outlined else "")
        return _short_prompt(brief, "You plan a person's day", "on Monday", when, days)
    return _prompt(
        brief,
        _DAY_TASK,
        tokens,
        f"Plan {_describe_day(brief, day)}.",
        f"In outline: {outlined}" if outlined else "",
        f"The day after: {tomorrow}" if tomorrow else "",
    )


def describe_event(event: Fact, zone: ZoneInfo) -> str:
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    until = f"{end:%H:%M}" if (end - start).days < 1 else f"{say_day(end)} {end:%H:%M}"
    return f"{WEEKDAYS[start.weekday()]} {start:%H:%M}-{until}: {event.statement}"


def _describe_day(brief: Brief, day: date) -> str:
    occasion = brief.special_dates.get(day)
    return f"{say_day(day)} ({shorten(occasion, 40)})" if occasion else say_day(day)


def _prompt(brief: Brief, task: str, tokens: int, *request: str) -> list[ChatMessage]:
    persona = brief.persona
    share = max(100, (tokens - 700) // 6)
    lists = {
        "Facts": [fact.statement for fact in brief.facts],
        "Under way, and to be followed up": [thread.statement for thread in brief.threads],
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
        *request,
    ]
    language = f" Write in {persona.language}." if persona.language else ""
    return [
        {"role": "system", "content": task + language},
        {"role": "user", "content": name_user("\n".join(filter(None, sections)), "a friend")},
    ]


def _short_prompt(
    brief: Brief, task: str, example_when: str, when: str, answers: Sequence[BaseModel]
) -> list[ChatMessage]:
    persona = brief.persona
    prompt: list[ChatMessage] = [
        {"role": "system", "content": f"{task} as JSON. Use only what is said about that person."}
    ]
    for (name, about, *_), answer in zip(_EXAMPLES, answers, strict=True):
        prompt.append({"role": "user", "content": f"{about}\nWhat is {name} doing {example_when}?"})
        prompt.append({"role": "assistant", "content": answer.model_dump_json()})
    about = shorten(name_user(persona.authored, "a friend"), 200)
    about += "".join(f" {shorten(thread.statement, 60)}" for thread in brief.threads[:1])
    question = f"{about}\nWhat is {persona.display_name} doing {when}?"
    return [*prompt, {"role": "user", "content": question}]
