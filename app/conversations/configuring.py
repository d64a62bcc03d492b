"""Changing a conversation's settings, and whose it is."""

from contextlib import suppress
from typing import Any

from app.conversations.changes import elsewhere
from app.conversations.store import queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef, lock_within
from app.conversations.turns import intake, lifecycle, pacing, promises
from app.conversations.turns.admission import admit
from app.db.transaction import Transaction
from app.kit.errors import ForbiddenError, NotFoundError
from app.registry import people
from app.registry.people import Person
from app.registry.settings import ConversationChange, SettingsChange
from app.runtime import Runtime

# These make a persona one person's companion, so they follow that person between conversations.
_OF_A_COMPANION = ("persona_name", "former_persona_names", "instructions")
_MOST_FORMER_NAMES = 5


async def change_settings(
    conversation: HeldConversation, change: SettingsChange, made_for: list[str] | None = None
) -> None:
    """`made_for` is the personas that the caller's key is limited to."""
    row, person_before = conversation.row, conversation.row.person_id
    if isinstance(change, ConversationChange) and "person_id" in change.model_fields_set:
        await _set_person(conversation, change.person_id, made_for)
    before = conversation.settings
    had, row.settings = row.settings, change.apply_to(row.settings)
    if row.settings.get("minor"):
        intake.set_minor(conversation)
    if (old_name := had.get("persona_name")) and old_name != row.settings.get("persona_name"):
        names = [name for name in before.former_persona_names if name != old_name]
        row.settings["former_persona_names"] = [*names, old_name][-_MOST_FORMER_NAMES:]
    # What it brings as it joins a person reaches only their conversations that have none.
    await _share(conversation, had if row.person_id == person_before else {})
    if conversation.settings.speeds != before.speeds:
        pacing.retime(conversation)
    await follow_settings(conversation)


async def _share(conversation: HeldConversation, old: dict[str, Any]) -> None:
    """The person's other conversations take each new value, if they had the old one."""
    new = conversation.row.settings
    if not (names := [name for name in _OF_A_COMPANION if old.get(name) != new.get(name)]):
        return
    for other_id in (await conversation.scope()).others:
        async with lock_within(conversation.space, other_id) as other:
            same = (name for name in names if other.row.settings.get(name) == old.get(name))
            theirs = other.row.settings | {name: new.get(name) for name in same}
            other.row.settings = {k: v for k, v in theirs.items() if v is not None}


async def _set_person(
    conversation: HeldConversation, person_id: str | None, made_for: list[str] | None
) -> None:
    """An unknown person is added. A minor's conversation stays a minor's, whoever it passes to."""
    space, row, before = conversation.space, conversation.row, conversation.person
    if person_id == row.person_id:
        return
    await elsewhere.unlink_from(conversation, (await conversation.scope()).others)
    await elsewhere.part_from_rooms(conversation)
    for left in await _companions(conversation, row.person_id):
        row.settings = {name: one for name, one in row.settings.items() if one != left.get(name)}
    conversation.person = None
    if person_id:
        if_new = Person(person_id, space.now, made_for=made_for)
        conversation.person = await people.hold(space.transaction, if_new)
        await check_key_sees(space.transaction, conversation.person, made_for)
    for found in await _companions(conversation, person_id):
        row.settings = found | row.settings
    await conversation.set_person(person_id)
    if row.settings.get("minor") or (before and before.minor):
        intake.set_minor(conversation)


async def check_key_sees(transaction: Transaction, person: Person, among: list[str] | None) -> None:
    """Otherwise a limited key could read anyone's fields, by giving them a conversation."""
    if not await queries.is_seen_by(transaction, person, among):
        message = "This person belongs to personas that this key does not open. Use a link code."
        raise ForbiddenError("forbidden", message)


async def _companions(
    conversation: HeldConversation, person_id: str | None
) -> list[dict[str, Any]]:
    """What each of that person's other conversations with her has made of her."""
    if person_id is None:
        return []
    space = conversation.space
    return [
        {name: value for name, value in other.settings.items() if name in _OF_A_COMPANION}
        for other in await queries.of_person(space.transaction, person_id, [space.persona.id])
        if other.id != conversation.id
    ]


async def refresh_person(runtime: Runtime, person_id: str) -> None:
    """The person, or what she knows of them, has changed outside these conversations."""
    async with runtime.database.transaction() as transaction:
        theirs = await queries.of_person(transaction, person_id)
    for row in theirs:
        with suppress(NotFoundError):
            async with ConversationRef(runtime, row.persona_id, row.id).lock() as conversation:
                conversation.outdate_snapshots()
                await promises.cancel_if_closed_elsewhere(conversation)
                await follow_settings(conversation)


async def follow_settings(conversation: HeldConversation) -> None:
    promises.follow_the_clock(conversation)
    lifecycle.set_check_in(conversation)
    await promises.cancel_if_off(conversation)
    for turn in conversation.open_turns:
        if turn.status == "deferred":
            await admit(conversation, turn)
