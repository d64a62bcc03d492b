"""Stored keys. Only a digest is kept. Each use looks it up, so revoking one works at once."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from fastapi import Request
from sqlalchemy import Column, LargeBinary, Table, Text, bindparam, select
from sqlalchemy.dialects.postgresql import ARRAY

from app.db.tables import Timestamp, shared_metadata
from app.kit.errors import ForbiddenError
from app.runtime import Runtime

KeyScope = Literal["chat", "read", "manage"]

KEY_PREFIX = "ohk_"

keys = Table(
    "keys",
    shared_metadata,
    Column("id", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("scopes", ARRAY(Text), nullable=False),
    Column("persona_ids", ARRAY(Text)),
    Column("created_at", Timestamp, nullable=False),
)

_BY_DIGEST = select(*keys.c["id", "scopes", "persona_ids"]).filter_by(digest=bindparam("digest"))
_BY_ID = select(keys.c.id).filter_by(id=bindparam("id"))

_P = r"/v1/personas/[^/]+"
_C = rf"{_P}/conversations/[^/]+"
_R = r"/v1/rooms/[^/]+"
# A route that is listed under no scope needs `manage`, so a new one starts out closed.
_OPENED_BY: dict[KeyScope, re.Pattern[str]] = {
    "chat": re.compile(
        rf"(GET|PUT) {_C}|GET {_C}/(events|stream|messages|(messages|attachments)/[^/]+)"
        rf"|POST {_C}/(messages|attachments|typing|read|link|tokens|turns|turns/[^/]+/regenerate)"
        rf"|(PATCH|DELETE) {_C}/messages/[^/]+|(PUT|DELETE) {_C}/messages/[^/]+/reaction"
        rf"|DELETE {_C}/(pause|turns/[^/]+)|POST /v1/chat/completions|GET /v1/models(/.+)?"
        r"|(GET|PUT) /v1/people/[^/]+|POST /v1/people/[^/]+/link-codes"
        rf"|(GET|PUT) {_R}|GET {_R}/(events|stream|members|messages|(messages|attachments)/[^/]+)"
        rf"|POST {_R}/(messages|attachments|tokens|turns|turns/[^/]+/regenerate)"
        rf"|(PATCH|DELETE) {_R}/messages/[^/]+|(PUT|DELETE) {_R}/messages/[^/]+/reaction"
        rf"|DELETE {_R}/(members|turns)/[^/]+"
        r"|POST /(npcs/[^/]+/\w+|bridge/validate(/[^/]+)?)"
    ),
    "read": re.compile(rf"GET (?!/v1/(keys|webhooks|channels|mcp)\b).*|POST {_P}/recall"),
}
_NAMES_A_PERSONA = re.compile(r"/(?:v1/personas|npcs|bridge/validate)/([^/]+)")
_MAKES_A_PERSONA = ("POST /v1/personas/import", "POST /v1/personas/restore")
# Each of these keeps to the key's personas by itself.
_KEEPS_TO_THEM = re.compile(
    r"GET /v1/(personas|availability|events|stream|usage|insights|models(/.+)?)"
    r"|POST /v1/chat/completions|\w+ /v1/(people|rooms)(/.+)?"
)


@dataclass(frozen=True)
class Key:
    id: str
    scopes: list[KeyScope]
    persona_ids: list[str] | None

    def require(self, scope: KeyScope, what: str = "that route") -> None:
        if scope not in self.scopes and "manage" not in self.scopes:
            raise ForbiddenError("forbidden", f"A key needs the `{scope}` scope for {what}.")

    def check_persona(self, persona_id: str) -> None:
        if self.persona_ids is not None and persona_id not in self.persona_ids:
            raise ForbiddenError("forbidden", "This key does not open that persona.")

    def check_route(self, method: str, path: str) -> None:
        asked = f"{method} {path}"
        opening = [scope for scope, routes in _OPENED_BY.items() if routes.fullmatch(asked)]
        if not any(scope in self.scopes for scope in opening):
            self.require(opening[0] if opening else "manage")
        if self.persona_ids is None or _KEEPS_TO_THEM.fullmatch(asked):
            return
        if asked in _MAKES_A_PERSONA or not (named := _NAMES_A_PERSONA.match(path)):
            raise ForbiddenError("forbidden", "That route needs a key with no `persona_ids`.")
        self.check_persona(named[1])

    async def is_revoked(self, runtime: Runtime) -> bool:
        return not await key_exists(runtime, self.id)


async def key_exists(runtime: Runtime, key_id: str) -> bool:
    return bool(await runtime.database.rows(_BY_ID, {"id": key_id}))


def digest_of(secret: str) -> bytes:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode("latin-1")).digest()


async def find_key(runtime: Runtime, secret: str) -> Key | None:
    found = await runtime.database.rows(_BY_DIGEST, {"digest": digest_of(secret)})
    return Key(*found[0]) if found else None


def key_of(request: Request) -> Key | None:
    """None for one of OFFHOURS_API_KEYS, a token, or no key at all."""
    key: Key | None = request.scope.get("key")
    return key


def personas_of(request: Request) -> list[str] | None:
    """The only ones that the caller may see, if there is such a limit."""
    return key.persona_ids if (key := key_of(request)) else None
