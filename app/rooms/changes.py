"""Editing, deleting and reacting to a message in a room, and so in every copy of it."""

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.changes import editing
from app.conversations.message_schemas import Author, Reaction, Role
from app.events import log as event_log
from app.events.schemas import Audience, Gone
from app.kit.errors import InvalidError
from app.rooms import care, membership
from app.rooms.store import files, messages
from app.rooms.store.held import HeldRoom
from app.rooms.store.messages import Entry


async def edit(room: HeldRoom, entry: Entry, text: str, flags: set[Flag]) -> None:
    message = entry.message
    if not text.strip() and not message.attachments:
        raise InvalidError("invalid_request", "text: must not be blank. DELETE removes a message.")
    if text == message.text:
        return
    who = await membership.find(room, message.person_id) if message.person_id else None
    membership.count_toward_limits(room, who, text if who and "crisis" in flags else None)
    for seat in room.seats:
        for copy in await seat.messages([entry.id]):
            await editing.reword(seat, copy, text, set())
    message.text, message.edited_at = text, room.now
    await room.rewrite(entry)
    await editing.reword_events(room.transaction, Audience.of_room(room.id), entry.id, text)
    room.publish(events.EDITED, message)
    await care.reconsider(room, entry, flags)
    if who and "crisis" not in flags:
        room.screen_later(entry.id)


async def delete(room: HeldRoom, entry: Entry) -> None:
    for seat in room.seats:
        for copy in await seat.messages([entry.id]):
            await editing.delete(seat, copy)
    await messages.rewrite(room.transaction, room.id, entry.id, None)
    await files.erase_those_of(room.transaction, room.id, [entry.message])
    audience = Audience.of_room(room.id)
    await event_log.erase_about(room.transaction, audience, entry.id, but=events.TOOL_WITHDRAWN)
    room.publish(events.DELETED, Gone(id=entry.id))


async def react(room: HeldRoom, entry: Entry, author: Author, emoji: str | None) -> None:
    """Each person and persona has one reaction. A persona notices those on her own messages."""
    message, by = entry.message, _role_of(author)
    own = [r for r in message.reactions if r.by == by and r.author and r.author.id == author.id]
    if emoji == next((one.emoji for one in own), None):
        return
    new = [Reaction(by=by, emoji=emoji, at=room.now, author=author)] if emoji else []
    message.reactions = [one for one in message.reactions if one not in own] + new
    await room.rewrite(entry)
    reacted = events.Reacted(id=entry.id, by=by, emoji=emoji, author=author)
    room.publish(events.REACTED, reacted, *([author.id] if by == "persona" else []))
    if by == "user":
        await show_reaction(room, entry)


async def show_reaction(room: HeldRoom, entry: Entry) -> None:
    """Her copy of her own message has the latest person's."""
    last = [one for one in entry.message.reactions if one.by == "user"][-1:]
    emoji, at = (last[0].emoji, last[0].at) if last else (None, room.now)
    for seat in (seat for seat in room.seats if seat.wrote(entry)):
        for copy in await seat.messages([entry.id]):
            await seat.rewrite(copy, copy.with_reaction("user", emoji, at))


def _role_of(author: Author) -> Role:
    return "persona" if author.kind == "persona" else "user"
