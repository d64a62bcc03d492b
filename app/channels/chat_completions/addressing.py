"""Which conversation a request belongs to. Two users must never share one."""

from hashlib import blake2b
from typing import NamedTuple

from fastapi import Request

from app.kit.errors import BadRequestError, ForbiddenError, NotFoundError
from app.kit.fields import check_id
from app.web.access.keys import key_of
from app.web.access.tokens import grant_of

_HOW = (
    "Say whose conversation this is, in one of four ways: name the model PERSONA/CONVERSATION,"
    " use a conversation token as the key, send the header X-Offhours-Conversation, or set `user`"
    " to a string."
)


class Address(NamedTuple):
    persona_id: str
    conversation_id: str | None

    def require_conversation(self) -> str:
        if self.conversation_id is None:
            raise BadRequestError("conversation_required", _HOW)
        return self.conversation_id


def address_of(
    request: Request, model: str, header: str | None = None, user: object = None
) -> Address:
    persona_id, _, named = model.partition("/")
    if _as_id(persona_id) != persona_id:
        raise no_such_model(model)
    if key := key_of(request):
        key.check_persona(persona_id)
    if grant := grant_of(request):
        if persona_id != grant.persona_id or named not in ("", grant.conversation_id):
            raise ForbiddenError("forbidden", "This token does not open that model.")
        return Address(persona_id, grant.conversation_id)
    given = (one.strip() for one in (named, header, user) if isinstance(one, str))
    if not (name := next(filter(None, given), None)):
        return Address(persona_id, None)
    if "{{" in name:
        message = "The conversation's name holds a {{placeholder}} that the frontend did not fill."
        raise BadRequestError("conversation_required", message)
    return Address(persona_id, _as_id(name))


def no_such_model(model: str) -> NotFoundError:
    message = f"There is no persona {model.partition('/')[0][:128]!r}. GET /v1/models lists them."
    return NotFoundError("model_not_found", message)


def _as_id(name: str) -> str:
    """A frontend's name for a user, such as "Zoë Smith", need not be a valid id."""
    try:
        return check_id(name)
    except ValueError:
        return f"user:{blake2b(name.encode(), digest_size=12).hexdigest()}"
