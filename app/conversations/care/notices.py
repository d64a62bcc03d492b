"""Notices: what the service says in its own voice, whatever the persona is doing."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.conversations.message_schemas import Notice
from app.conversations.models import Turn
from app.conversations.store.held import HeldConversation
from app.conversations.store.messages import Message, notices_of
from app.runtime import Runtime

_REMINDER = timedelta(hours=3)
_REMINDER_FOR_MINORS = timedelta(hours=1)


async def screen(runtime: Runtime, text: str) -> Notice | None:
    is_crisis = "crisis" in await runtime.care.screen(text)
    return crisis_notice(runtime, runtime.clocks.story.now()) if is_crisis else None


def crisis_notice(runtime: Runtime, at: datetime) -> Notice:
    return Notice(kind="crisis", text=runtime.care.crisis_text, at=at)


def notices_for(runtime: Runtime, turn: Turn | None, found: Sequence[Message]) -> list[Notice]:
    """Those that came with these messages, and one that its turn had no bubble to carry."""
    flagged_at = turn.progress.flagged_at if turn and not turn.progress.bubbles else None
    return notices_of(found) + ([crisis_notice(runtime, flagged_at)] if flagged_at else [])


def notices_due(
    conversation: HeldConversation, crisis: Notice | None, *, is_asked_if_human: bool = False
) -> list[Notice]:
    """Those that go with the message now being stored."""
    row, now, text = (
        conversation.row,
        conversation.now,
        conversation.space.runtime.care.disclosure_text,
    )
    notices = [crisis.model_copy(update={"at": now})] if crisis else []
    every = _REMINDER_FOR_MINORS if conversation.settings.minor else _REMINDER
    if text and (row.disclosed_at is None or now - row.disclosed_at >= every or is_asked_if_human):
        row.disclosed_at = now
        name = conversation.space.persona.display_name
        notices.append(Notice(kind="ai_disclosure", text=text.replace("{name}", name), at=now))
    return notices
