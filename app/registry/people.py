"""People: the users behind conversations. What is set here holds in all of a person's."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Table, Text, bindparam, select
from sqlalchemy.dialects.postgresql import ARRAY, insert

from app.db.tables import columns_of, shared_metadata
from app.db.transaction import Transaction
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import ConflictError


@dataclass(frozen=True)
class Person:
    id: str
    created_at: datetime
    name: str | None = None
    timezone: str | None = None
    language: str | None = None
    minor: bool = False
    budget: dict[str, Any] | None = None
    made_for: list[str] | None = None
    """The personas of the key that added them, if it had such a limit."""
    erasing: list[str] | None = None
    """While they are being erased: the personas whose conversations with them are to go."""

    @property
    def settings(self) -> dict[str, Any]:
        own = {"timezone": self.timezone, "language": self.language, "budget": self.budget}
        return {name: value for name, value in (own | {"user_name": self.name}).items() if value}


people = Table(
    "people",
    shared_metadata,
    *columns_of(
        Person,
        Column("id", Text, primary_key=True),
        Column("made_for", ARRAY(Text)),
        Column("erasing", ARRAY(Text)),
    ),
)

_BY_ID = select(people).filter_by(id=bindparam("id"))
_NEW = insert(people)
# The update changes nothing. It locks a row that is already there, as the insert does a new one.
_HOLD = _NEW.on_conflict_do_update(index_elements=["id"], set_={"minor": people.c.minor})
_HOLD_AND_READ = _HOLD.returning(people)
_MARK_AS_MINOR = people.update().where(people.c.id == bindparam("key")).values(minor=True)


async def find(transaction: Transaction, person_id: str | None) -> Person | None:
    row = person_id and await transaction.first(_BY_ID, {"id": person_id})
    return Person(*row) if row else None


async def hold(transaction: Transaction, if_new: Person) -> Person:
    """Add them unless they are there. Either way, nobody else can change or erase them now."""
    person = Person(*(await transaction.rows(_HOLD_AND_READ, vars(if_new)))[0])
    if person.erasing is not None:
        raise ConflictError("person_being_erased", f"The person {person.id!r} is being erased.")
    return person


def mark_as_minor(transaction: Transaction, person_id: str) -> None:
    transaction.write_later(_MARK_AS_MINOR, {"key": person_id})
    refresh_later(transaction, person_id)


def refresh_later(transaction: Transaction, person_id: str) -> None:
    """Have each of their conversations follow a change that was made outside it."""
    queue.enqueue(transaction, Job.REFRESH_PERSON, person_id=person_id)
