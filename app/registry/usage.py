"""Storing what the model's calls used, and budgets. Days are in UTC, which no user can change."""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, time, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Date,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
    text,
)

from app.adapters import metered
from app.adapters.ports import Usage
from app.adapters.prices import Tariff
from app.db.tables import shared_metadata
from app.kit.errors import NotFoundError, UnavailableError
from app.registry.models import personas
from app.registry.settings import Settings
from app.registry.spaces import Space, open_space
from app.runtime import Runtime

KIND = ("day", "purpose", *Tariff._fields)
"""With the owner, the key of a row."""
COUNTS = (*vars(Usage()), "calls", "failed_calls")


def kinds_and_counts() -> list[Column[Any]]:
    kinds = zip(KIND, (Date, Text, Text, Text, Integer, Integer), strict=True)
    return [
        *(Column(name, type_, primary_key=True) for name, type_ in kinds),
        *(Column(name, BigInteger, nullable=False) for name in COUNTS),
    ]


# The conversation id "" holds the persona's own work, and what erased conversations had used.
usage = Table(
    "usage",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    *kinds_and_counts(),
    Index("usage_by_day", "persona_id", "day"),
)

_KIND, _COUNTS = ", ".join(KIND), ", ".join(COUNTS)
# Rows are locked in one order, since the persona's own are shared.
_ADD_FROM = f"""
    INSERT INTO offhours.usage AS u (persona_id, conversation_id, {_KIND}, {_COUNTS})
    SELECT :persona_id, :owner, {_KIND}, {_COUNTS} FROM {{}} ORDER BY {_KIND}
    ON CONFLICT (persona_id, conversation_id, {_KIND})
    DO UPDATE SET {", ".join(f"{name} = u.{name} + excluded.{name}" for name in COUNTS)}
"""
_ADD = text(
    _ADD_FROM.format(
        "json_populate_recordset(CAST(NULL AS offhours.usage), CAST(CAST(:rows AS text) AS json))"
    )
)
_ANONYMIZE = text(f"""
    WITH theirs AS (
        DELETE FROM offhours.usage WHERE persona_id = :persona_id AND conversation_id = :erased
        RETURNING *
    ) {_ADD_FROM.format("theirs")}
""")
_HOLD_CONVERSATION = text("""
    SELECT id FROM offhours.conversations WHERE persona_id = :persona_id AND id = :id FOR KEY SHARE
""")
_IS_SPENT = text("""
    SELECT true FROM offhours.usage
    WHERE persona_id = :persona_id AND conversation_id = :conversation_id AND day = :day
    HAVING coalesce(sum(prompt_tokens + completion_tokens), 0) >= :most
""")
_IS_SPENT_BY_PERSON, _IS_SPENT_IN_ROOM = (
    text(f"""
        SELECT true FROM offhours.conversations AS c JOIN offhours.usage AS u
            ON u.persona_id = c.persona_id AND u.conversation_id = c.id
        WHERE c.{owner} = :owner AND u.day = :day
        HAVING coalesce(sum(prompt_tokens + completion_tokens), 0) >= :most
    """)
    for owner in ("person_id", "room_id")
)
_MOST_OWED = 100_000
_LARGEST_COUNT = 10**9


@asynccontextmanager
async def counting(
    runtime: Runtime, purpose: metered.Purpose, persona_id: str, conversation_id: str = ""
) -> AsyncIterator[None]:
    """Every model call in the block is counted, even if the work fails or is overtaken."""
    tab = metered.Tab(purpose, conversation_id)
    try:
        with metered.charging(tab):
            yield
    finally:
        if tab.calls:
            await asyncio.shield(_record_the_rest(runtime, persona_id, tab))


def record(space: Space) -> None:
    """Store the calls so far with this commit, which spares `counting` a commit of its own."""
    if (tab := metered.open_tab()) and tab.calls:
        _record(space, tab.calls, tab.conversation_id)


async def _record_the_rest(runtime: Runtime, persona_id: str, tab: metered.Tab) -> None:
    """If the conversation has been erased meanwhile, they go to the persona."""
    with suppress(NotFoundError, UnavailableError):
        async with open_space(runtime, persona_id, "write") as space:
            key = {"persona_id": persona_id, "id": tab.conversation_id}
            _record(space, tab.calls, await space.transaction.scalar(_HOLD_CONVERSATION, key) or "")


def _record(space: Space, calls: list[metered.Call], owner: str) -> None:
    day, stored = space.now.astimezone(UTC).date().isoformat(), len(calls)
    sums: defaultdict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for call in calls:
        counts = {name: min(count, _LARGEST_COUNT) for name, count in vars(call.usage).items()}
        counts |= {"calls": 1, "failed_calls": int(call.is_failed)}
        sums[day, call.purpose, *Tariff.of(call, space.now)].update(counts)
    rows = json.dumps([dict(zip(KIND, kind, strict=True), **sums[kind]) for kind in sums])
    parameters = {"persona_id": space.persona.id, "owner": owner, "rows": rows}
    space.transaction.write_later(_ADD, parameters)

    def take_off_the_tab() -> None:
        del calls[:stored]

    space.transaction.after_commit(take_off_the_tab)


async def over_budget_until(
    space: Space, scope: str, settings: Settings, *, is_owed: bool = False
) -> datetime | None:
    """None if there is no budget, or some of today's is left. `is_owed` allows an overrun."""
    today = space.now.astimezone(UTC).date()
    key = {"persona_id": space.persona.id, "conversation_id": scope, "day": today}
    shared = _IS_SPENT_IN_ROOM if settings.room_id else _IS_SPENT_BY_PERSON
    for budget, query in ((settings.budget, _IS_SPENT), (settings.shared_budget, shared)):
        if budget is None:
            continue
        most = budget.tokens_per_day + _MOST_OWED * is_owed
        given = key | {"owner": settings.room_id or settings.person_id, "most": most}
        transaction = space.transaction
        if not await transaction.assume_none(query, given) and await transaction.peek(query, given):
            return datetime.combine(today + timedelta(days=1), time(), UTC)
    return None


async def answers_today(space: Space, conversation_ids: list[str]) -> dict[str, int]:
    """The calls that did not fail, by purpose."""
    query = (
        select(usage.c.purpose, func.sum(usage.c.calls - usage.c.failed_calls))
        .filter_by(persona_id=space.persona.id, day=space.now.astimezone(UTC).date())
        .where(usage.c.conversation_id.in_(conversation_ids))
        .group_by(usage.c.purpose)
    )
    return {purpose: int(count) for purpose, count in await space.transaction.rows(query)}


async def anonymize(space: Space, conversation_id: str) -> None:
    """The persona's totals stay right after an erasure."""
    moving = {"persona_id": space.persona.id, "erased": conversation_id, "owner": ""}
    await space.transaction.execute(_ANONYMIZE, moving)
