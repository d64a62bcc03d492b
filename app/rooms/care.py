"""Care in a room: a crisis gets its notice, and one persona answers it at once."""

from collections.abc import Collection, Sequence

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.care.notices import crisis_notice, notices_due
from app.conversations.care.wording import Reader
from app.conversations.message_schemas import Notice
from app.conversations.turns import admission
from app.rooms import answering, membership
from app.rooms.store.held import HeldRoom, Seat
from app.rooms.store.messages import Entry


async def choose_carer(
    room: HeldRoom, chosen: Collection[Seat], flags: Collection[Flag]
) -> Seat | None:
    """The persona whose notices these flags call for. For a crisis, one is woken if need be."""
    if "crisis" not in flags:
        return next(iter(chosen), None) if "asked_if_human" in flags else None
    online = [seat for seat in room.seats if await answering.is_online(seat)]
    return next(iter([*chosen, *online, *room.seats]), None)


def notices_for(
    room: HeldRoom, carer: Seat | None, flags: Collection[Flag], text: str, language: str | None
) -> list[Notice]:
    if carer:
        return notices_due(carer, flags, text, language)
    reader = Reader(language or room.row.settings.get("language"), text=text)
    return [crisis_notice(room.runtime, reader, room.now)] if "crisis" in flags else []


def publish(room: HeldRoom, carer: Seat | None, notices: Sequence[Notice]) -> None:
    for notice in notices:
        (carer or room).publish(events.NOTICE, notice)


async def reconsider(room: HeldRoom, entry: Entry, flags: Collection[Flag]) -> None:
    """More is known of a person's message than when it came: it was edited, heard or screened."""
    if (person_id := entry.message.person_id) is None:
        return
    if "user_is_minor" in flags:
        await membership.note_minor(room, person_id)
    if "crisis" not in flags:
        return
    holders = [
        s for s, turn in room.open_turns if entry.id in turn.message_ids and not turn.progress.sent
    ]
    carer, who = await choose_carer(room, holders, flags), await membership.find(room, person_id)
    language = who.person.language if who else None
    notices = notices_for(room, carer, ["crisis"], entry.words, language)
    entry.notices += notices
    await room.rewrite(entry)
    if carer is None or not (copies := await carer.messages([entry.id])):
        publish(room, carer, notices)
        return
    await carer.rewrite(copies[0], copies[0].with_notices(notices))
    if carer in holders:
        await answering.clear_the_floor(carer)
        await admission.reconsider(carer, copies[0], {"crisis"})
    else:
        await answering.give(carer, entry, "addressed", is_crisis=True)
