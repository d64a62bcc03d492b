"""Importing past messages: all or nothing, with no reply."""

from datetime import datetime

from app.conversations.message_schemas import HistoryImport, PastMessage
from app.conversations.store import messages
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message
from app.jobs.catalog import Job
from app.kit.errors import ConflictError
from app.memory import facts


async def import_history(conversation: HeldConversation, request: HistoryImport) -> int:
    """Give the number of messages that were new."""
    space = conversation.space
    external_ids = [past.external_id for past in request.messages if past.external_id]
    spellings = [*external_ids, *map(messages.as_deleted, external_ids)]
    stored = await messages.by_external_ids(space, conversation.id, spellings)
    seen = {fact.external_id: fact for fact in stored}
    new: list[Message] = []
    for row_number, past in enumerate(request.messages):
        if past.external_id and (first := seen.get(past.external_id)):
            _check_same(row_number, past, first)
            continue
        if past.external_id and messages.as_deleted(past.external_id) in seen:
            continue
        seen[past.external_id] = message = Message.new(
            *(conversation.id, past.role, past.text, past.sent_at),
            external_id=past.external_id,
            skip_learning=not request.learn,
        )
        new.append(message)

    await facts.append(space, sorted(new, key=lambda fact: fact.occurred_at))
    if new:
        space.enqueue(Job.INDEX_FACTS)
    if new and request.learn:
        conversation.row.learn_at = conversation.now
    return len(new)


def warnings_for(request: HistoryImport, now: datetime) -> list[str]:
    return [
        f"messages.{row_number}: `sent_at` is in the future. It was stored, but no prompt shows it"
        " until then."
        for row_number, past in enumerate(request.messages)
        if past.sent_at > now + messages.CLOCKS_MAY_DIFFER
    ]


def _check_same(row_number: int, past: PastMessage, first: Message) -> None:
    if first.role != past.role or (first.typed != past.text and not first.is_edited):
        raise ConflictError(
            "external_id_reused",
            f"messages.{row_number}: the external_id {past.external_id!r} belongs to a different"
            " message. Nothing was imported.",
            {"row": row_number},
        )
