"""Notices: what the service says in its own voice, whatever the persona is doing."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta

import structlog

from app.adapters.crisis_phrases import mentions_crisis
from app.conversations.message_schemas import Notice
from app.conversations.models import Turn
from app.conversations.store.held import HeldConversation
from app.conversations.store.messages import Message, notices_of
from app.kit.logs import describe
from app.runtime import Runtime

log = structlog.get_logger()

_REMINDER = timedelta(hours=3)
_REMINDER_FOR_MINORS = timedelta(hours=1)
_SCREENING_SECONDS = 2


async def screen(runtime: Runtime, text: str) -> Notice | None:
    """It needs no chat model. If a plugged-in classifier fails, the default one decides."""
    try:
        async with asyncio.timeout(_SCREENING_SECONDS):
            is_crisis = await runtime.care.classify(text)
    except Exception as error:
        log.warning("crisis.classifier_failed", error=describe(error))
        is_crisis = await mentions_crisis(text)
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
