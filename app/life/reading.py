"""The diary as the API shows it."""

import datetime as dates
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import any_, bindparam, exists

from app.memory import facts as fact_store
from app.memory.lately import title_and_news
from app.memory.models import Fact, Kind, facts
from app.memory.scope import PUBLIC, current_facts, visible_facts
from app.registry.spaces import Space

_DATE = facts.c.metadata["date"].astext
_LATER = facts.alias("later")
_ENTRIES = (
    current_facts()
    .where(facts.c.kind == Kind.DIARY, _DATE.between(bindparam("first"), bindparam("last")))
    .order_by(_DATE)
    .limit(bindparam("limit"))
)
# A later day's news leaves a thread's earlier news standing. A correction has the same time.
_IS_CORRECTED = exists().where(
    _LATER.c.supersedes == facts.c.id,
    _LATER.c.conversation_id.is_(None),
    _LATER.c.occurred_at == facts.c.occurred_at,
)
_THREADS = (
    visible_facts()
    .where(facts.c.kind == Kind.THREAD, any_(bindparam("dates")) == _DATE, ~_IS_CORRECTED)
    .order_by(facts.c.seq)
)


class ThreadView(BaseModel):
    id: str
    title: str
    text: str = Field(description="Where it stood after that day.")
    status: Literal["open", "ended"]


class DiaryEntry(BaseModel):
    id: str
    date: dates.date
    text: str
    mood: str
    threads: list[ThreadView] = Field(description="Those that began, moved or ended that day.")


async def read_diary(
    space: Space, first: dates.date, last: dates.date, limit: int
) -> list[DiaryEntry]:
    found = await fact_store.read(
        space, _ENTRIES, PUBLIC, first=str(first), last=str(last), limit=limit
    )
    threads = await fact_store.read(
        space, _THREADS, PUBLIC, dates=[e.metadata["date"] for e in found]
    )
    return [_to_view(entry, threads) for entry in found]


def _to_view(entry: Fact, threads: list[Fact]) -> DiaryEntry:
    views = [
        ThreadView(
            id=thread.id, title=title, text=text, status="ended" if thread.ends_at else "open"
        )
        for thread in threads
        if thread.metadata["date"] == entry.metadata["date"]
        for title, text in [title_and_news(thread)]
    ]
    notes = {name: entry.metadata[name] for name in ("date", "mood")}
    return DiaryEntry(id=entry.id, text=entry.statement, threads=views, **notes)
