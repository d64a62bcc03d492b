"""Changing whom a persona knows. Hold the space exclusively."""

from collections.abc import Collection, Sequence

from sqlalchemy import any_, bindparam, select

from app.jobs.catalog import Job
from app.kit.errors import ForbiddenError, InvalidError
from app.personas.schemas import Friendship
from app.registry import claims, friendships, passes
from app.registry.models import personas
from app.registry.passes import Pass
from app.registry.spaces import Space

_SPACES = select(personas.c.id, personas.c.space_name).where(
    personas.c.id == any_(bindparam("ids"))
)
_STILL_THERE = select(personas.c.id).where(personas.c.space_name == bindparam("friend"))


async def change(space: Space, wanted: Sequence[Friendship], opened: list[str] | None) -> None:
    """`opened` is the personas that the caller's key is limited to. Others may stay, or leave."""
    before, spaces = space.persona.relations, await _spaces_of(space, wanted)
    for id_ in (one.persona_id for one in wanted):
        if id_ == space.persona.id:
            raise InvalidError("invalid_request", "`knows` cannot name the persona itself.")
        # This comes first, so that a limited key cannot tell which ids exist.
        if opened is not None and id_ not in opened and spaces.get(id_) not in before:
            raise ForbiddenError("forbidden", f"This key does not open the persona {id_!r}.")
        if id_ not in spaces:
            raise InvalidError("invalid_request", f"`knows` names {id_!r}, which is no persona.")
    await _store(space, wanted, spaces)
    if before.keys() != {*spaces.values()}:
        await _forget_words(space, before.keys() - spaces.values())


async def restore(space: Space, archived: Sequence[Friendship]) -> None:
    """Those that this server lacks are left out: a later persona with that id is a stranger."""
    others = [one for one in archived if one.persona_id != space.persona.id]
    spaces = await _spaces_of(space, others)
    await _store(space, [one for one in others if one.persona_id in spaces], spaces)


async def forget(space: Space, friend: str) -> None:
    """The persona with that space has been deleted, or has had words corrected or erased."""
    await _forget_words(space, space.persona.relations.keys() & {friend})
    if not await space.transaction.first(_STILL_THERE, {"friend": friend}):
        await space.update_persona(
            knows=[one for one in space.persona.knows if one["space_name"] != friend]
        )


async def _spaces_of(space: Space, named: Sequence[Friendship]) -> dict[str, str]:
    """Any of them that is then deleted or corrected waits for this transaction, and tells her."""
    if not (ids := [one.persona_id for one in named]):
        return {}
    await friendships.lock(space, "knows", ids)
    return {row.id: row.space_name for row in await space.transaction.rows(_SPACES, {"ids": ids})}


async def _store(space: Space, named: Sequence[Friendship], spaces: dict[str, str]) -> None:
    knows = [one.model_dump() | {"space_name": spaces[one.persona_id]} for one in named]
    if knows != space.persona.knows:
        await space.update_persona(knows=knows)


async def _forget_words(space: Space, friends: Collection[str]) -> None:
    """`friends` are names of spaces. A diary or a day that is being written starts again."""
    for job in (Job.WRITE_DIARY, Job.GENERATE_SCHEDULE):
        await claims.restart_if_under_way(space, job)
    for kind in (Pass.RUNNING_TURNS, Pass.TRACES) if friends else ():
        await passes.start(space, kind, [(friend, "") for friend in friends])
