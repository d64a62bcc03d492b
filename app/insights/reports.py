"""Reading the totals."""

from datetime import UTC, date, timedelta
from typing import Any

from sqlalchemy import func, select, text

from app.insights import store
from app.insights.counting import BEFORE_COUNTING
from app.insights.models import EVERYONE, RETENTION_DAYS, TOTALS, insights
from app.insights.schemas import ActiveDays, DayOfInsights
from app.registry import usage_reports
from app.registry.spaces import Space
from app.registry.usage_reports import Cost, Selection
from app.runtime import Runtime

_SUMS = select(insights.c.day, *(func.sum(insights.c[name]).label(name) for name in TOTALS))
_NO_COST = Cost(cost=0, priced_cost=0, unpriced_tokens=0)
_ACTIVE_DAYS = text("""
    SELECT min(first_day), max(last_day) FROM (
        SELECT first_day, last_day FROM offhours.visitors
        WHERE persona_id = :persona AND conversation_id = :key AND scope = :persona
        UNION ALL SELECT day, day FROM offhours.activity
        WHERE persona_id = :persona AND conversation_id = :key AND user_messages > 0
    ) AS known
""")


async def report(
    runtime: Runtime, persona_ids: list[str] | None, first: date, last: date
) -> list[DayOfInsights]:
    """With several personas named, someone who talks to two of them counts with each."""
    await store.catch_up(runtime)
    scopes = [EVERYONE] if persona_ids is None else persona_ids
    query = _SUMS.where(insights.c.scope.in_(scopes), insights.c.day.between(first, last))
    totals = {row.day: row for row in await runtime.database.rows(query.group_by("day"))}
    spending = Selection(persona_ids, first, last, with_deleted_personas=True)
    costs = {row.day: row for row in await usage_reports.report(runtime, spending, "day")}
    today = runtime.clocks.story.now().astimezone(UTC).date()

    def view(day: date) -> DayOfInsights:
        counts: dict[str, Any] = {n: int(totals[day][n]) if day in totals else 0 for n in TOTALS}
        for days in RETENTION_DAYS:
            returned, new = counts.pop(f"returned_{days}"), counts["new_people"]
            is_known = new and (today - day).days >= days
            counts[f"retention_{days}"] = round(min(returned / new, 1), 4) if is_known else None
        cost = costs.get(day, _NO_COST).model_dump(include=set(Cost.model_fields))
        messages = counts["user_messages"] + counts["persona_messages"]
        return DayOfInsights(day=day, messages=messages, **counts, **cost)

    return [view(first + timedelta(days=n)) for n in range((last - first).days + 1)]


async def active_days(space: Space, conversation_id: str) -> ActiveDays | None:
    key = {"persona": space.persona.id, "key": conversation_id}
    ((first, last),) = await space.transaction.rows(_ACTIVE_DAYS, key)
    return (
        ActiveDays(first=None if first == BEFORE_COUNTING else first, last=last) if last else None
    )
