"""What the model is told when it outlines a week or plans a day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from app.adapters.ports import ChatMessage
from app.kit.text import shorten
from app.kit.words import WEEKDAYS, say_day
from app.memory.models import Fact
from app.registry.models import Persona
from app.schedules.shapes import ShortBlock, ShortDay, ShortOutline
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
_SHORT_DAY_TASK = "You plan one day in a person's life as JSON, from morning to sleep."

_EXAMPLE_PERSON = "Tom is a baker in Leeds. He likes chess and running."
_EXAMPLE_OUTLINE = ShortOutline(
    days=[
        *("Baking, then a run", "Baking, then chess club", "Baking, then an early night"),
        *("Baking, then a run", "Baking, then dinner out", "A day off with friends", "Resting"),
    ]
)
_EXAMPLE_DAY = ShortDay(
    blocks=[
        ShortBlock(start=start, end=end, title=title, busy=busy)
        for start, end, title, busy in (
            ("07:00", "08:00", "Having breakfast", False),
            ("08:30", "16:00", "Baking bread", True),
            ("17:00", "18:30", "Running in the park", False),
            ("19:30", "22:00", "Playing chess", False),
            ("23:00", "07:00", "Sleeping", True),
        )
    ]
)


@dataclass(frozen=True)
class Brief:
    """Only the persona's own facts go in: a schedule is shared by every conversation."""

    persona: Persona
    zone: ZoneInfo
    facts: Sequence[Fact]
    recent: Sequence[Fact]
    fixed: Sequence[Fact]
    special_dates: Mapping[date, str]
    small: bool


def outline_prompt(
    brief: Brief, days: Sequence[date], lines_before: Sequence[str], tokens: int
) -> list[ChatMessage]:
    dates = "Dates:\n" + "\n".join(_describe_day(brief, day) for day in days)
    before = "\n".join(["The days just before:", *lines_before])
    request = _request(brief, tokens, before if lines_before and not brief.small else "", dates)
    example = f"{_EXAMPLE_PERSON}\nDates: Monday to Sunday", _EXAMPLE_OUTLINE.model_dump_json()
    return _prompt(brief, _OUTLINE_TASK, example, request)


def day_prompt(
    brief: Brief, day: date, outlined: str | None, tomorrow: str | None, tokens: int
) -> list[ChatMessage]:
    request = _request(
        brief,
        tokens,
        f"Plan {_describe_day(brief, day)}.",
        f"In outline: {outlined}" if outlined else "",
        f"The day after: {tomorrow}" if tomorrow and not brief.small else "",
    )
    example = f"{_EXAMPLE_PERSON}\nPlan Monday.", _EXAMPLE_DAY.model_dump_json()
    return _prompt(brief, _SHORT_DAY_TASK if brief.small else _DAY_TASK, example, request)


def describe_event(event: Fact, zone: ZoneInfo) -> str:
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    until = f"{end:%H:%M}" if (end - start).days < 1 else f"{say_day(end)} {end:%H:%M}"
    return f"{WEEKDAYS[start.weekday()]} {start:%H:%M}-{until}: {event.statement}"


def _describe_day(brief: Brief, day: date) -> str:
    occasion = brief.special_dates.get(day)
    return f"{say_day(day)} ({shorten(occasion, 40)})" if occasion else say_day(day)


def _request(brief: Brief, tokens: int, *task: str) -> str:
    persona = brief.persona
    share = max(100, (tokens - 700) // 5)
    if brief.small:
        sections = [shorten(persona.seed or persona.biography or "", 200)]
    else:
        lists = {
            "Facts": [fact.statement for fact in brief.facts],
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
        ]
    return "\n".join(filter(None, [*sections, *task]))


def _prompt(brief: Brief, task: str, example: tuple[str, str], request: str) -> list[ChatMessage]:
    language = f" Write in {brief.persona.language}." if brief.persona.language else ""
    prompt: list[ChatMessage] = [{"role": "system", "content": task + language}]
    if brief.small:
        prompt.append({"role": "user", "content": example[0]})
        prompt.append({"role": "assistant", "content": example[1]})
    return [*prompt, {"role": "user", "content": request}]
