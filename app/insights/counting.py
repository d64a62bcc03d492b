"""From what happened in conversations to each day's totals. It is pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import groupby

from app.insights.models import EVERYONE, RETENTION_DAYS, Activity, Visitor

Totals = Counter[tuple[str, date, str]]
"""By scope, day and name."""
Visitors = dict[tuple[str, str, str], Visitor]
"""By persona, conversation and scope."""

BEFORE_COUNTING = date(1970, 1, 1)

_ADDED_AS_THEY_ARE = (
    *("user_messages", "persona_messages", "openers"),
    *("notices", "crisis_notices", "failed_turns"),
)
_TIME_TO_ANSWER = timedelta(days=1)


def count(happened: Iterable[Activity], visitors: Visitors) -> Totals:
    """What to add to the totals. `visitors` has all that these people had, and is updated.

    People are counted before and after, and the difference is added. So if two conversations
    turn out to be one person's, that day's count goes down by one.
    """
    totals = Totals()
    for day, of_the_day in groupby(happened, key=lambda one: one.day):
        totals.subtract(_people_on(day, visitors.values()))
        for one in of_the_day:
            for scope in (one.persona_id, EVERYONE):
                key = (one.persona_id, one.conversation_id, scope)
                _take_in(one, visitors.setdefault(key, Visitor(*key)), totals)
        totals.update(_people_on(day, visitors.values()))
    return totals


def _take_in(one: Activity, visitor: Visitor, totals: Totals) -> None:
    for name in _ADDED_AS_THEY_ARE:
        if number := getattr(one, name):
            totals[visitor.scope, one.day, name] += number
    visitor.person_id = one.person_id
    if one.had_written and not visitor.first_day:
        visitor.first_day = BEFORE_COUNTING
    if one.openers:
        visitor.opener_day = one.day
    if one.user_messages:
        if visitor.opener_day and one.day - visitor.opener_day <= _TIME_TO_ANSWER:
            totals[visitor.scope, visitor.opener_day, "openers_answered"] += 1
        visitor.first_day = visitor.first_day or one.day
        visitor.last_day, visitor.opener_day = one.day, None


def _people_on(day: date, visitors: Iterable[Visitor]) -> Totals:
    """A conversation without a person stands for one."""
    people: defaultdict[tuple[str, object], list[Visitor]] = defaultdict(list)
    for one in visitors:
        people[one.scope, one.person_id or (one.persona_id, one.conversation_id)].append(one)
    totals = Totals()
    for (scope, _), theirs in people.items():
        if any(one.last_day == day for one in theirs):
            first = min(one.first_day for one in theirs if one.first_day)
            totals[scope, day, "active_people"] += 1
            if first == day:
                totals[scope, day, "new_people"] += 1
            elif (days := (day - first).days) in RETENTION_DAYS:
                totals[scope, first, f"returned_{days}"] += 1
    return totals
