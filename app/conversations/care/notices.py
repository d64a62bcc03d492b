"""Notices: what the service says in its own voice, whatever the persona is doing."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.care.wording import Reader, say
from app.conversations.message_schemas import Notice, NoticeKind
from app.conversations.models import Turn
from app.conversations.store import messages
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message, notices_of
from app.runtime import Runtime
from app.text.languages.detection import guess_language
from app.text.languages.translations import Sentence

_DISCLOSE_EVERY = timedelta(hours=3)
_DISCLOSE_TO_MINORS_EVERY = timedelta(hours=1)


def reader_of(conversation: HeldConversation, text: str = "") -> Reader:
    return Reader(conversation.settings.language, conversation.row.written_in, text)


def note_language(conversation: HeldConversation, text: str) -> None:
    """A later "ok" shows no language, so the last one that was clear is kept."""
    if (guess := guess_language(text)).is_clear:
        conversation.row.written_in = guess.language


def crisis_notice(runtime: Runtime, reader: Reader, at: datetime) -> Notice:
    return Notice(kind="crisis", text=say(runtime.config, reader, "crisis"), at=at)


def notices_for(runtime: Runtime, turn: Turn | None, found: Sequence[Message]) -> list[Notice]:
    """Those that came with these messages, and one that its turn had no bubble to carry."""
    if turn is None or turn.progress.flagged_at is None or turn.progress.bubbles:
        return notices_of(found)
    reader = Reader(turn.progress.flagged_in)
    return [*notices_of(found), crisis_notice(runtime, reader, turn.progress.flagged_at)]


def notices_due(
    conversation: HeldConversation, flags: Collection[Flag], text: str, language: str | None = None
) -> list[Notice]:
    """Those that go with the message now being stored. A crisis is noted in the conversation.

    `language` is its author's own, in a room.
    """
    row, now, runtime = conversation.row, conversation.now, conversation.space.runtime
    notices, reader = [], Reader(language) if language else reader_of(conversation, text)
    if "crisis" in flags:
        row.crisis_at = now
        notices.append(crisis_notice(runtime, reader, now))
    every = _DISCLOSE_TO_MINORS_EVERY if conversation.settings.minor else _DISCLOSE_EVERY
    is_due = row.disclosed_at is None or now - row.disclosed_at >= every
    if runtime.config.ai_disclosure and (is_due or "asked_if_human" in flags):
        row.disclosed_at = now
        notices.append(_notice(conversation, reader, "ai_disclosure", "ai_disclosure"))
    return notices


def _notice(
    conversation: HeldConversation,
    reader: Reader,
    kind: NoticeKind,
    sentence: Sentence,
    time: str = "",
) -> Notice:
    text = say(conversation.space.runtime.config, reader, sentence)
    text = text.replace("{time}", time).replace("{name}", conversation.persona_name)
    return Notice(kind=kind, text=text, at=conversation.now)


async def tell_of_missed_reminder(
    conversation: HeldConversation, due_at: datetime | None = None
) -> None:
    """It gives no subject, since a notice outlives the deletion of the words that asked for it."""
    time = f"{due_at.astimezone(conversation.settings.zone):%Y-%m-%d %H:%M}" if due_at else ""
    sentence: Sentence = "reminder_not_sent" if due_at else "reminder_not_set"
    notice = _notice(conversation, reader_of(conversation), "reminder_missed", sentence, time)
    # A notice is listed with a message, so it goes with the newest.
    if newest := await messages.since(conversation.space, conversation.id, None, 1):
        await conversation.rewrite(newest[0], newest[0].with_notices([notice]))
    else:
        conversation.publish(events.NOTICE, notice)
