"""Which of a model's lessons become facts, with what date, and in place of what. Pure.

It reads dates, so it runs in a thread.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from app.memory import importance
from app.memory.learning.prompts import Lesson
from app.memory.models import Fact, Kind, Topic
from app.memory.sources import Sources
from app.text.dates.days import span_told, span_written
from app.text.dates.wall_time import instant_at
from app.text.strings import one_line, wording

_CONFIDENCE = 0.8
_NOON = 12 * 60
_AUTHOR = ("speaker", "person_id")


@dataclass
class Outcome:
    facts: list[Fact] = field(default_factory=list)
    topics: dict[str, list[Topic]] = field(default_factory=dict)
    markers: list[Fact] = field(default_factory=list)
    """They retire the facts that something said later contradicts."""


def weigh(
    lessons: Sequence[Lesson], messages: Mapping[int, Fact], known: Sequence[Fact], zone: ZoneInfo
) -> Outcome:
    current = {wording(fact.statement): fact for fact in known}
    outcome = Outcome()
    for lesson in lessons:
        sources = [messages[number] for number in sorted(messages.keys() & lesson.messages)]
        # What one side says about the other is a guess, not a fact.
        own_words = [message for message in sources if message.source == lesson.about]
        if not own_words or not (key := wording(lesson.statement)):
            continue
        fact = _to_fact(lesson, sources, own_words[-1], zone)
        old = current.get(wording(str(lesson.replaces or "")))
        old = old if old and old.source == "learned" else None
        is_stale = old and str(old.metadata.get("said_at")) > fact.metadata["said_at"]
        if old and not is_stale:
            del current[wording(old.statement)]
            fact = replace(fact, supersedes=old.id)
        if key in current:
            if old and not is_stale:
                outcome.markers.append(Sources.of(fact).ending(old, fact.conversation_id))
            continue
        if old and is_stale:
            outcome.markers.append(Sources.of(old).ending(fact, old.conversation_id))
        else:
            current[key] = fact
        outcome.facts.append(fact)
        outcome.topics[fact.id] = [topic.to_topic() for topic in lesson.topics]
    return outcome


def _to_fact(lesson: Lesson, sources: Sequence[Fact], said: Fact, zone: ZoneInfo) -> Fact:
    fact = Fact(
        kind=Kind.MEMORY,
        statement=one_line(lesson.statement, 400),
        source="learned",
        confidence=_CONFIDENCE,
        importance=_importance(lesson),
        occurred_at=_time_spoken_of(lesson, said, zone),
        conversation_id=said.conversation_id,
        metadata={
            "about": lesson.about,
            "said_at": said.occurred_at.isoformat(timespec="microseconds"),
            **{name: said.metadata[name] for name in _AUTHOR if name in said.metadata},
        },
    )
    return Sources([message.id for message in sources]).stamp(fact)


def _importance(lesson: Lesson) -> float:
    is_given = lesson.importance is not None and 0 <= lesson.importance <= 1
    return lesson.importance or 0 if is_given else importance.judge(lesson.statement)


def _time_spoken_of(lesson: Lesson, said: Fact, zone: ZoneInfo) -> datetime:
    """Only where the model gave no date is one read from the words."""
    today = said.occurred_at.astimezone(zone).date()
    span = span_written(lesson.date) or span_told(lesson.statement, said.statement, today)
    if span is None or span.first <= today <= span.last:
        return said.occurred_at
    return instant_at(span.first, _NOON, zone)
