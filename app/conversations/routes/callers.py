"""The conversation that a request names, and what a token or a narrow key may do in it."""

from typing import Annotated

from fastapi import Depends, Request

from app.conversations.schemas import ConversationView, TokenCreate, UserSettings
from app.conversations.store.holding import ConversationRef
from app.kit.errors import ForbiddenError
from app.kit.fields import Id
from app.registry.settings import SettingsChange
from app.web.access.keys import KeyScope, key_of
from app.web.access.tokens import Grant, IssuedToken, grant_of, issue
from app.web.dependencies import runtime_of

_USERS_PART_OF_PROACTIVE = {"enabled", "quiet_hours"}
_KEY_NEEDS: dict[str, KeyScope] = {"export": "read", "erase": "manage"}


async def _ref(request: Request, persona_id: Id, conversation_id: Id) -> ConversationRef:
    return ConversationRef(runtime_of(request), persona_id, conversation_id)


RefDep = Annotated[ConversationRef, Depends(_ref)]


def as_seen(request: Request, view: ConversationView) -> ConversationView:
    if not (grant := grant_of(request)):
        return view
    own = UserSettings.model_validate(view.settings, from_attributes=True)
    return view.model_copy(update={"settings": own if "settings" in grant.scopes else None})


def check_change(request: Request, change: SettingsChange) -> None:
    if (key := key_of(request)) and change.model_fields_set & {"model", "budget", "media"}:
        key.require("manage", "a `model`, a `budget` or the caps of `media`")
    if not grant_of(request):
        return
    beyond = change.model_fields_set - UserSettings.model_fields.keys()
    if "proactive" in change.model_fields_set:
        parts = change.proactive.model_fields_set if change.proactive else {"all"}
        beyond |= {f"proactive.{part}" for part in parts - _USERS_PART_OF_PROACTIVE}
    if beyond:
        raise ForbiddenError("forbidden", f"A token may not set `{min(beyond)}`.")


async def make_token(ref: ConversationRef, request: Request, wanted: TokenCreate) -> IssuedToken:
    if held := grant_of(request):
        return _renew(request, held, wanted)
    if key := key_of(request):
        for scope in _KEY_NEEDS.keys() & {*wanted.scopes}:
            key.require(_KEY_NEEDS[scope], f"a token that can {scope}")
    async with ref.lock(create=True) as conversation:
        began_at = conversation.row.created_at
    grant = Grant(
        persona_id=ref.persona_id,
        conversation_id=ref.id,
        began_at=began_at,
        scopes=wanted.scopes,
        renews_for=wanted.ttl_seconds if "renew" in wanted.scopes else 0,
    )
    return issue(request, grant, wanted.ttl_seconds)


def _renew(request: Request, held: Grant, wanted: TokenCreate) -> IssuedToken:
    """The new one opens no more than the old, and for no longer."""
    given = wanted.model_fields_set
    if more := {*wanted.scopes} - {*held.scopes, "chat"}:
        raise ForbiddenError("forbidden", f"A token cannot give itself the scope `{min(more)}`.")
    scopes = wanted.scopes if "scopes" in given else held.scopes
    seconds = (
        min(wanted.ttl_seconds, held.renews_for) if "ttl_seconds" in given else held.renews_for
    )
    return issue(request, held.model_copy(update={"scopes": scopes}), seconds)
