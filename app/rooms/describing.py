"""Having a model look at a message's photos and listen to its voice notes, once for the room."""

from datetime import timedelta

from app.adapters.ports import Flag, ModelError
from app.conversations import events
from app.conversations.media.perception import listen_to, look_at
from app.conversations.message_schemas import Attachment
from app.conversations.turns import intake
from app.kit.errors import NotFoundError
from app.kit.fields import MAX_TEXT_LENGTH
from app.rooms import answering, care
from app.rooms.holding import hold
from app.rooms.store import files
from app.rooms.store.held import HeldRoom
from app.rooms.store.messages import Entry
from app.runtime import Runtime

_WORTH_WAITING = timedelta(seconds=15)
_SHORTEST_PAUSE = timedelta(seconds=5)


async def describe(runtime: Runtime, room_id: str, entry: Entry, *, is_over_budget: bool) -> None:
    """Through an outage they answer without it, and it is still described for their memory."""
    found, pause = entry.message.attachments, None
    age, flags = runtime.clocks.story.now() - entry.message.sent_at, set[Flag]()
    for one in (one for one in found if one.status == "describing"):
        # A voice note is transcribed whatever the budget, since it has to be screened.
        if is_over_budget and one.kind == "image":
            pause, age = timedelta(minutes=1), _WORTH_WAITING
            continue
        try:
            one.description, one.status = (
                (await _ask(runtime, room_id, one))[:MAX_TEXT_LENGTH],
                "ready",
            )
            flags |= await runtime.screen(one.description) if one.kind == "audio" else set()
        except ModelError as error:
            if error.is_passing and age < runtime.config.wait_out_faults_for:
                is_early = age < _WORTH_WAITING
                pause = _SHORTEST_PAUSE if is_early else runtime.retries.pause_in_outage(error, age)
            else:
                one.status = "unreadable"
    async with hold(runtime, room_id) as room:
        for current in await room.entries([entry.id]):
            await _store(room, current, found, flags)
            if pause:
                room.look_again([entry.id], pause)
        for seat in room.seats if pause is None or age >= _WORTH_WAITING else ():
            intake.stop_waiting_for(seat, entry.id)


async def _ask(runtime: Runtime, room_id: str, attachment: Attachment) -> str:
    async with runtime.database.transaction() as transaction:
        try:
            file = await files.read(transaction, room_id, str(attachment.id))
        except NotFoundError:
            raise ModelError("The file is gone.", retryable=False) from None
    if file.kind == "image" and runtime.models.vision:
        return await look_at(file, runtime.models.vision)
    if file.kind == "audio" and runtime.models.transcriber:
        return await listen_to(file, runtime.models.transcriber)
    raise ModelError(f"No model is set for the kind {file.kind}.", retryable=False)


async def _store(room: HeldRoom, entry: Entry, found: list[Attachment], flags: set[Flag]) -> None:
    """A persona who is named in a voice note is addressed only now."""
    message = entry.message
    merged = [
        new if old.status == "describing" else old
        for old, new in zip(message.attachments, found, strict=True)
    ]
    if merged == message.attachments:
        return
    addressed_before, _ = await answering.find_addressed(room, entry)
    message.attachments = merged
    await room.rewrite(entry)
    room.publish(events.DESCRIBED, message)
    for seat in room.seats:
        for copy in await seat.messages([entry.id]):
            await seat.rewrite(copy, copy.saying(copy.typed, merged))
    await care.reconsider(room, entry, flags)
    holders = [seat for seat, turn in room.open_turns if entry.id in turn.message_ids]
    for seat in (await answering.find_addressed(room, entry))[0]:
        if seat not in (*addressed_before, *holders):
            await answering.give(seat, entry, "addressed")
