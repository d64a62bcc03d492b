"""A person's message: it is stored, copied to each persona, and given to those who may answer."""

from sqlalchemy import any_, bindparam, select

from app.adapters.ports import Flag
from app.conversations.turns import intake
from app.insights.noting import activity_in, visitor_id
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.kit.ids import new_id
from app.registry.rooms import members
from app.rooms import answering, care, membership
from app.rooms.schemas import RoomMessage, RoomMessageCreate
from app.rooms.store import files, messages
from app.rooms.store.held import HeldRoom
from app.rooms.store.messages import Entry

_MEMBERS_AMONG = select(members.c.person_id).where(
    members.c.room_id == bindparam("room"),
    members.c.person_id == any_(bindparam("ids")),
    ~members.c.is_being_erased,
)


async def receive(
    room: HeldRoom,
    person_id: str,
    request: RoomMessageCreate,
    flags: set[Flag],
    among: list[str] | None,
) -> Entry:
    if first := await _first_delivery(room, person_id, request):
        return first
    who = await membership.join(room, person_id, request.name, among)
    membership.count_toward_limits(room, who, request.words if "crisis" in flags else None)
    await _check_references(room, request)
    message = RoomMessage(
        **request.model_dump(include={"external_id", "reply_to", "metadata"}),
        id=new_id("fact"),
        role="user",
        text=request.text or "",
        sent_at=room.now,
        turn_id=None,
        due_at=None,
        ai_generated=False,
        attachments=[intake.as_received(room.runtime.models, one) for one in request.attachments],
        author=who.author,
        mentions=[*dict.fromkeys(request.mentions)],
    )
    await files.attach(room.transaction, room.id, message)
    entry = Entry(message=message, speaker=who.member.speaker)

    for seat in room.seats:
        intake.cancel_regenerations(seat)
    chosen = await answering.choose_for_person(room, entry)
    carer = await care.choose_carer(room, chosen, flags)
    entry.notices = care.notices_for(room, carer, flags, entry.words, who.person.language)
    room.add(entry)
    care.publish(room, carer, entry.notices)
    await answering.hand_out(room, entry, chosen, carer, is_crisis="crisis" in flags)

    if any(one.status == "describing" for one in message.attachments):
        queue.enqueue(room.transaction, Job.SCREEN_IN_ROOM, room_id=room.id, message_ids=entry.id)
    elif not (chosen or carer):
        room.screen_later(entry.id)
    for seat in [*chosen, *room.seats][:1]:
        noted = activity_in(seat.space, visitor_id(room.id, person_id))
        noted.person_id, noted.user_messages = person_id, 1
    return entry


async def _first_delivery(
    room: HeldRoom, person_id: str, request: RoomMessageCreate
) -> Entry | None:
    if (external_id := request.external_id) is None:
        return None
    if first := await messages.by_external_id(room.transaction, room.id, person_id, external_id):
        said = first.message
        if said.text != (request.text or "") and not said.edited_at:
            raise intake.reused(external_id, "text")
        if [(a.kind, a.id) for a in said.attachments] != [
            (a.kind, a.id) for a in request.attachments
        ]:
            raise intake.reused(external_id, "attachment")
    return first


async def _check_references(room: HeldRoom, request: RoomMessageCreate) -> None:
    if request.reply_to and not await room.entries([request.reply_to]):
        missing = f"reply_to: this room has no message {request.reply_to!r}."
        raise InvalidError("message_not_found", missing)
    if others := [id_ for id_ in request.mentions if not room.seat_of(id_)]:
        found = await room.transaction.rows(_MEMBERS_AMONG, {"room": room.id, "ids": others})
        if unknown := {*others} - {row[0] for row in found}:
            fault = f"mentions: this room has no persona or person {min(unknown)!r}."
            raise InvalidError("invalid_request", fault)
