"""Tokens: narrow, expiring grants that a browser or a shipped game may hold."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Request
from pydantic import BaseModel, Field
from sqlalchemy import text

from app.kit.errors import ForbiddenError, UnauthorizedError
from app.runtime import Runtime
from app.web.access.keys import key_exists, key_of
from app.web.dependencies import runtime_of

_KIND = "token"
_CHAT_ROUTES = re.compile(
    r"GET (|/events|/stream|/(messages|attachments)/[^/]+|/messages)"
    r"|POST /(messages|attachments|typing|read|turns/[^/]+/regenerate)"
    r"|(PATCH|DELETE) /messages/[^/]+|(PUT|DELETE) /messages/[^/]+/reaction"
)
_ROOM_ROUTES = re.compile(
    r"GET (|/events|/stream|/members|/(messages|attachments)/[^/]+|/messages)"
    r"|POST /(messages|attachments)|DELETE /members/[^/]+"
    r"|(PATCH|DELETE) /messages/[^/]+|(PUT|DELETE) /messages/[^/]+/reaction"
)
_SCOPE_OF_ROUTE = {
    "PUT ": "settings",
    "DELETE /pause": "settings",
    "GET /export": "export",
    "DELETE ": "erase",
    "POST /tokens": "renew",
}
# These keep to the token's conversation by themselves.
_OPENAI_ROUTES = re.compile(r"POST /v1/chat/completions|GET /v1/models(/.+)?")
_NPC_ROUTE = re.compile(
    r"/npcs/([^/]+)/(?:process|directive|context|verdict)|/bridge/validate/([^/]+)"
)
_SOUL_ROUTES = ("/v1/souls/sign", "/v1/souls/verify")
_BEGAN_AT = text("""
    SELECT created_at FROM offhours.conversations WHERE persona_id = :persona AND id = :key
        AND (CAST(:maker AS text) IS NULL OR EXISTS (SELECT FROM offhours.keys WHERE id = :maker))
""")
_JOINED_AT = text("""
    SELECT joined_at FROM offhours.members
    WHERE room_id = :room AND person_id = :person AND NOT has_left
        AND (CAST(:maker AS text) IS NULL OR EXISTS (SELECT FROM offhours.keys WHERE id = :maker))
""")

TokenScope = Literal["chat", "settings", "export", "erase", "renew"]
Lifetime = Annotated[int, Field(ge=1, le=10 * 365 * 86_400)]


class IssuedToken(BaseModel):
    token: str
    expires_at: datetime


class Grant(BaseModel):
    """What a token opens: one conversation, one room as one person, or some NPCs."""

    exp: int = 0
    persona_id: str | None = None
    conversation_id: str | None = None
    room_id: str | None = None
    person_id: str | None = None
    began_at: datetime | None = None
    """A conversation or a membership that has ended and begun again is not opened by old tokens."""
    scopes: list[TokenScope] = []
    """Every conversation token can chat."""
    renews_for: int = 0
    key_id: str | None = None
    """The stored key that made it, and that it ends with."""
    key_marks: list[str] = []
    """The same for one of OFFHOURS_API_KEYS, by its `mark_of`."""
    npc_ids: list[str] = []
    ruleset_id: str | None = None
    rulesets: dict[str, str] = {}
    souls: bool = False

    def opens(self, npc_id: str) -> bool:
        return any(_covers(name, npc_id) for name in self.npc_ids)

    def ruleset_for(self, npc_id: str) -> str | None:
        """Its own id outranks a prefix, and a longer prefix a shorter one."""
        names = [name for name in self.rulesets if _covers(name, npc_id)]
        closest = max(names, key=lambda name: (name == npc_id, len(name)), default="")
        return self.rulesets.get(closest, self.ruleset_id)

    def check_route(self, method: str, path: str) -> None:
        if self.conversation_id:
            own = f"/v1/personas/{self.persona_id}/conversations/{self.conversation_id}"
            asked = f"{method} {path[len(own) :]}"
            is_open = _CHAT_ROUTES.fullmatch(asked) or _SCOPE_OF_ROUTE.get(asked) in self.scopes
            allowed = bool(
                (path.startswith(own) and is_open) or _OPENAI_ROUTES.fullmatch(f"{method} {path}")
            )
        elif self.room_id:
            own = f"/v1/rooms/{self.room_id}"
            asked = f"{method} {path[len(own) :]}"
            allowed = path.startswith(own) and bool(_ROOM_ROUTES.fullmatch(asked))
        elif path in _SOUL_ROUTES:
            allowed = self.souls and method == "POST"
        else:
            route = _NPC_ROUTE.fullmatch(path) if method == "POST" else None
            allowed = route is not None and self.opens(route[1] or route[2])
        if not allowed:
            raise ForbiddenError("forbidden", "This token does not open that route.")

    async def is_revoked(self, runtime: Runtime) -> bool:
        if self.key_marks and not {*self.key_marks} <= {*_marks_in_force(runtime)}:
            return True
        if self.room_id:
            member = {"room": self.room_id, "person": self.person_id, "maker": self.key_id}
            found = await runtime.database.rows(_JOINED_AT, member)
            return [row[0] for row in found] != [self.began_at]
        if self.conversation_id is None:
            return self.key_id is not None and not await key_exists(runtime, self.key_id)
        key = {"persona": self.persona_id, "key": self.conversation_id, "maker": self.key_id}
        return [row[0] for row in await runtime.database.rows(_BEGAN_AT, key)] != [self.began_at]


def _covers(name: str, npc_id: str) -> bool:
    return npc_id.startswith(name[:-1]) if name.endswith("*") else name == npc_id


def mark_of(runtime: Runtime, key: str) -> str:
    """What a token holds in place of its key. It is a keyed hash, so guesses cannot be tested."""
    return runtime.signer.pseudonym(f"API key {key}")


def _marks_in_force(runtime: Runtime) -> list[str]:
    return [mark_of(runtime, key.get_secret_value()) for key in runtime.config.api_keys]


def issue(request: Request, grant: Grant, seconds: int) -> IssuedToken:
    """The token ends with the key that the request came with, or that its token came from."""
    runtime = runtime_of(request)
    if key := key_of(request):
        grant = grant.model_copy(update={"key_id": key.id})
    elif mark := request.scope.get("key_mark"):
        grant = grant.model_copy(update={"key_marks": [mark]})
    elif not (grant.key_id or grant.key_marks):
        # A token that names no key could be renewed for ever. Any of the keys may have made it.
        grant = grant.model_copy(update={"key_marks": _marks_in_force(runtime)})
    expiry = math.ceil(runtime.clocks.wall.now().timestamp()) + seconds
    claims = grant.model_dump(mode="json", exclude_defaults=True) | {"exp": expiry}
    token = runtime.signer.sign(_KIND, claims)
    return IssuedToken(token=token, expires_at=datetime.fromtimestamp(expiry, UTC))


def read_token(runtime: Runtime, token: str) -> Grant | None:
    claims = runtime.signer.verify(_KIND, token)
    return None if claims is None else Grant.model_validate(claims)


async def check_grant(runtime: Runtime, grant: Grant) -> None:
    if runtime.clocks.wall.now().timestamp() >= grant.exp:
        raise UnauthorizedError("token_expired", "The token has expired.")
    if await grant.is_revoked(runtime):
        over = "person has left its room" if grant.room_id else "conversation has been erased"
        message = f"The token's {over}, or the key that made it has been revoked."
        raise UnauthorizedError("token_revoked", message)


def grant_of(request: Request) -> Grant | None:
    """None when the caller has a key, or the server needs none."""
    grant: Grant | None = request.scope.get("grant")
    return grant
