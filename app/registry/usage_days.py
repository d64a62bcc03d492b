"""Each persona's usage added up by day, so that a long report need not read every conversation."""

from datetime import UTC, date, timedelta

from sqlalchemy import Column, Table, Text, text

from app.db.tables import shared_metadata
from app.jobs.catalog import Chore
from app.registry.spaces import Space, open_space, unless_erased
from app.registry.usage import COUNTS, KIND, kinds_and_counts
from app.runtime import Runtime

DELETED_PERSONAS = ""
"""The persona id that keeps what those had used."""

usage_days = Table(
    "usage_days",
    shared_metadata,
    Column("persona_id", Text, primary_key=True),
    *kinds_and_counts(),
)

_KIND, _COUNTS = ", ".join(KIND), ", ".join(COUNTS)
_SUMS = ", ".join(f"CAST(sum({name}) AS bigint) AS {name}" for name in COUNTS)
_NOT_YET_ADDED_UP = f"""
    SELECT p.id AS persona_id, recent.* FROM offhours.personas AS p, LATERAL (
        SELECT {_KIND}, {_SUMS} FROM offhours.usage
        WHERE persona_id = p.id AND day > (
            SELECT coalesce(max(day), '-infinity') FROM offhours.usage_days WHERE persona_id = p.id
        ) GROUP BY {_KIND}
    ) AS recent
"""
ALL_DAYS = (
    f"SELECT persona_id, {_KIND}, {_COUNTS} FROM offhours.usage_days UNION ALL {_NOT_YET_ADDED_UP}"
)
_ADD_UP = text(f"""
    INSERT INTO offhours.usage_days (persona_id, {_KIND}, {_COUNTS})
    {_NOT_YET_ADDED_UP} WHERE p.id = :persona_id AND day < :before ORDER BY {_KIND}
    ON CONFLICT DO NOTHING
""")
_KEEP_WITHOUT_HER = text(f"""
    WITH hers AS (DELETE FROM offhours.usage_days WHERE persona_id = :persona_id RETURNING *)
    INSERT INTO offhours.usage_days AS u (persona_id, {_KIND}, {_COUNTS})
    SELECT '{DELETED_PERSONAS}', {_KIND}, {_COUNTS} FROM hers ORDER BY {_KIND}
    ON CONFLICT (persona_id, {_KIND})
    DO UPDATE SET {", ".join(f"{name} = u.{name} + excluded.{name}" for name in COUNTS)}
""")
_BEHIND = text("""
    SELECT id FROM offhours.personas AS p WHERE :before > (
        SELECT min(day) FROM offhours.usage WHERE persona_id = p.id AND day > (
            SELECT coalesce(max(day), '-infinity') FROM offhours.usage_days WHERE persona_id = p.id
        )
    )
""")
_LONGEST_COMMIT = timedelta(hours=1)


async def add_up_past_days(runtime: Runtime) -> None:
    before = (runtime.clocks.story.now() - _LONGEST_COMMIT).astimezone(UTC).date()
    for (persona_id,) in await runtime.database.rows(_BEHIND, {"before": before}):
        await _add_up(runtime, persona_id, before)


@unless_erased
async def _add_up(runtime: Runtime, persona_id: str, before: date) -> None:
    async with open_space(runtime, persona_id, "write") as space:
        await space.transaction.execute(_ADD_UP, {"persona_id": persona_id, "before": before})


async def forget_persona(space: Space) -> None:
    """What she cost stays in the server's insights. Hold the space exclusively."""
    hers = {"persona_id": space.persona.id}
    await space.transaction.execute(_ADD_UP, hers | {"before": date.max})
    await space.transaction.execute(_KEEP_WITHOUT_HER, hers)


CHORES = [Chore(600, add_up_past_days)]
