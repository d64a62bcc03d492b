"""Erasing a person. Their row says what is left to do, so a job can finish it after a crash."""

import asyncio
from contextlib import suppress

from sqlalchemy import bindparam, select

from app.archives.erasure import erase_conversation
from app.conversations.store.queries import of_person
from app.insights import store as insights
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.people import linking, service
from app.registry.people import find, people
from app.rooms import erasure as room_erasure
from app.rooms.store.queries import memberships_of
from app.runtime import Runtime

_POLL_SECONDS = 0.03
_LOCK = select(people.c.erasing).filter_by(id=bindparam("id")).with_for_update(key_share=True)


async def begin(runtime: Runtime, person_id: str, among: list[str] | None) -> None:
    """Mark the person as being erased, after which no conversation can be given to them."""
    with suppress(NotFoundError):
        async with runtime.database.transaction() as transaction:
            under_way = await transaction.scalar(_LOCK, {"id": person_id}) or []
            person = await service.get(transaction, person_id, among)
            theirs = {row.persona_id for row in await of_person(transaction, person_id, among)}
            # They may stay for other personas, and then this key must no longer see them.
            made_for = [one for one in person.made_for or () if among and one not in among]
            changes = {"erasing": sorted({*under_way, *theirs}), "made_for": made_for}
            await transaction.execute(people.update().filter_by(id=person_id).values(changes))
            await room_erasure.mark(transaction, person_id, among)
            await linking.revoke_codes(transaction, person_id, among)
            queue.enqueue(transaction, Job.ERASE_PERSON, person_id=person_id)


async def has_ended(runtime: Runtime, person_id: str, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                async with runtime.database.transaction() as transaction:
                    person = await find(transaction, person_id)
                if person is None or person.erasing is None:
                    return True
                await asyncio.sleep(_POLL_SECONDS)
    return False


async def erase_person(runtime: Runtime, person_id: str) -> None:
    """Their own details go last, and only once they are in no conversation and no room."""
    while True:
        async with runtime.database.transaction() as transaction:
            if (erasing := await transaction.scalar(_LOCK, {"id": person_id})) is None:
                return
            theirs = await of_person(transaction, person_id)
            joined = await memberships_of(transaction, person_id)
            left = [row for row in theirs if row.persona_id in erasing]
            rooms_left = [member.room_id for member in joined if member.is_being_erased]
            if not (left or rooms_left):
                stays = theirs or joined
                done = people.update().values(erasing=None) if stays else people.delete()
                await transaction.execute(done.filter_by(id=person_id))
                if not stays:
                    await queue.discard(transaction, person_id=person_id)
                    await insights.catch_up_within(transaction)
                return
        with suppress(NotFoundError):
            for row in left[:1]:
                await erase_conversation(runtime, row.persona_id, row.id, with_its_person=True)
            for room_id in rooms_left[:1]:
                await room_erasure.erase_some_of(runtime, room_id, person_id)
