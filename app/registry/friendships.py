"""Which personas know each other, and telling them of a change.

No transaction locks the rows of two personas, because two friends who changed at once would
deadlock. They share advisory locks, taken in order, and reach each other through a job.
"""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import ColumnElement, any_, bindparam, exists, or_, select, text

from app.jobs import queue
from app.jobs.catalog import Job
from app.registry.models import Persona, personas
from app.registry.passes import passes
from app.registry.spaces import Space
from app.runtime import Runtime

IS_KNOWN = personas.c.space_name == any_(bindparam("known"))
KNOWS_HER = personas.c.knows.contains(bindparam("her"))
IS_LINKED: ColumnElement[bool] = or_(IS_KNOWN, KNOWS_HER)

_LOCK = text("""
    SELECT pg_advisory_xact_lock(hashtext(:purpose), key) FROM (
        SELECT DISTINCT hashtext(id) AS key FROM unnest(CAST(:ids AS text[])) AS id ORDER BY 1
    ) AS keys
""")
_LINKED = select(personas.c.id).where(IS_LINKED)
_IS_BEING_FORGOTTEN = select(
    queue.holds_any(Job.FORGET_FRIEND, bindparam("ids"))
    | exists().where(passes.c.details.contains(bindparam("struck")))
)


def links_of(persona: Persona) -> dict[str, object]:
    """The parameters of `IS_KNOWN` and `KNOWS_HER`."""
    return {"known": [*persona.relations], "her": [{"space_name": persona.space_name}]}


async def lock(space: Space, purpose: Literal["knows", "plans"], others: Iterable[str]) -> None:
    """Her and these others, until the transaction ends. Only its first call may name others."""
    given = {"purpose": f"offhours.{purpose}", "ids": [space.persona.id, *others]}
    await space.transaction.execute(_LOCK, given)


async def withdraw_words(space: Space) -> None:
    """Her friends may have been shown words of hers that no longer hold."""
    await lock(space, "knows", ())
    transaction, persona = space.transaction, space.persona
    for (id_,) in await transaction.rows(_LINKED, links_of(persona)):
        queue.enqueue(transaction, Job.FORGET_FRIEND, persona_id=id_, friend=persona.space_name)


async def are_words_withdrawn(runtime: Runtime, persona: Persona) -> bool:
    given = {"ids": {"friend": persona.space_name}, "struck": [[persona.space_name]]}
    return not (await runtime.database.rows(_IS_BEING_FORGOTTEN, given))[0][0]
