"""Which of a model's lessons become facts, with what date, and in place of what. Pure.

It reads dates, so it runs in a thread.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from app.kit.wall_time import instant_at
from app.memory import importance
from app.memory.learning.prompts import Lesson
from app.memory.models import Fact, Kind, Topic
from app.memory.search.terms import gist
from app.spoken.days import days_named
from app.spoken.phrases import looks_back

_CONFIDENCE = 0.8
_NOON = 12 * 60


@dataclass
class Outcome:
    facts: list[Fact] = field(default_factory=list)
    topics: dict[str, list[Topic]] = field(default_factory=dict)
    outdated: list[Fact] = field(default_factory=list)
    """New facts that are history already, since something said later contradicts them."""


def weigh(
    lessons: Sequence[Lesson], messages: Sequence[Fact], known: Sequence[Fact], zone: ZoneInfo
) -> Outcome:
    current = {gist(fact.statement): fact for fact in known}
    outcome = Outcome()
    for lesson in lessons:
        sources = [messages[i] for i in sorted(set(lesson.messages)) if 0 <= i < len(messages)]
        # What one side says about the other is a guess, not a fact.
        own_words = [message for message in sources if message.source == lesson.about]
        key = gist(lesson.statement)
        if not own_words or not key or key in current:
            continue
        fact = _to_fact(lesson, sources, own_words[-1], zone)
        old = current.get(gist(lesson.replaces or ""))
        if old and old.source == "learned" and old.metadata.get("about") == lesson.about:
            if str(old.metadata.get("said_at")) > fact.metadata["said_at"]:
                outcome.outdated.append(fact)
            else:
                fact = replace(fact, supersedes=old.id)
                del current[gist(old.statement)]
        current[key] = fact
        outcome.facts.append(fact)
        outcome.topics[fact.id] = [
            Topic(topic.name, topic.category, tuple(topic.aliases), topic.parent)
            for topic in lesson.topics
        ]
    return outcome


def _to_fact(lesson: Lesson, sources: Sequence[Fact], said: Fact, zone: ZoneInfo) -> Fact:
    return Fact(
        kind=Kind.MEMORY,
        statement=lesson.statement.strip(),
        source="learned",
        confidence=_CONFIDENCE,
        importance=_importance(lesson),
        occurred_at=_time_spoken_of(lesson, said, zone),
        conversation_id=said.conversation_id,
        metadata={
            "about": lesson.about,
            "message_ids": [message.id for message in sources],
            "said_at": said.occurred_at.isoformat(timespec="microseconds"),
        },
    )


def _importance(lesson: Lesson) -> float:
    is_given = lesson.importance is not None and 0 <= lesson.importance <= 1
    return lesson.importance or 0 if is_given else importance.judge(lesson.statement)


def _time_spoken_of(lesson: Lesson, said: Fact, zone: ZoneInfo) -> datetime:
    said_on = said.occurred_at.astimezone(zone).date()
    named = days_named(said.statement, said_on, is_past=looks_back(said.statement))
    day = next((span.first for span in named if not span.first <= said_on <= span.last), said_on)
    with suppress(ValueError):
        if 1900 < (given := date.fromisoformat(lesson.date or "")).year < 2999:
            day = given
    return said.occurred_at if day == said_on else instant_at(day, _NOON, zone)
