"""Looking in her calendar and her diary, when a message asks about a day or an event."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice

from sqlalchemy import Text, and_, any_, bindparam, extract, func, or_
from sqlalchemy.dialects.postgresql import ARRAY

from app.conversations.planning.situation import Situation
from app.db.tables import Timestamp
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import Scope, current_facts
from app.memory.search.keywords import keywords
from app.memory.search.query import Question, Subject, asks
from app.registry.spaces import Space
from app.schedules.timetable import is_sleep, load_timetable, with_description
from app.text.dates.phrases import looks_back
from app.text.dates.wording import say_day

_LONGEST_SPAN = timedelta(days=32)
_SEARCHED = timedelta(days=366)
_WEEK = timedelta(days=7)
_MOST_WORDS = 8
_MOST_MATCHES = 3
_MOST_IN_A_SPAN = 40

_PROPOSES = re.compile(r"(?i)\b(?:you|u|we|let['’]?s|meet|free)\b")
_ASKS_AFTER_HER = re.compile(
    r"(?i)\bhow (?:was|did|have you|['’]ve you)|\b(?:been|get|got) up to\b"
)
_OF_ANY_QUESTION = keywords(
    "free busy plan plans going doing went tell remember know think want time day week today"
    " tomorrow yesterday tonight last next good well"
)
_DIARY = (
    current_facts()
    .where(facts.c.conversation_id.is_(None), facts.c.kind == Kind.DIARY)
    .where(facts.c.occurred_at.between(bindparam("start"), bindparam("end")))
    .order_by(facts.c.occurred_at.desc())
)
_STEMS = any_(bindparam("stems", type_=ARRAY(Text)))
_MATCHING = (
    current_facts()
    .where(and_(facts.c.kind == Kind.SCHEDULE, facts.c.ends_at > bindparam("since")))
    .where(
        or_(facts.c.statement.ilike(_STEMS), facts.c.metadata["description"].astext.ilike(_STEMS))
    )
    .order_by(func.abs(extract("epoch", facts.c.occurred_at - bindparam("now", type_=Timestamp))))
    .limit(30)
)


def asks_about_her_days(said: str) -> bool:
    return bool(_ASKS_AFTER_HER.search(said)) or (asks(said) and looks_back(said) and "you" in said)


async def look_up(
    space: Space, situation: Situation, question: Question
) -> tuple[list[Fact], list[str]]:
    """The diary and the events that bear on it, and a note for each day named that has none."""
    is_asked = asks(situation.said) and question.subject != Subject.USER
    periods = question.periods if is_asked or _PROPOSES.search(situation.said) else []
    words = keywords(situation.subject[-500:], situation.persona.display_name) if is_asked else ()
    words = frozenset(
        sorted(set(words) - _OF_ANY_QUESTION, key=lambda w: (-len(w), w))[:_MOST_WORDS]
    )
    found: list[Fact] = []
    notes = []
    for period in periods[:2]:
        start, end = (datetime.fromtimestamp(seconds, UTC) for seconds in period)
        found += (then := await _between(space, situation, start, end))
        if not then and start > situation.now and end - start < 2 * timedelta(days=1):
            day = say_day(start.astimezone(situation.user_zone))
            notes.append(f"Nothing is planned for {day}.")
    found[:0] = await _matching(space, situation, words) if words else []
    distinct = {fact.id: fact for fact in found}.values()
    return [
        corrected for fact in distinct if (corrected := situation.identity.corrected(fact))
    ], notes


async def _between(
    space: Space, situation: Situation, start: datetime, end: datetime
) -> list[Fact]:
    """The diary first, then what stands out, then her routine, less her nights."""
    scope, start = situation.turn.conversation_id, max(start, end - _LONGEST_SPAN)
    diary = []
    if start < situation.now and space.persona.diary_through:
        diary = await fact_store.read(space, _DIARY, situation.scope, start=start, end=end)
    timetable = await load_timetable(space, start, end, scope)
    repeating = timetable.repeating(start, min(end, start + _WEEK))
    stored = sorted(timetable.stored, key=lambda event: event.metadata["kind"] != "special")
    events = (event for part in (stored, repeating) for event in part if not is_sleep(event))
    return [*diary, *islice(events, _MOST_IN_A_SPAN)]


async def _matching(space: Space, situation: Situation, words: frozenset[str]) -> list[Fact]:
    """The events nearest to now that are named, each title once."""
    # A stem may end in a letter that its word lacks, as "citi" does.
    stems = [f"%{word[:4].removesuffix('i')}%" for word in words]
    span = {"since": space.now - _SEARCHED, "now": space.now}
    found = await fact_store.read(
        space, _MATCHING, Scope(situation.turn.conversation_id), stems=stems, **span
    )
    timetable = situation.days.timetable
    blocks = timetable.routine.metadata["blocks"] if timetable.routine else ()
    if any(words & keywords(block["title"]) for block in blocks):
        found += islice(timetable.repeating(space.now, space.now + _WEEK), 100)
    shared = {e.id: len(words & keywords(with_description(e)[:500])) for e in found}
    nearest: dict[str, Fact] = {}
    for event in sorted(found, key=lambda event: -shared[event.id]):
        if shared[event.id]:
            nearest.setdefault(event.statement, event)
    return list(nearest.values())[:_MOST_MATCHES]
