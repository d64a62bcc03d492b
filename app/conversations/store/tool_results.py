"""What an MCP tool answered. Each call is a fact, and only this file knows how."""

from dataclasses import replace
from datetime import datetime
from hashlib import blake2b
from json import dumps
from typing import Any, Literal, Self

from pydantic import BaseModel
from sqlalchemy import bindparam

from app.conversations.models import Turn
from app.conversations.plan import AppCall, Position
from app.memory import facts as fact_store
from app.memory import sources
from app.memory.models import Fact, Kind, facts
from app.memory.scope import Scope, conversation_facts
from app.memory.sources import Sources
from app.registry.spaces import Space
from app.schedules.service import FAR_PAST

Status = Literal["started", "answered", "error", "unanswered", "unsent"]
"""`error` is the tool's own. An `unanswered` call may have run, and an `unsent` one has not."""

_MOST_READ = 100
_NEWEST = (
    conversation_facts()
    .where(facts.c.kind == Kind.TOOL_RESULT, facts.c.occurred_at >= bindparam("at"))
    .order_by(facts.c.seq.desc())
    .limit(_MOST_READ)
)


class ResultNotes(BaseModel):
    tool: str
    arguments: Any = None
    """None once they, and the answer, have gone with the user's words."""
    digest: str
    """Of the call, to know it again."""
    round: int
    status: Status


class CallRecord(Fact):
    """Its statement is the answer, or why none came."""

    @classmethod
    def started(cls, turn: Turn, call: AppCall, round_: int, now: datetime) -> Fact:
        notes = ResultNotes(
            tool=call.name,
            arguments=call.arguments,
            digest=digest_of(call),
            round=round_,
            status="started",
        )
        fact = cls(
            kind=Kind.TOOL_RESULT,
            statement="",
            source=sources.TOOL,
            occurred_at=now,
            conversation_id=turn.conversation_id,
            metadata=notes.model_dump(),
        )
        return Sources(turn.message_ids, turn.id).stamp(fact)

    @property
    def notes(self) -> ResultNotes:
        return ResultNotes.model_validate(self.metadata)

    def ended(self, status: Status, text: str) -> Self:
        text = "" if self.notes.arguments is None else text
        return replace(self, statement=text, metadata=self.metadata | {"status": status})


def digest_of(call: AppCall) -> str:
    written = dumps([call.name, call.arguments], sort_keys=True)
    return blake2b(written.encode(), digest_size=12).hexdigest()


async def since(space: Space, conversation_id: str, start: Position | None) -> list[CallRecord]:
    """Oldest first. It makes no query for a persona without such tools."""
    if not space.persona.mcp:
        return []
    at = start[0] if start else FAR_PAST
    found = await fact_store.read(space, _NEWEST, Scope(conversation_id), at=at)
    return [CallRecord.of(fact) for fact in reversed(found)]


async def by_ids(space: Space, conversation_id: str, ids: list[str]) -> list[CallRecord]:
    return [*map(CallRecord.of, await fact_store.by_ids(space, Scope(conversation_id), ids))]
