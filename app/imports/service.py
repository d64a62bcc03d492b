"""Taking in an export, and saying how far its import has got."""

import asyncio
import tempfile
from contextlib import ExitStack
from typing import IO
from zoneinfo import ZoneInfo

from asyncpg import ForeignKeyViolationError

from app.conversations.store.holding import ConversationRef
from app.conversations.store.messages import CLOCKS_MAY_DIFFER
from app.imports import storing
from app.imports.formats.files import Export
from app.imports.models import Import, import_batches, imports
from app.imports.schemas import ImportOptions, ImportView
from app.imports.sorting import sort
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.memory.search import index

_ADD = imports.insert()
_ADD_BATCH = import_batches.insert()
_IN_THE_FUTURE = (
    "Some messages are dated in the future, and no prompt shows them until then."
    " Are `timezone` and `date_order` right?"
)
_SHORTEST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.03, 0.5


async def begin(
    ref: ConversationRef, body: IO[bytes], zone: ZoneInfo, options: ImportOptions, files: ExitStack
) -> str:
    """The whole file is checked before anything is stored. Gives the import's id."""
    clocks, batches = ref.runtime.clocks, files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    found = await asyncio.to_thread(sort, Export(body, zone, options.date_order), options, batches)
    assert found.first_sent_at and found.last_sent_at
    is_early = found.last_sent_at > clocks.story.now() + CLOCKS_MAY_DIFFER
    new = Import(
        persona_id=ref.persona_id,
        conversation_id=ref.id,
        created_at=clocks.wall.now(),
        format=found.chat.format,
        timezone=zone.key,
        date_order=found.chat.date_order,
        learn=options.learn,
        first_sent_at=found.first_sent_at,
        last_sent_at=found.last_sent_at,
        warnings=found.warnings + [_IN_THE_FUTURE] * is_early,
        left_out=found.left_out,
        total=found.total,
    )
    async with ref.lock(create=True):
        pass
    try:
        await _hand_to_job(ref, new, batches)
    except ForeignKeyViolationError:
        raise NotFoundError("conversation_not_found", "The conversation was erased.") from None
    # A short export is then whole when the response comes.
    await storing.store_batch(ref, new.id)
    return new.id


async def _hand_to_job(ref: ConversationRef, new: Import, batches: IO[bytes]) -> None:
    batches.seek(0)
    async with ref.runtime.database.transaction() as transaction:
        await transaction.execute(_ADD, vars(new))
        for line in batches:
            start, _, messages = line.decode().partition(" ")
            batch = {"import_id": new.id, "start": int(start), "messages": messages}
            await transaction.execute(_ADD_BATCH, batch)
        ids = {"persona_id": ref.persona_id, "conversation_id": ref.id, "import_id": new.id}
        queue.enqueue(transaction, Job.IMPORT, **ids)


async def describe(ref: ConversationRef, import_id: str, wait: float) -> ImportView:
    """As it is once its messages are searchable, or after `wait` seconds."""
    loop, pause = asyncio.get_running_loop(), _SHORTEST_POLL_SECONDS
    deadline = loop.time() + wait
    while True:
        async with ref.space() as space:
            found = await storing.find(space, ref.id, import_id)
            searchable = found.is_completed and not await index.lacks_vectors(space, ref.id)
        if searchable or (left := deadline - loop.time()) <= 0:
            status = "completed" if found.is_completed else "importing"
            return ImportView(**vars(found), status=status, searchable=searchable)
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.2, _LONGEST_POLL_SECONDS)
