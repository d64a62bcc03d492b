"""What the server knows of an NPC: whether it is a stored persona, and which rules bind it."""

from dataclasses import dataclass
from functools import lru_cache

from app.kit.errors import NotFoundError
from app.npcs.presets import PRESETS
from app.npcs.rules import Ruleset
from app.runtime import Runtime

# Asked afresh for every step, so that a changed ruleset holds at once on every replica.
_LOOK_UP = """
    SELECT persona.id IS NOT NULL, chosen.id,
           (SELECT document FROM offhours.rulesets WHERE id = chosen.id)
    FROM (SELECT) AS one
    LEFT JOIN offhours.personas AS persona ON persona.id = $1,
    LATERAL (SELECT coalesce($2, persona.ruleset_id, $3) AS id) AS chosen
"""


@dataclass(frozen=True)
class Role:
    npc_id: str
    is_stored_persona: bool
    ruleset: Ruleset | None


async def look_up(
    runtime: Runtime, npc_id: str, *, from_token: str | None, from_request: str | None
) -> Role:
    """The token's ruleset outranks the persona's, which outranks the request's."""
    is_stored, ruleset_id, document = await runtime.database.fetch_row(
        _LOOK_UP, npc_id, from_token, from_request or None
    )
    return Role(npc_id, is_stored, ruleset_id and to_ruleset(ruleset_id, document))


def to_ruleset(ruleset_id: str, document: str | None) -> Ruleset:
    if document is not None:
        return _parse(document)
    if ruleset_id not in PRESETS:
        raise NotFoundError("ruleset_not_found", f"There is no ruleset {ruleset_id!r}.")
    return PRESETS[ruleset_id]


@lru_cache(256)
def _parse(document: str) -> Ruleset:
    return Ruleset.model_validate_json(document)
