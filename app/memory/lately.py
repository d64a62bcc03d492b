"""Reading what has been happening in a persona's own life. `app.life` writes it."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import and_, bindparam, or_

from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import PUBLIC, Scope, current_facts
from app.registry.spaces import Space

_FRESH = timedelta(days=4)

_LATELY = (
    current_facts()
    .where(facts.c.conversation_id.is_(None))
    .where(
        or_(
            and_(facts.c.kind == Kind.DIARY, facts.c.occurred_at > bindparam("since")),
            and_(facts.c.kind == Kind.THREAD, facts.c.ends_at.is_(None)),
        )
    )
    .order_by(facts.c.occurred_at, facts.c.seq)
)


@dataclass(frozen=True)
class Lately:
    entries: list[Fact]
    """The diary of the last few days, oldest first."""
    under_way: list[Fact]
    """The threads that have not ended."""

    @classmethod
    def of(cls, found: list[Fact]) -> "Lately":
        entries = [fact for fact in found if fact.kind == Kind.DIARY]
        return cls(entries, [fact for fact in found if fact.kind == Kind.THREAD])

    @property
    def mood(self) -> str:
        return str(self.entries[-1].metadata["mood"]) if self.entries else ""


async def read_lately(space: Space, scope: Scope = PUBLIC) -> Lately:
    if space.persona.diary_through is None:
        return Lately([], [])
    return Lately.of(await fact_store.read(space, _LATELY, scope, since=space.now - _FRESH))


def title_and_news(thread: Fact) -> tuple[str, str]:
    """Both are kept in the statement, so that a correction changes them too."""
    title, _, news = thread.statement.partition(": ")
    return title, news
