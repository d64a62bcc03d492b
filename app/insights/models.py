from dataclasses import dataclass
from datetime import date

from sqlalchemy import BigInteger, Column, Date, Index, Table, Text, text

from app.db.tables import columns_of, shared_metadata

EVERYONE = ""
"""The scope of the whole server. Any other scope is a persona's id."""
RETENTION_DAYS = (1, 7, 30)
TOTALS = (
    *("active_people", "new_people", *(f"returned_{days}" for days in RETENTION_DAYS)),
    *("user_messages", "persona_messages", "openers", "openers_answered"),
    *("notices", "crisis_notices", "failed_turns"),
)


@dataclass
class Activity:
    """What one commit did in one conversation."""

    persona_id: str
    conversation_id: str
    day: date
    person_id: str | None = None
    had_written: bool = False
    """The user had written before, which may have been before this server counted."""
    user_messages: int = 0
    persona_messages: int = 0
    openers: int = 0
    notices: int = 0
    crisis_notices: int = 0
    failed_turns: int = 0


@dataclass
class Visitor:
    """The little that counting must remember of a conversation, in one scope."""

    persona_id: str
    conversation_id: str
    scope: str
    person_id: str | None = None
    first_day: date | None = None
    last_day: date | None = None
    opener_day: date | None = None
    """Of her last opener, until the user writes."""


# No table here has a foreign key, so that counting never waits for a persona or a conversation.
activity = Table(
    "activity",
    shared_metadata,
    Column("id", BigInteger, primary_key=True),
    *columns_of(Activity),
    implicit_returning=False,
)

visitors = Table(
    "visitors",
    shared_metadata,
    *columns_of(
        Visitor,
        Column("persona_id", Text, primary_key=True),
        Column("conversation_id", Text, primary_key=True),
        Column("scope", Text, primary_key=True),
    ),
    Index("visitors_by_person", "person_id", postgresql_where=text("person_id IS NOT NULL")),
)

insights = Table(
    "insights",
    shared_metadata,
    Column("scope", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in TOTALS),
)
