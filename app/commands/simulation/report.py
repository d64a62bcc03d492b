"""One page that shows how the days went, and the event log beside it."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from pathlib import Path
from statistics import median
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.commands.simulation.chats import InARoom
from app.commands.simulation.story import Story
from app.conversations import service as conversations
from app.conversations.message_schemas import MessageView
from app.conversations.models import Turn
from app.conversations.schemas import Relationship, UserSettings
from app.conversations.store import queries
from app.life.reading import read_diary
from app.registry.models import Persona
from app.registry.settings import Settings
from app.registry.spaces import Space, open_space
from app.schedules.timetable import load_timetable
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.dates.wording import say_day

_EVERYTHING = 10**9


@dataclass(frozen=True)
class Said:
    message: MessageView
    turn: Turn | None
    """For the first bubble of a turn."""
    seconds: float | None
    """For the first bubble of a reply: since the user's first message."""


@dataclass(frozen=True)
class Life:
    """One persona's part of the story."""

    persona: Persona
    settings: Settings | UserSettings | None
    turns: Sequence[Turn]
    """Newest first."""
    days: dict[date, dict[str, Any]]
    relationship: Relationship


async def write(story: Story, days: Sequence[date], stopped: str | None, out: Path) -> None:
    lives = []
    for persona_id in story.personas:
        async with open_space(story.runtime, persona_id, "consistent") as space:
            lives.append(await _read_life(space, story.conversation_id, days))
    shown, zone = _gather(story, lives, days), lives[0].persona.zone
    pages = Environment(
        loader=PackageLoader("app.commands.simulation", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "clock": lambda at: f"{at.astimezone(zone):%H:%M}",
        "moment": lambda at: f"{at.astimezone(zone):%a %d %b, %H:%M}",
        "day": say_day,
        "duration": _say_duration,
    }
    page = pages.get_template("report.html.jinja").render(shown, stopped=stopped)
    lines = "".join(f"{event.model_dump_json()}\n" for event in story.events)
    for name, text in (("report.html", page), ("events.jsonl", lines)):
        await asyncio.to_thread((out / name).write_text, text, encoding="utf-8")


async def _read_life(space: Space, conversation_id: str, days: Sequence[date]) -> Life:
    zone = space.persona.zone
    diary = {entry.date: entry for entry in await read_diary(space, days[0], days[-1], len(days))}
    bounds = [instant_at(day, 0, zone) for day in days] + [instant_at(days[-1], DAY_MINUTES, zone)]
    timetable = await load_timetable(space, bounds[0], bounds[-1], conversation_id)
    return Life(
        persona=space.persona,
        settings=(await conversations.describe(space, conversation_id)).settings,
        turns=await queries.list_turns(space, conversation_id, None, _EVERYTHING, None),
        days={
            day: {"events": list(timetable.events(start, end)), "diary": diary.get(day)}
            for day, start, end in zip(days, bounds, bounds[1:], strict=False)
        },
        relationship=await conversations.describe_relationship(space, conversation_id),
    )


def _gather(story: Story, lives: Sequence[Life], days: Sequence[date]) -> dict[str, Any]:
    zone = lives[0].persona.zone
    turns = sorted((t for life in lives for t in life.turns[::-1]), key=lambda t: t.created_at)
    chat = _with_turns(story.chat, turns)
    sections = [
        {
            "date": day,
            "chat": [said for said in chat if _day_of(zone, said.message.sent_at, days) == day],
            "tokens": story.tokens_by_day.get(day, 0),
        }
        for day in days
    ]
    delays = sorted(said.seconds for said in chat if said.seconds is not None)
    return {
        "room": story.room if isinstance(story, InARoom) else None,
        "lives": lives,
        "names": {life.persona.id: life.persona.display_name for life in lives},
        "days": sections,
        "messages": len(chat),
        "authors": Counter(one.author.name for one in story.chat if one.author).most_common(),
        "openers": sum(bool(said.turn and said.turn.kind == "proactive") for said in chat),
        "promises": [_promise(turn, turns) for turn in turns if turn.kind == "follow_up"],
        "refusals": [(t, r) for t in turns for r in t.progress.tool_results if r.reason],
        "failures": [turn for turn in turns if turn.status == "failed"],
        "delays": delays and (median(delays), delays[len(delays) * 9 // 10], delays[-1]),
    }


def _with_turns(chat: Sequence[MessageView], turns: Sequence[Turn]) -> list[Said]:
    sent_at = {message.id: message.sent_at for message in chat}
    begun = {turn.progress.sent[0].message_id: turn for turn in turns if turn.progress.sent}
    found = []
    for message in chat:
        turn = begun.get(message.id)
        asked_at = sent_at.get(turn.message_ids[0]) if turn and turn.message_ids else None
        seconds = (message.sent_at - asked_at).total_seconds() if asked_at else None
        found.append(Said(message, turn, seconds))
    return found


def _promise(turn: Turn, turns: Sequence[Turn]) -> dict[str, Any]:
    """A promise and when it was kept. If the user interrupted it, the next reply counts."""
    keeper = turn
    while keeper.status == "interrupted" and not keeper.progress.sent:
        keeper = next(other for other in turns if other.id == keeper.superseded_by)
    sent = keeper.progress.sent
    return {"turn": turn, "kept_at": sent[0].sent_at if sent else None}


def _day_of(zone: tzinfo, at: datetime, days: Sequence[date]) -> date:
    """The user's first and last days may begin before hers, or end after."""
    return min(max(at.astimezone(zone).date(), days[0]), days[-1])


def _say_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
