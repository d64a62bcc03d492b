"""Notices: what the service says in its own voice, whatever the persona is doing."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.message_schemas import Notice
from app.conversations.models import Turn
from app.conversations.store import messages
from app.conversations.store.held import HeldConversation
from app.conversations.store.messages import Message, notices_of
from app.runtime import Runtime

_DISCLOSE_EVERY = timedelta(hours=3)
_DISCLOSE_TO_MINORS_EVERY = timedelta(hours=1)


def crisis_notice(runtime: Runtime, at: datetime) -> Notice:
    return Notice(kind="crisis", text=runtime.config.crisis_text, at=at)


def notices_for(runtime: Runtime, turn: Turn | None, found: Sequence[Message]) -> list[Notice]:
    """Those that came with these messages, and one that its turn had no bubble to carry."""
    flagged_at = turn.progress.flagged_at if turn and not turn.progress.bubbles else None
    return notices_of(found) + ([crisis_notice(runtime, flagged_at)] if flagged_at else [])


def notices_due(conversation: HeldConversation, flags: Collection[Flag]) -> list[Notice]:
    """Those that go with the message now being stored. A crisis is noted in the conversation."""
    row, now, runtime = conversation.row, conversation.now, conversation.space.runtime
    notices = []
    if "crisis" in flags:
        row.crisis_at = now
        notices.append(crisis_notice(runtime, now))
    every = _DISCLOSE_TO_MINORS_EVERY if conversation.settings.minor else _DISCLOSE_EVERY
    is_due = row.disclosed_at is None or now - row.disclosed_at >= every
    text = runtime.config.ai_disclosure_text
    if runtime.config.ai_disclosure and text and (is_due or "asked_if_human" in flags):
        row.disclosed_at = now
        name = conversation.persona_name
        notices.append(Notice(kind="ai_disclosure", text=text.replace("{name}", name), at=now))
    return notices


async def tell_of_missed_reminder(
    conversation: HeldConversation, due_at: datetime | None = None
) -> None:
    """It gives no subject, since a notice outlives the deletion of the words that asked for it."""
    name, zone = conversation.persona_name, conversation.settings.zone
    text = f"{name} could not set the reminder that you asked for."
    if due_at:
        text = f"{name} cannot send your reminder for {due_at.astimezone(zone):%Y-%m-%d %H:%M}."
    notice = Notice(kind="reminder_missed", text=text, at=conversation.now)
    # A notice is listed with a message, so it goes with the newest.
    if newest := await messages.since(conversation.space, conversation.id, None, 1):
        await conversation.rewrite(newest[0], newest[0].with_notices([notice]))
    else:
        conversation.publish(events.NOTICE, notice)
