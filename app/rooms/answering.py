"""Who may answer a message, and giving it to her turn. Her plan may still be silent."""

from collections.abc import Mapping
from datetime import timedelta
from typing import get_args

from app.conversations.models import Turn
from app.conversations.progress import Cause, RoomNotes
from app.conversations.turns import intake, lifecycle, promises
from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory.identity import OWN_FACTS
from app.memory.scope import PUBLIC
from app.memory.search.keywords import keywords
from app.rooms.speaking import MOST_IN_A_ROW, named_in
from app.rooms.store.held import HeldRoom, Seat
from app.rooms.store.messages import Entry

Chosen = Mapping[Seat, Cause]

_STRONGEST_FIRST: tuple[Cause, ...] = get_args(Cause)
_MOST_A_TURN = 20
_MOST_WHILE_AWAY = 5
_AFTER_A_PERSONA = 0.3
_MOST_READ, _MOST_KNOWN = 2000, 200_000
_SOME_OWN_FACTS = OWN_FACTS.limit(500)


async def choose_for_person(room: HeldRoom, entry: Entry) -> Chosen:
    person_id = entry.message.author.id
    addressed, is_for_someone = await find_addressed(room, entry)
    partner_id = room.activity.note_person(person_id, room.now, is_for_someone=is_for_someone)
    partner = room.seat_of(partner_id)
    chosen: dict[Seat, Cause] = dict.fromkeys(addressed, "addressed")
    if not is_for_someone:
        chosen = {partner: "goes_on"} if partner else await _joining_in(room, entry, 1)
    for seat, cause in [*chosen.items()][:1]:
        room.activity.pair(person_id, seat.persona.id, room.now, was_asked=cause == "addressed")
    return chosen


async def choose_for_persona(room: HeldRoom, entry: Entry, turn: Turn) -> Chosen:
    """The others keep out of her answer to someone who asked her, unless it names them."""
    if room.activity.in_a_row >= MOST_IN_A_ROW:
        return {}
    if addressed := (await find_addressed(room, entry))[0]:
        return dict.fromkeys(addressed, "addressed")
    notes, is_last = turn.progress.in_room, turn.progress.bubbles[-1].message_id == entry.id
    is_an_answer = notes and notes.cause == "addressed" and not notes.is_between_personas
    return await _joining_in(room, entry, _AFTER_A_PERSONA) if is_last and not is_an_answer else {}


async def find_addressed(room: HeldRoom, entry: Entry) -> tuple[list[Seat], bool]:
    """The personas that it mentions, quotes or names, and whether it is for anyone at all."""
    message, words = entry.message, entry.words
    quoted = await room.entries([message.reply_to] if message.reply_to else [])
    authors = [one.message.author for one in quoted]
    others = [
        one for one in authors if (one.kind, one.id) != (message.author.kind, message.author.id)
    ]
    ids = [*message.mentions, *(one.id for one in others if one.kind == "persona")]
    seats = [seat for seat in room.seats if not seat.wrote(entry)]
    names = await off_loop(
        lambda: named_in(words, [s.persona.display_name for s in seats]), len(words)
    )
    ids += [seat.persona.id for seat in seats if seat.persona.display_name in names]
    addressed = [seat for id_ in dict.fromkeys(ids) if (seat := room.seat_of(id_))]
    return addressed, bool(ids or others or words.startswith("@"))


async def hand_out(
    room: HeldRoom,
    entry: Entry,
    chosen: Chosen,
    carer: Seat | None = None,
    *,
    is_crisis: bool = False,
) -> None:
    """Every persona gets a copy, but its author. The carer's has its notices."""
    is_learned = room.activity.may_learn_from_one_more(room.now)
    for seat in (seat for seat in room.seats if not seat.wrote(entry)):
        notices = entry.notices if seat is carer else []
        skip_learning = not (is_learned or seat in chosen)
        seat.keep(entry.copy_for(seat.id, notices=notices, skip_learning=skip_learning))
        seat.row.last_user_at = room.now
    if carer and is_crisis:
        await give(carer, entry, "addressed", is_crisis=True)
    for seat, cause in chosen.items():
        if not (is_crisis and seat is carer):
            await give(seat, entry, cause)


