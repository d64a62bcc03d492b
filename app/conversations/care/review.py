"""The operator's last word on a reply, before any of it is sent."""

import asyncio
import inspect
from collections.abc import Sequence

import structlog

from app.adapters.ports import ModelError, Reply
from app.conversations.models import ClaimedTurn
from app.conversations.plan import Media, Plan
from app.conversations.store.message import Message, photo_in_words
from app.kit.fields import MAX_TEXT_LENGTH
from app.kit.logs import describe
from app.runtime import Runtime
from app.text.strings import clean

log = structlog.get_logger()

_SECONDS = 10


async def review(
    runtime: Runtime, claimed: ClaimedTurn, said: Sequence[Message], plan: Plan
) -> None:
    """If the reviewer fails, nothing is sent, and the turn is tried again as after any fault."""
    reply = Reply(
        persona_id=claimed.persona.id,
        conversation_id=claimed.turn.conversation_id,
        said=[message.text for message in said],
        messages=[*plan.messages, *map(_line_of, plan.media)],
        tool_calls=[call.model_dump() for call in plan.tool_calls],
        minor=claimed.settings.minor or "user_is_minor" in plan.flags,
        is_crisis="crisis" in plan.flags or any(one.has_notice("crisis") for one in said),
        attachments=[
            {"kind": one.kind, "description": one.description, "content": one.content}
            for one in plan.media
        ],
    )
    if (texts := await ask_reviewer(runtime, reply)) is not None:
        _replace(plan, texts)


async def ask_reviewer(runtime: Runtime, reply: Reply) -> list[str] | None:
    """None passes the reply. A list takes the place of its messages, and an empty one stops it."""
    if (reviewer := runtime.config.reply_reviewer) is None:
        return None
    was_silent = not reply.messages
    try:
        async with asyncio.timeout(_SECONDS):
            # In a thread, so that one that blocks stops nobody else.
            verdict = await asyncio.to_thread(reviewer, reply)
            texts = await verdict if inspect.isawaitable(verdict) else verdict
        if texts is None or (was_silent and texts is reply.messages and not texts):
            return None
        if not isinstance(texts, list):
            raise TypeError("A reviewer returns None, or a list of texts.")
        return [kept for text in texts if (kept := clean(text).strip()[:MAX_TEXT_LENGTH])]
    except Exception as error:
        log.warning("reviewer.failed", error=describe(error))
        raise ModelError("The reply reviewer failed.") from None


def _line_of(file: Media) -> str:
    return photo_in_words(file.description) if file.kind == "image" else file.description


def _replace(plan: Plan, texts: list[str]) -> None:
    """A file is sent only if its line has come back unchanged."""
    last_first, files = texts[::-1], []
    for file in plan.media:
        if (line := _line_of(file)) in last_first:
            last_first.remove(line)
            files.append(file)
    plan.messages, plan.media, plan.is_stopped = last_first[::-1], files, not texts
