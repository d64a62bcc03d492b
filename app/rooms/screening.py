"""Having a model read the messages that no persona will soon, so that no crisis goes unseen.

Those of a few seconds are read as one. Nearly always that finds nothing. If it does find something,
they are halved until the message stands alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import structlog

from app.adapters.ports import ContentRefusedError, Flag, ModelError
from app.conversations.store import queries as conversation_queries
from app.jobs import queue
from app.jobs.catalog import Job
from app.registry import usage
from app.registry.rooms import seat_id
from app.registry.spaces import read_space
from app.rooms import care
from app.rooms.describing import describe
from app.rooms.holding import hold
from app.rooms.store import messages, queries
from app.rooms.store.messages import Entry
from app.runtime import Models, Runtime
from app.text.strings import in_batches, shorten

log = structlog.get_logger()

_TOKENS_A_CALL, _TOKENS_A_MESSAGE = 3000, 2500
_WORTH_TRYING_FOR = timedelta(hours=12)
_AT_FIRST, _FIRST_PAUSE = timedelta(seconds=15), timedelta(seconds=2)
_ACTED_ON: set[Flag] = {"crisis", "user_is_minor"}


async def note_unscreened(runtime: Runtime, room_id: str) -> None:
    """Every replica hears an alarm, but only one takes a queued job, and so pays for the model."""
    async with hold(runtime, room_id) as room:
        row = room.row
        if row.screen_at and row.screen_at <= room.now:
            ids = " ".join(row.unscreened_ids)
            queue.enqueue(room.transaction, Job.SCREEN_IN_ROOM, room_id=room_id, message_ids=ids)
            row.screen_at, row.unscreened_ids = None, []


async def screen(runtime: Runtime, room_id: str, message_ids: str) -> None:
    """The calls are counted under the room's first persona."""
    _, summary = await queries.get(runtime.database, room_id)
    persona_id, seat = next(iter(summary.persona_ids), ""), seat_id(room_id)
    persona, settings = await conversation_queries.read_settings(runtime, persona_id, seat)
    async with read_space(runtime, persona) as space:
        is_over_budget = bool(await usage.over_budget_until(space, seat, settings))
        is_far_over = is_over_budget and await usage.over_budget_until(
            space, seat, settings, is_owed=True
        )
    async with usage.counting(runtime, "describing", persona_id, seat):
        for entry in await _read(runtime, room_id, message_ids):
            if any(one.status == "describing" for one in entry.message.attachments):
                own = runtime.serving(persona_id, seat)
                await describe(own, room_id, entry, is_over_budget=is_over_budget)

    choices = (runtime.serving(persona_id, seat, model).models for model in (settings.model, None))
    if is_far_over or not (models := next((one for one in choices if one.writers.screen), None)):
        return
    unread = [one for one in await _read(runtime, room_id, message_ids) if _is_to_screen(one)]
    async with usage.counting(runtime, "screening", persona_id, seat):
        for batch in in_batches(unread, _as_line, _TOKENS_A_CALL):
            try:
                await _screen(runtime, models, room_id, batch)
            except ModelError as error:
                log.warning("room.screening_failed", room_id=room_id, cause=str(error))
                await _put_off(runtime, room_id, batch, error)


async def _read(runtime: Runtime, room_id: str, message_ids: str) -> list[Entry]:
    async with runtime.database.transaction() as transaction:
        return await messages.by_ids(transaction, room_id, message_ids.split())


def _is_to_screen(entry: Entry) -> bool:
    changed_at = entry.message.edited_at or entry.message.sent_at
    is_noted = any(one.kind == "crisis" and one.at >= changed_at for one in entry.notices)
    return bool(entry.message.person_id and entry.words) and not is_noted


async def _screen(runtime: Runtime, models: Models, room_id: str, batch: Sequence[Entry]) -> None:
    assert models.writers.screen
    first = batch[0].copy_for(seat_id(room_id))
    text = batch[0].words if len(batch) == 1 else "\n".join(map(_as_line, batch))
    try:
        flags = (await models.writers.screen(models, replace(first, statement=text), [])).value
    except ContentRefusedError:
        flags = _ACTED_ON if len(batch) > 1 else set()
    if flags.isdisjoint(_ACTED_ON):
        return
    if len(batch) > 1:
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            await _screen(runtime, models, room_id, half)
        return
    async with hold(runtime, room_id, urgent=True) as room:
        for entry in await room.entries([first.id]):
            await care.reconsider(
                room, entry, flags if _is_to_screen(entry) else flags - {"crisis"}
            )


async def _put_off(runtime: Runtime, room_id: str, batch: list[Entry], error: ModelError) -> None:
    async with hold(runtime, room_id) as room:
        outage = room.now - (batch[0].message.edited_at or batch[0].message.sent_at)
        if outage < _AT_FIRST and error.retryable:
            pause = max(_FIRST_PAUSE, timedelta(seconds=error.retry_after))
        elif outage < _WORTH_TRYING_FOR and error.is_passing:
            pause = runtime.retries.pause_in_outage(error, outage)
        else:
            return
        room.look_again([entry.id for entry in batch], pause)


def _as_line(entry: Entry) -> str:
    return f"{entry.speaker}: {shorten(entry.words, _TOKENS_A_MESSAGE)}"
