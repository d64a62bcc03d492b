"""Storing an import's messages. A batch and the count of what is done commit together."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select, text

from app.conversations.store import messages
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message
from app.imports.models import Import, Pending, import_batches, imports
from app.imports.schemas import IMPORTED, Imported
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.memory import facts
from app.memory.models import Kind
from app.registry.spaces import Space

_BATCH = TypeAdapter(list[Pending])
_FIND = select(imports).filter_by(
    id=bindparam("id"), persona_id=bindparam("persona"), conversation_id=bindparam("key")
)
_TAKE_BATCH = (
    import_batches.delete()
    .filter_by(import_id=bindparam("id"), start=bindparam("done"))
    .returning(import_batches.c.messages)
)
_UPDATE = imports.update().filter_by(id=bindparam("key"))
# An import can make the table a thousand times larger. A plan that a connection had kept from
# before would read all of it for each message.
_PLAN_AFRESH = text("SET LOCAL plan_cache_mode = force_custom_plan")
_KEEP_PLANS = text("SET LOCAL plan_cache_mode = DEFAULT")
_KNOWN_IDS = text("""
    SELECT given FROM unnest(CAST(:ids AS text[])) AS given, LATERAL (
        SELECT FROM facts WHERE conversation_id = :key AND external_id = given LIMIT 1
    ) AS found
""")
_SAID_IN_MINUTES = text(f"""
    SELECT minute, source, statement, external_id
    FROM unnest(CAST(:minutes AS timestamptz[])) AS minute, LATERAL (
        SELECT source, statement, external_id FROM facts
        WHERE conversation_id = :key AND kind = '{Kind.MESSAGE}'
          AND occurred_at >= minute AND occurred_at < minute + interval '1 minute'
        ORDER BY occurred_at, seq LIMIT 100
    ) AS said
    WHERE statement = ANY(CAST(:texts AS text[]))
""")


async def find(space: Space, conversation_id: str, import_id: str) -> Import:
    key = {"id": import_id, "persona": space.persona.id, "key": conversation_id}
    if (row := await space.transaction.first(_FIND, key)) is None:
        raise NotFoundError("import_not_found", f"This conversation has no import {import_id!r}.")
    return Import(**dict(row.items()))


async def store_batch(ref: ConversationRef, import_id: str) -> bool:
    """Gives whether more are left."""
    async with ref.lock() as conversation:
        space, transaction = conversation.space, conversation.space.transaction
        work = await find(space, ref.id, import_id)
        if work.is_completed:
            return False
        taken = {"id": import_id, "done": work.imported + work.skipped}
        batch = _BATCH.validate_json(await transaction.scalar(_TAKE_BATCH, taken))
        await transaction.execute(_PLAN_AFRESH)
        unknown = await _without_known(conversation, batch)
        await transaction.execute(_KEEP_PLANS)
        new = [
            Message.new(
                *(ref.id, one.role, one.text, one.sent_at),
                external_id=one.external_id,
                skip_learning=not work.learn,
            )
            for one in unknown
        ]
        await facts.append(space, new)
        work.imported += len(new)
        work.skipped += len(batch) - len(new)
        counts = {"imported": work.imported, "skipped": work.skipped}
        transaction.write_later(_UPDATE, counts | {"key": import_id})
        if work.is_completed:
            _finish(conversation, work)
        return not work.is_completed


def _finish(conversation: HeldConversation, work: Import) -> None:
    if work.imported:
        conversation.publish(IMPORTED, Imported(id=work.id, imported=work.imported))
    if work.learn:  # Learning begins by embedding them.
        conversation.row.learn_at = conversation.now
    else:
        conversation.space.enqueue(Job.EMBED_IMPORT, conversation_id=conversation.id)


async def _without_known(conversation: HeldConversation, batch: Sequence[Pending]) -> list[Pending]:
    by_id = {one.external_id: one for one in batch}
    spellings = {messages.as_deleted(id_): id_ for id_ in by_id} | {id_: id_ for id_ in by_id}
    given = {"key": conversation.id, "ids": [*spellings]}
    for (spelling,) in await conversation.space.transaction.rows(_KNOWN_IDS, given):
        by_id.pop(spellings[spelling], None)
    return await _without_same_words(conversation, [*by_id.values()]) if by_id else []


async def _without_same_words(conversation: HeldConversation, new: list[Pending]) -> list[Pending]:
    """The conversation may have a message under another id, as when it was sent here live."""
    given = {
        "key": conversation.id,
        "minutes": [*{_minute_of(one) for one in new}],
        "texts": [one.text for one in new],
    }
    # An app's own ids already tell its messages apart.
    numbered = tuple({one.external_id.rpartition(":")[0] for one in new if one.has_id})
    said = Counter(
        (row.minute, row.source, row.statement)
        for row in await conversation.space.transaction.rows(_SAID_IN_MINUTES, given)
        if not (row.external_id or "").startswith(numbered)
    )
    return [one for one in new if one.number > said[_minute_of(one), one.role, one.text]]


def _minute_of(message: Pending) -> datetime:
    return message.sent_at.replace(second=0, microsecond=0)