async def give(seat: Seat, entry: Entry, cause: Cause, *, is_crisis: bool = False) -> None:
    """Only a crisis, or more from the person she is answering, interrupts her."""
    intake.cancel_regenerations(seat)
    room, turn, running = seat.room, seat.gathering, seat.running
    if turn and cause == "goes_on" and len(turn.message_ids) >= _MOST_WHILE_AWAY:
        return room.screen_later(entry.id)
    if turn is None:
        turn = seat.new_turn("reply")
        room.activity.note("persona", seat.persona.id, room.now)
    interrupts = is_crisis or bool(running and await _is_more_of(room, running, entry))
    is_between_personas = not entry.message.person_id
    taken_over = [turn, running] if interrupts and running else [turn]
    for before in filter(None, (one.progress.in_room for one in taken_over)):
        cause = min(cause, before.cause, key=_STRONGEST_FIRST.index)
        is_between_personas &= before.is_between_personas
    turn.progress.in_room = RoomNotes(cause=cause, is_between_personas=is_between_personas)
    if any(one.status == "describing" for one in entry.message.attachments):
        seat.row.undescribed_ids.append(entry.id)
    if is_crisis:
        await clear_the_floor(seat)
    await intake.take_up(seat, turn, entry.id, is_crisis=is_crisis, interrupts=interrupts)
    del turn.message_ids[:-_MOST_A_TURN], turn.progress.screened_ids[:-_MOST_A_TURN]
    return None


async def clear_the_floor(speaker: Seat) -> None:
    """For an answer to a crisis. Whoever had yet to send anything thinks again afterwards."""
    for seat in speaker.room.seats:
        if seat is speaker or not (running := seat.running) or running.progress.is_urgent:
            continue
        if running.progress.sent:
            kept = await promises.keep(seat, running, is_cut_short=True)
            lifecycle.end(seat, running, "interrupted", "Someone in the room may be in danger.")
            running.progress.tool_calls = kept
        else:
            lifecycle.plan_afresh(seat, running)


async def is_online(seat: Seat) -> bool:
    return seat.persona.status == "ready" and (await seat.days()).state(seat.now).mode == "online"


async def _is_more_of(room: HeldRoom, running: Turn, entry: Entry) -> bool:
    if running.progress.sent or not entry.message.person_id:
        return False
    answered = await room.entries(running.message_ids)
    return any(one.message.person_id == entry.message.person_id for one in answered)


async def _joining_in(room: HeldRoom, entry: Entry, weight: float) -> dict[Seat, Cause]:
    """At most one persona, and none while another is about to speak."""
    activity, soon = room.activity, room.now + timedelta(minutes=1)
    is_taken = any(
        turn.is_running or (turn.status == "waiting" and (turn.wake_at or room.now) < soon)
        for _, turn in room.open_turns
    )
    if is_taken or not room.talkativeness or not activity.is_open_to_remarks(room.now):
        return {}
    subject, chances = keywords(entry.words[:_MOST_READ]), {}
    for seat in room.seats:
        if not (seat.wrote(entry) or seat.gathering) and await is_online(seat):
            knows = not subject.isdisjoint(await _interests_of(seat))
            persona_id, personas = seat.persona.id, len(room.seats)
            chances[seat] = activity.chance(persona_id, personas, room.talkativeness, knows=knows)
    random = room.runtime.random
    keenest = max(chances, key=lambda seat: (chances[seat], random.random()), default=None)
    if keenest is None or random.random() >= weight * chances[keenest]:
        return {}
    activity.joined_in_at = room.now
    return {keenest: "joins_in"}


async def _interests_of(seat: Seat) -> frozenset[str]:
    persona, known = seat.persona, seat.room.runtime.interests
    if (found := known.get(persona.space_name)) is None:
        own = await fact_store.read(seat.space, _SOME_OWN_FACTS, PUBLIC)
        told = " ".join([persona.authored, *(fact.statement for fact in own)])[:_MOST_KNOWN]
        found = await off_loop(lambda: keywords(told, persona.display_name), len(told))
        known[persona.space_name] = found
    return found
