"""Changing a conversation's settings, and whose it is."""

from contextlib import suppress

from app.conversations.changes import elsewhere
from app.conversations.store import queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef, lock_within
from app.conversations.turns import intake, lifecycle, pacing, promises
from app.conversations.turns.admission import admit
from app.kit.errors import NotFoundError
from app.registry import people
from app.registry.people import Person
from app.registry.settings import SettingsChange
from app.runtime import Runtime

# These make a persona one person's companion, so they follow that person between conversations.
_OF_A_COMPANION = ("persona_name", "instructions")


async def change_settings(conversation: HeldConversation, change: SettingsChange) -> None:
    row, before = conversation.row, conversation.settings
    had, row.settings = row.settings, change.apply_to(row.settings)
    if row.settings.get("minor"):
        intake.set_minor(conversation)
    if changed := [name for name in _OF_A_COMPANION if had.get(name) != row.settings.get(name)]:
        for other_id in (await conversation.scope()).others:
            async with lock_within(conversation.space, other_id) as other:
                same = (name for name in changed if other.row.settings.get(name) == had.get(name))
                theirs = other.row.settings | {name: row.settings.get(name) for name in same}
                other.row.settings = {k: v for k, v in theirs.items() if v is not None}
    if conversation.settings.speeds != before.speeds:
        pacing.retime(conversation)
    await _follow_settings(conversation)


async def set_person(
    conversation: HeldConversation, person_id: str | None, made_for: list[str] | None = None
) -> None:
    """An unknown person is added. A minor's conversation stays a minor's, whoever it passes to."""
    space, row, before = conversation.space, conversation.row, conversation.person
    if person_id == row.person_id:
        return
    await elsewhere.part_from(conversation, (await conversation.scope()).others)
    conversation.person = None
    if person_id:
        if_new = Person(person_id, space.now, made_for=made_for)
        conversation.person = await people.hold(space.transaction, if_new)
        for other in await queries.of_person(space.transaction, person_id, [space.persona.id]):
            row.settings = {
                k: v for k, v in other.settings.items() if k in _OF_A_COMPANION
            } | row.settings
    await conversation.pass_to(person_id)
    if row.settings.get("minor") or (before and before.minor):
        intake.set_minor(conversation)
    await _follow_settings(conversation)


async def refresh_person(runtime: Runtime, person_id: str) -> None:
    """The person, or what she knows of them, has changed outside these conversations."""
    async with runtime.database.transaction() as transaction:
        theirs = await queries.of_person(transaction, person_id)
    for row in theirs:
        with suppress(NotFoundError):
            async with ConversationRef(runtime, row.persona_id, row.id).lock() as conversation:
                conversation.outdate_snapshots()
                await promises.cancel_if_closed_elsewhere(conversation)
                await _follow_settings(conversation)


async def _follow_settings(conversation: HeldConversation) -> None:
    promises.follow_the_clock(conversation)
    lifecycle.set_check_in(conversation)
    await promises.cancel_if_off(conversation)
    for turn in conversation.open_turns:
        if turn.status == "deferred":
            await admit(conversation, turn)
