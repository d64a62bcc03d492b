"""Friends plan the same days one after the other, so that the second sees the first's plans."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import cast, exists, select
from sqlalchemy.dialects.postgresql import JSONB

from app.jobs.catalog import Job
from app.registry import friendships
from app.registry.claims import claims
from app.registry.models import personas
from app.registry.spaces import Space
from app.schedules.models import Generation, generations
from app.text.dates.wall_time import DAY_MINUTES, instant_at

LOOK_AGAIN_AFTER = timedelta(seconds=2)

_IS_WITH_THE_MODEL = exists().where(
    claims.c.persona_id == generations.c.persona_id,
    claims.c.job == Job.GENERATE_SCHEDULE,
    cast(claims.c.arguments, JSONB)["generation_id"].astext == generations.c.id,
    claims.c.attempts > 0,
    claims.c.retry_at.is_(None),
)
_OF_FRIENDS = (
    select(generations, _IS_WITH_THE_MODEL)
    .join(personas)
    .where(friendships.IS_LINKED, generations.c.status == "generating")
)


async def must_wait(space: Space, ours: Generation) -> bool:
    """Whether a friend's generation of the same days has to end first.

    If not, take the claim in this transaction, and read the friends' days after it. A generation
    that has begun stays ahead between its steps, so that its days follow its outline.
    """
    persona = space.persona
    await friendships.lock(space, "plans", (one["persona_id"] for one in persona.knows))
    start, end = _left_to_plan(ours)
    for *columns, is_busy in await space.transaction.rows(
        _OF_FRIENDS, friendships.links_of(persona)
    ):
        theirs = Generation(**dict(zip(generations.c.keys(), columns, strict=True)))
        their_start, their_end = _left_to_plan(theirs)
        is_ahead = _has_begun(theirs) and not _has_begun(ours)
        if their_start < end and start < their_end and (is_busy or is_ahead):
            return True
    return False


def _has_begun(generation: Generation) -> bool:
    return bool(generation.outline or generation.days_done)


def _left_to_plan(generation: Generation) -> tuple[datetime, datetime]:
    days, zone = generation.dates[generation.days_done :], ZoneInfo(generation.timezone)
    return instant_at(days[0], 0, zone), instant_at(days[-1], DAY_MINUTES, zone)
