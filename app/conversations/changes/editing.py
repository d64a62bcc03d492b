"""Editing and deleting a message. Its old words stay nowhere but in replies that were sent."""

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.care.notices import notices_due
from app.conversations.changes import forgetting
from app.conversations.store import messages, traces
from app.conversations.store.held import HeldConversation
from app.conversations.store.messages import Message
from app.conversations.turns import admission, intake, lifecycle
from app.events import log as event_log
from app.events import models as event_models
from app.events.schemas import Audience
from app.kit.errors import InvalidError
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind


async def edit(
    conversation: HeldConversation, old: Message, text: str, flags: set[Flag]
) -> Message:
    """What she has promised aloud stands, as her reply does."""
    if not text.strip() and not old.attachments:
        raise InvalidError("invalid_request", "text: must not be blank. DELETE removes a message.")
    if text == old.typed:
        return old
    space = conversation.space
    intake.count_toward_limit(conversation, flags)
    new = old.edited(text, conversation.now)
    if old.role == "user" and flags:
        new = new.with_notices(notices_due(conversation, flags))
    conversation.publish(events.EDITED, new.view())
    await conversation.rewrite(old, new)
    await _reword_events(conversation, new)

    drawn = await forgetting.drawn_from(space, old)
    await forgetting.unlearn(conversation, old, [f for f in drawn if f.kind != Kind.SCHEDULE])
    await traces.erase_those_holding(space, old)
    if (running := conversation.running) and not running.progress.sent:
        lifecycle.plan_afresh(conversation, running)
    if old.role == "user":
        await admission.reconsider(conversation, new, flags)
    return new


async def delete(conversation: HeldConversation, message: Message) -> None:
    space = conversation.space
    intake.forget(conversation, message.id, await forgetting.remove(space, message))
    await forgetting.unlearn(conversation, message, await forgetting.drawn_from(space, message))
    if message.external_id:
        marker = Fact(
            kind=Kind.RETRACTED,
            statement="",
            source="api",
            occurred_at=conversation.now,
            conversation_id=conversation.id,
            external_id=messages.as_deleted(message.external_id),
        )
        if not await messages.by_external_ids(space, conversation.id, [str(marker.external_id)]):
            await fact_store.append(space, [marker])


async def _reword_events(conversation: HeldConversation, message: Message) -> None:
    """They are not deleted, or a client that is catching up would never hear of the message."""
    log, audience = event_models.events, Audience(conversation.row.persona_id, conversation.id)
    carrying = log.update().where(event_log.about(audience, message.id), log.c.data.has_key("text"))
    reworded = log.c.data.concat({"text": message.typed})
    await event_log.amend(conversation.space.transaction, carrying.values(data=reworded))
