"""Joining and leaving a room."""

import re
from dataclasses import dataclass
from itertools import chain, count

from sqlalchemy import bindparam, func, select
from sqlalchemy.dialects.postgresql import insert

from app.conversations.care.wording import Reader
from app.conversations.changes import elsewhere
from app.conversations.configuring import check_key_sees
from app.conversations.message_schemas import Author
from app.conversations.turns.rate_limit import count_message
from app.kit.errors import ConflictError
from app.registry import people
from app.registry.people import Person
from app.registry.rooms import Member, members
from app.rooms.schemas import FLAGGED, JOINED, LEFT, Left, MemberFlagged, MemberView
from app.rooms.store.held import HeldRoom, as_speaker

MOST_MEMBERS = 5000

_PEOPLE_AT_THE_LIMIT = 20
_OF_ROOM = members.c.room_id == bindparam("room")
_HOLD = (
    select(members, people.people)
    .join(people.people)
    .where(_OF_ROOM, members.c.person_id == bindparam("person"))
    .with_for_update(of=members)
)
_COUNT = select(func.count()).where(_OF_ROOM, ~members.c.has_left)
_SPEAKERS_LIKE = select(func.lower(members.c.speaker)).where(
    _OF_ROOM,
    members.c.person_id != bindparam("person"),
    func.starts_with(func.lower(members.c.speaker), func.lower(bindparam("name"))),
)
_NEW = insert(members)
_SAVE = _NEW.on_conflict_do_update(
    index_elements=members.primary_key,
    set_={one.name: _NEW.excluded[one.name] for one in members.c if not one.primary_key},
)


@dataclass
class Participant:
    member: Member
    person: Person

    @property
    def author(self) -> Author:
        return Author(kind="person", id=self.person.id, name=self.member.name or self.person.name)


async def find(room: HeldRoom, person_id: str) -> Participant | None:
    """Also one who has left."""
    row = await room.transaction.first(_HOLD, {"room": room.id, "person": person_id})
    width = len(members.c)
    return Participant(Member(*row[:width]), Person(*row[width:])) if row else None


async def join(
    room: HeldRoom, person_id: str, name: str | None, among: list[str] | None
) -> Participant:
    """Unless they are in it. An unknown person is added. `among` is the caller's personas."""
    found = await find(room, person_id)
    if found and not found.member.has_left:
        found.member.name = name or found.member.name
        return await _save(room, found)
    transaction = room.transaction
    person = await people.hold(transaction, Person(person_id, room.now, name, made_for=among))
    await check_key_sees(transaction, person, among)
    if await transaction.scalar(_COUNT, {"room": room.id}) >= MOST_MEMBERS:
        raise ConflictError("room_full", f"A room has {MOST_MEMBERS} people at most.")
    member = found.member if found else Member(room.id, person_id, room.now, speaker="")
    member.joined_at, member.has_left, member.name = room.now, False, name or member.name
    new = await _save(room, Participant(member, person))
    room.publish(JOINED, MemberView(person_id=person_id, name=new.author.name, joined_at=room.now))
    room.has_a_minor |= person.minor
    room.hand_down_settings()
    for seat in room.seats:
        seat.row.disclosed_at = None  # A newcomer has yet to be told that she is an AI.
    return new


async def leave(room: HeldRoom, person_id: str) -> None:
    """Their words stay in the room, and their DMs no longer know what was said in it."""
    if (found := await find(room, person_id)) is None or found.member.has_left:
        return
    found.member.has_left = True
    await room.transaction.execute(_SAVE, vars(found.member))
    room.activity.forget(person_id)
    room.publish(LEFT, Left(person_id=person_id))
    for seat in room.seats:
        await elsewhere.forget_room(seat, only_for=person_id)
    await room.look_for_minors()


def count_toward_limits(room: HeldRoom, who: Participant | None, in_danger: str | None) -> None:
    """`in_danger` is a message that shows a crisis, which gets its notice even if it is refused."""
    runtime, limit = room.runtime, room.runtime.config.messages_per_minute
    language = (who and who.person.language) or room.row.settings.get("language")
    reader = None if in_danger is None else Reader(language, text=in_danger)
    if who:
        count_message(runtime, who.member, limit, "A person in a room may send", reader)
        room.transaction.write_later(_SAVE, vars(who.member))
    count_message(runtime, room.row, limit * _PEOPLE_AT_THE_LIMIT, "A room takes", reader)


async def note_minor(room: HeldRoom, person_id: str | None) -> None:
    """Someone has said that they are under 18. If it is not clear who, the room is marked."""
    if person_id is None:
        if room.row.settings.get("minor"):
            return
        room.row.settings = room.row.settings | {"minor": True}
    elif (found := await find(room, person_id)) and not found.person.minor:
        people.mark_as_minor(room.transaction, person_id)
    else:
        return
    room.publish(FLAGGED, MemberFlagged(flag="user_is_minor", person_id=person_id))
    await room.look_for_minors()


async def _save(room: HeldRoom, who: Participant) -> Participant:
    """Two people of one name become "Kim" and "Kim 2", and nobody passes for a persona."""
    name, member = as_speaker(who.author.name), who.member
    if not re.fullmatch(rf"{re.escape(name)}( \d+)?", member.speaker):
        given = {"room": room.id, "person": member.person_id, "name": name}
        taken = {row[0] for row in await room.transaction.rows(_SPEAKERS_LIKE, given)}
        taken |= {"you", *(as_speaker(seat.persona.display_name).lower() for seat in room.seats)}
        choices = chain([name], (f"{name} {number}" for number in count(2)))
        member.speaker = next(one for one in choices if one.lower() not in taken)
    await room.transaction.execute(_SAVE, vars(member))
    return who
