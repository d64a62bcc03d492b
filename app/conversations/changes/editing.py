"""Editing and deleting a message. Its old words stay nowhere but in replies that were sent."""

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.care.notices import notices_due
from app.conversations.changes import elsewhere, forgetting, outdating, undoing
from app.conversations.store import traces
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message
from app.conversations.turns import admission, intake, lifecycle, tools
from app.db.transaction import Transaction
from app.events import log as event_log
from app.events import models as event_models
from app.events.schemas import Audience
from app.kit.errors import InvalidError


async def edit(
    conversation: HeldConversation, old: Message, text: str, flags: set[Flag]
) -> Message:
    if not text.strip() and not old.attachments:
        raise InvalidError("invalid_request", "text: must not be blank. DELETE removes a message.")
    if text == old.typed:
        return old
    intake.count_toward_limit(conversation, flags, text)
    return await reword(conversation, old, text, flags)


async def reword(
    conversation: HeldConversation, old: Message, text: str, flags: set[Flag]
) -> Message:
    await tools.run_early(conversation)
    new = old.edited(text, conversation.now)
    if old.role == "user" and flags:
        new = new.with_notices(notices_due(conversation, flags, text))
    conversation.publish(events.EDITED, new.view())
    await conversation.rewrite(old, new)
    audience = Audience(conversation.row.persona_id, conversation.id)
    await reword_events(conversation.space.transaction, audience, new.id, new.typed)
    await forgetting.reword_copies(conversation, old, text)
    await traces.strike(conversation.space, old)
    await elsewhere.forget(conversation, old)
    await outdating.follow(conversation, old, new)
    if (running := conversation.running) and not running.progress.sent:
        lifecycle.plan_afresh(conversation, running)
    if old.role == "user":
        await admission.reconsider(conversation, new, flags)
    return new


async def delete(conversation: HeldConversation, message: Message) -> None:
    await tools.run_early(conversation)
    await intake.plan_without(conversation, await erase(conversation, message))


async def erase(conversation: HeldConversation, message: Message) -> set[str]:
    """With what came of it. Gives the turns whose prompts held any of that."""
    return await undoing.erase(conversation, message) | await outdating.follow(
        conversation, message, None
    )


async def reword_events(transaction: Transaction, audience: Audience, id_: str, text: str) -> None:
    """They are not deleted, or a client that is catching up would never hear of the message."""
    log = event_models.events
    carrying = log.update().where(event_log.about(audience, id_), log.c.data.has_key("text"))
    await event_log.amend(transaction, carrying.values(data=log.c.data.concat({"text": text})))
