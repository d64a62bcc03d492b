"""The availability of many personas. Reading a space is costly, so answers are cached."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import literal_column, select

from app.availability.outlook import load_outlook
from app.availability.schemas import PersonaAvailability
from app.db.database import Query
from app.kit.errors import NotFoundError
from app.registry.models import personas
from app.registry.spaces import open_space
from app.runtime import Runtime

_READERS = 3
_VERSIONS: Query = select(personas.c.id, literal_column("xmin")).order_by(personas.c.id)

Version = tuple[str, int]
"""A persona's id and her row's `xmin`. A change to her schedule, routine or overrides moves it."""


class _Kept(NamedTuple):
    xmin: int
    since: datetime
    until: datetime
    availability: PersonaAvailability


async def versions_after(
    runtime: Runtime, after_id: str | None, limit: int, among: list[str] | None
) -> list[Version]:
    query = _VERSIONS.where(personas.c.id > (after_id or "")).limit(limit)
    if among is not None:
        query = query.where(personas.c.id.in_(among))
    return [(id_, xmin) for id_, xmin in await runtime.database.rows(query)]


async def availability_of(
    runtime: Runtime, versions: Sequence[Version]
) -> list[PersonaAvailability]:
    """In the order given. A persona that has just been deleted is left out."""
    found: dict[str, PersonaAvailability] = {}
    left = iter(versions)

    async def read_on() -> None:
        for persona_id, xmin in left:
            with suppress(NotFoundError):
                found[persona_id] = await _kept_or_read(runtime, persona_id, xmin)

    await asyncio.gather(*(read_on() for _ in range(_READERS)))
    return [found[persona_id] for persona_id, _ in versions if persona_id in found]


async def _kept_or_read(runtime: Runtime, persona_id: str, xmin: int) -> PersonaAvailability:
    kept: _Kept | None = runtime.availabilities.get(persona_id)
    if kept and kept.xmin == xmin and kept.since <= runtime.clocks.story.now() < kept.until:
        return kept.availability
    async with open_space(runtime, persona_id, "read") as space:
        outlook = await load_outlook(space)
    availability = PersonaAvailability(persona_id=persona_id, **dict(outlook.availability))
    runtime.availabilities[persona_id] = _Kept(xmin, space.now, outlook.holds_until, availability)
    return availability
