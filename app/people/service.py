"""Reading and changing people. `among` is the personas that the caller's key is limited to."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import exists, or_, select

from app.archives.export import Document, export_conversation
from app.conversations.configuring import refresh_person
from app.conversations.models import conversations
from app.conversations.store.queries import of_person, personas_known_to
from app.db.database import Query
from app.db.searching import any_contains
from app.db.transaction import Transaction
from app.kit.errors import ForbiddenError, NotFoundError
from app.people.schemas import PersonChange, PersonView
from app.registry.people import Person, hold, people, refresh_later
from app.registry.rooms import members
from app.registry.spaces import open_space
from app.rooms.export import export_memberships
from app.runtime import Runtime


def _visible(among: list[str] | None) -> Query:
    """A limited key sees those who talk to its personas, and those whom it added."""
    if among is None:
        return select(people)
    talks = exists().where(
        conversations.c.person_id == people.c.id, conversations.c.persona_id.in_(among)
    )
    is_in_a_room = exists().where(
        members.c.person_id == people.c.id,
        members.c.room_id == conversations.c.room_id,
        conversations.c.persona_id.in_(among),
    )
    return select(people).where(or_(talks, is_in_a_room, people.c.made_for.overlap(among)))


async def get(transaction: Transaction, person_id: str, among: list[str] | None) -> Person:
    if not (row := await transaction.first(_visible(among).where(people.c.id == person_id))):
        raise NotFoundError("person_not_found", f"There is no person {person_id!r}.")
    return Person(*row)


async def search(
    runtime: Runtime, words: str, among: list[str] | None, after_id: str | None, limit: int
) -> list[Person]:
    query = _visible(among).where(people.c.id > (after_id or "")).order_by(people.c.id).limit(limit)
    if words:
        query = query.where(any_contains(words, people.c.id, people.c.name))
    return [Person(*row) for row in await runtime.database.rows(query)]


async def put(
    runtime: Runtime, person_id: str, change: PersonChange, among: list[str] | None
) -> Person:
    changes = change.model_dump(exclude_unset=True)
    changes |= {"minor": bool(change.minor)} if "minor" in changes else {}
    async with runtime.database.transaction() as transaction:
        old = await hold(transaction, Person(person_id, runtime.clocks.story.now(), made_for=among))
        if among is not None:
            await _check_is_theirs_alone(transaction, old, among)
        if (new := replace(old, **changes)) == old:
            return old
        await transaction.execute(people.update().filter_by(id=person_id).values(changes))
        refresh_later(transaction, person_id)
    # The job is for a crash. This is so that the change holds by the time that it is answered.
    await refresh_person(runtime, person_id)
    return new


async def _check_is_theirs_alone(
    transaction: Transaction, person: Person, among: list[str]
) -> None:
    talks_to = await personas_known_to(transaction, person.id)
    if talks_to - {*among} or not {*among} & {*talks_to, *(person.made_for or ())}:
        message = "This key may change only people who talk to its personas and to no others."
        raise ForbiddenError("forbidden", message)


async def export(runtime: Runtime, person_id: str, among: list[str] | None) -> Document:
    async with runtime.database.transaction() as transaction:
        person = await get(transaction, person_id, among)
        theirs = await of_person(transaction, person_id, among)

    async def documents() -> AsyncIterator[Document]:
        for row in theirs:
            with suppress(NotFoundError):  # Its persona has been deleted meanwhile.
                async with open_space(runtime, row.persona_id, "consistent") as space:
                    yield await export_conversation(space, row.id)

    return {
        "format": "offhours.person",
        "version": 1,
        "exported_at": runtime.clocks.story.now(),
        "person": PersonView.of(person),
        "conversations": documents(),
        "rooms": export_memberships(runtime, person_id, among),
    }
