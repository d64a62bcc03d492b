"""What the model is told when it outlines a week or plans a day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from app.adapters.ports import Answer, ChatMessage
from app.kit.macros import name_user
from app.kit.text import shorten
from app.kit.words import WEEKDAYS, say_day
from app.memory.models import Fact
from app.registry.models import Persona
from app.runtime import Models
from app.schedules.shapes import Day, Outline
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
    days: Sequence[date]
    """The week to outline, or the one day to plan."""
    outline_before: Sequence[str]
    outline_ahead: Sequence[str]
    """The outline's lines from the first of `days` on, as far as they are written."""


async def write_outline(models: Models, brief: Brief) -> Answer[Outline]:
    dates = "Dates:\n" + "\n".join(describe_day(brief, day) for day in brief.days)
    before = "\n".join(["The days just before:", *brief.outline_before])
    request = [before if brief.outline_before else "", dates]
    prompt = _prompt(brief, _OUTLINE_TASK, models.prompt_tokens(Outline, 700), *request)
    return await models.chat.generate(prompt, Outline, max_tokens=700, background=True)


async def write_day(models: Models, brief: Brief) -> Answer[Day]:
    outlined = zip(("In outline", "The day after"), brief.outline_ahead, strict=False)
    request = [f"Plan {describe_day(brief, brief.days[0])}."]
    request += [f"{label}: {line}" for label, line in outlined if line]
    prompt = _prompt(brief, _DAY_TASK, models.prompt_tokens(Day, 2000), *request)
    return await models.chat.generate(prompt, Day, max_tokens=2000, background=True)


def describe_event(event: Fact, zone: ZoneInfo) -> str:
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    until = f"{end:%H:%M}" if (end - start).days < 1 else f"{say_day(end)} {end:%H:%M}"
    return f"{WEEKDAYS[start.weekday()]} {start:%H:%M}-{until}: {event.statement}"


def describe_day(brief: Brief, day: date) -> str:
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
