"""A request as a new message, a retry, or a regeneration."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from app.chat_completions.history import NewMessage
from app.conversations import service
from app.conversations.changes.regenerating import regenerate
from app.conversations.message_schemas import MessageCreate
from app.conversations.models import Turn
from app.conversations.screening import once_screened
from app.conversations.store import messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.messages import Message
from app.conversations.turns import intake
from app.kit.errors import ConflictError
from app.kit.ids import new_id
from app.schedules.service import FAR_PAST
from app.web.bodies import validate_body

_OURS = "openai:"
_LOOKED_BACK = 100
_CREATE = TypeAdapter(MessageCreate)


@dataclass(frozen=True)
class Exchange:
    message_id: str
    turn: Turn
    handed_over_through: datetime
    """Her messages after this have yet to reach the frontend."""


async def take_in(ref: ConversationRef, new: NewMessage, *, is_retry: bool) -> Exchange:
    request = await _as_request(ref, new)
    if "crisis" not in (flags := await ref.runtime.screen(request.words)):
        service.refuse_if_overloaded(ref.runtime)
    async with ref.lock(create=True) as conversation:
        recent = await messages.since(conversation.space, ref.id, None, _LOOKED_BACK)
        last = next((message for message in reversed(recent) if message.role == "user"), None)
        through, name = conversation.row.read_at or FAR_PAST, (last and last.external_id) or ""
        if last and name.startswith(f"{_OURS}{new.fingerprint}"):
            return await _resent(conversation, last, through, is_retry=is_retry)
        if last and not name.startswith(_OURS):
            # They talked another way until now, and have most likely seen what she said.
            answers = (one for one in recent if one.turn_id == last.turn_id)
            through = max(through, last.occurred_at, *(one.occurred_at for one in answers))
        message, turn = await intake.receive(conversation, request, flags)
    assert turn
    message, turn = await once_screened(ref, message, turn)
    return Exchange(message.id, turn, through)


async def _resent(
    conversation: HeldConversation, message: Message, through: datetime, *, is_retry: bool
) -> Exchange:
    """If its answer had reached the frontend whole, the user wants another."""
    space = conversation.space
    first = await queries.get_turn(space, conversation.id, str(message.turn_id))
    turn = await queries.successor_of(space, first)
    sent_at = [reply.occurred_at for reply in await queries.replies_of(space, turn)]
    was_seen = turn.ended_at is not None and all(at <= through for at in sent_at)
    if was_seen and not (is_retry and turn.status == "completed"):
        with suppress(ConflictError):
            return Exchange(message.id, await regenerate(conversation, turn.id, None), through)
    return Exchange(message.id, turn, min(through, message.occurred_at))


async def _as_request(ref: ConversationRef, new: NewMessage) -> MessageCreate:
    kinds = [{"kind": kind} for kind, _ in new.files]
    given = {"text": new.text, "external_id": f"{_OURS}{new.fingerprint}:{new_id('')}"}
    request = await asyncio.to_thread(
        validate_body, _CREATE, given | {"attachments": kinds}, "messages"
    )
    for attachment, (_, content) in zip(request.attachments, new.files, strict=True):
        if content is not None:
            file = await service.upload(ref, content)
            attachment.kind, attachment.id = file.kind, file.id
    return request
