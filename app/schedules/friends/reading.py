"""Reading the public day and diary of other personas. Hold no transaction meanwhile.

Overrides are never read, since one that everybody sees may have come from a conversation.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from sqlalchemy import select

from app.kit.errors import NotFoundError
from app.memory.corrections.sentences import first_name, mentions
from app.memory.lately import read_lately
from app.memory.models import Fact
from app.registry.friendships import IS_KNOWN, IS_LINKED, links_of
from app.registry.models import Persona, personas
from app.registry.spaces import read_space
from app.runtime import Runtime
from app.schedules.timetable import as_lived, load_timetable
from app.schedules.usual_sleep import usual_sleep

_MOST_EVENTS = 200
_KNOWN = select(personas).where(IS_KNOWN)
# Any number of personas may know her.
_LINKED = (
    select(personas)
    .where(IS_LINKED)
    .order_by(IS_KNOWN.desc(), personas.c.used_on.desc().nulls_last(), personas.c.id)
    .limit(30)
)


@dataclass(frozen=True)
class Friend:
    persona: Persona
    relation: str | None
    """What the friend is to her. None for one who knows her, but whom she does not know."""
    events: list[Fact]
    has_routine: bool
    diary: Fact | None
    """The latest entry, if it is recent."""


async def read_friends(
    runtime: Runtime, her: Persona, start: datetime, end: datetime
) -> list[Friend]:
    """Those that she knows, in her order. If there are none, nothing is read."""
    if not her.knows:
        return []
    rows = await runtime.database.rows(_KNOWN, links_of(her))
    return await _read_each(runtime, her, [Persona(*row) for row in rows], start, end)


async def read_circle(
    runtime: Runtime, her: Persona, start: datetime, end: datetime
) -> list[Friend]:
    """Her friends, and then those who know her, with only the events that name her."""
    rows = await runtime.database.rows(_LINKED, links_of(her))
    circle = []
    for one in await _read_each(runtime, her, [Persona(*row) for row in rows], start, end):
        if one.relation:
            circle.append(one)
        elif shared := [event for event in one.events if involves(event, her)]:
            circle.append(replace(one, events=shared, diary=None))
    return circle


def involves(event: Fact, persona: Persona) -> bool:
    notes = event.metadata
    text = "\n".join(filter(None, [event.statement, notes["description"], notes.get("outcome")]))
    return is_named(persona, text)


def is_named(persona: Persona, text: str) -> bool:
    names = (persona.display_name, first_name(persona.display_name))
    return any(mentions(text, name) for name in names if name)


async def _read_each(
    runtime: Runtime, her: Persona, others: list[Persona], start: datetime, end: datetime
) -> list[Friend]:
    places = {name: place for place, name in enumerate(her.relations)}
    friends = []
    for other in sorted(others, key=lambda one: places.get(one.space_name, len(places))):
        with suppress(NotFoundError):
            friends.append(await _read(runtime, her, other, start, end))
    return friends


async def _read(
    runtime: Runtime, her: Persona, other: Persona, start: datetime, end: datetime
) -> Friend:
    async with read_space(runtime, other) as space:
        timetable, lately = await space.read_together(
            load_timetable(space, start, end), read_lately(space)
        )
    if not (has_routine := bool(timetable.routine and timetable.routine.metadata["blocks"])):
        timetable = replace(timetable, routine=next(iter(usual_sleep(other)), None))
    events = as_lived([*islice(timetable.events(start, end), _MOST_EVENTS)])
    diary = lately.entries[-1] if lately.entries else None
    return Friend(other, her.relations.get(other.space_name), events, has_routine, diary)
