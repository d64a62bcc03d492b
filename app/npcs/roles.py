"""What the server knows of an NPC: whether it is a stored persona, and which rules bind it."""

import asyncio
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from cachetools import TTLCache
from sqlalchemy import select, text
from sqlalchemy.dialects.postgresql import insert

from app.db.transaction import Transaction
from app.events.hub import Hub
from app.kit.errors import NotFoundError
from app.npcs.models import rulesets
from app.npcs.prompting.character import Character
from app.npcs.rules.presets import PRESETS
from app.npcs.rules.ruleset import Ruleset

# A notification is only a hint, so nothing is kept for longer than this.
_TRUSTED_SECONDS = 30
_LOOK_UP = text("""
    SELECT persona.display_name, left(coalesce(persona.biography, persona.seed, ''), 2000),
           chosen.id, (SELECT document FROM offhours.rulesets WHERE id = chosen.id)
    FROM (SELECT) AS one
    LEFT JOIN offhours.personas AS persona ON persona.id = :npc,
    LATERAL (SELECT coalesce(:from_token, persona.ruleset_id, :from_request) AS id) AS chosen
""")


@dataclass(frozen=True)
class Role:
    npc_id: str
    stored_character: Character | None
    """If it is a stored persona: enough of it to know its own name and description."""
    ruleset: Ruleset | None


class RoleCache:
    """Looks roles up, and keeps each until any replica changes a ruleset or a persona."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._known: TTLCache[object, Role] = TTLCache(10_000, _TRUSTED_SECONDS)

    async def look_up(self, npc_id: str, from_token: str | None, from_request: str | None) -> Role:
        """The token's ruleset outranks the persona's, which outranks the request's."""
        key = (self._hub.edition("roles"), npc_id, from_token, from_request)
        if (role := self._known.get(key)) is None:
            given = {"npc": npc_id, "from_token": from_token, "from_request": from_request or None}
            ((name, about, ruleset_id, document),) = await self._hub.database.rows(_LOOK_UP, given)
            ruleset = ruleset_id and await to_ruleset(ruleset_id, document)
            stored = Character(npc_id, name, f"{name}. {about}") if name else None
            role = self._known[key] = Role(npc_id, stored, ruleset)
        return role


async def adopt_ruleset(transaction: Transaction, ruleset: Ruleset) -> str:
    """Store one from another server, and give its id. Other rules under that id are left alone."""
    own_id = ruleset.ruleset_id
    digest = blake2b(ruleset.document().encode(), digest_size=4).hexdigest()
    for ruleset_id in (own_id, f"{own_id[:119]}-{digest}"):
        document = ruleset.model_copy(update={"ruleset_id": ruleset_id}).document()
        if ruleset_id not in PRESETS:
            row = {"id": ruleset_id, "document": document}
            await transaction.execute(insert(rulesets).on_conflict_do_nothing(), row)
        if await stored_ruleset(transaction, ruleset_id) == document:
            break
    return ruleset_id


async def stored_ruleset(transaction: Transaction, ruleset_id: str | None) -> str | None:
    """As JSON."""
    document: str | None = await transaction.scalar(
        select(rulesets.c.document).filter_by(id=ruleset_id)
    )
    return document


async def to_ruleset(ruleset_id: str, document: str | None) -> Ruleset:
    if document is not None:
        return await asyncio.to_thread(_parse, document)
    if ruleset_id not in PRESETS:
        raise NotFoundError("ruleset_not_found", f"There is no ruleset {ruleset_id!r}.")
    return PRESETS[ruleset_id]


@lru_cache(256)
def _parse(document: str) -> Ruleset:
    return Ruleset.model_validate_json(document)
