"""The record of why a turn went as it did."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Text, and_, any_, cast, func, literal, or_, select
from sqlalchemy.dialects.postgresql import ARRAY, insert

from app.conversations.models import Turn, traces, turns
from app.conversations.schemas import Delays, SentPlan, Trace
from app.conversations.store import queries
from app.db.tables import Timestamp
from app.memory.models import Fact, Kind
from app.registry.spaces import Space

_NEW = insert(traces)
_SAVE = _NEW.on_conflict_do_update(index_elements=["turn_id"], set_={"data": _NEW.excluded.data})


def save(space: Space, turn: Turn, recorded: dict[str, Any]) -> None:
    row = {"turn_id": turn.id, "created_at": space.runtime.clocks.wall.now(), "data": recorded}
    space.transaction.write_later(_SAVE, row)


async def load(space: Space, turn: Turn) -> Trace:
    recorded = await space.transaction.scalar(select(traces.c.data).filter_by(turn_id=turn.id))
    sent = await queries.replies_of(space, turn)
    return to_trace(turn, recorded, {message.id: message.text for message in sent})


def to_trace(turn: Turn, recorded: dict[str, Any] | None, texts: Mapping[str, str]) -> Trace:
    """`texts` has the words of its bubbles, by the ids of their messages."""
    progress = turn.progress
    bubbles = [
        bubble.model_copy(update={"text": texts.get(bubble.message_id or "", bubble.text)})
        for bubble in progress.bubbles
    ]
    # Each of the three takes from the progress the fields that it names.
    known = dict(progress) | {"arrived_at": turn.arrived_at, "bubbles": bubbles}
    plan = progress.mode and SentPlan(**known, messages=[one.text for one in bubbles if one.text])
    return Trace.of(turn, **known | (recorded or {}), plan=plan, delays=Delays(**known))


async def erase_those_holding(space: Space, fact: Fact) -> set[str]:
    return await _erase(space, fact.conversation_id, _holds(fact))


async def erase_those_summarized(space: Space, scope: str, summary_ids: list[str]) -> set[str]:
    shown = traces.c.data["memories"]["summary"]["chosen"][0]["id"].astext
    return await _erase(space, scope, shown == any_(literal(summary_ids, ARRAY(Text))))


async def _erase(space: Space, scope: str | None, which: ColumnElement[bool]) -> set[str]:
    """Gives the ids of their turns."""
    ours = [traces.c.turn_id == turns.c.id, turns.c.persona_id == space.persona.id]
    ours += [turns.c.conversation_id == scope] if scope else []
    statement = traces.delete().where(*ours, which).returning(traces.c.turn_id)
    return {turn_id for (turn_id,) in await space.transaction.rows(statement)}


def _holds(fact: Fact) -> ColumnElement[bool]:
    whole, shown = cast(traces.c.data, Text), traces.c.data["shown"]
    is_named = func.strpos(whole, f'"{fact.id}"') > 0
    if fact.kind == Kind.MESSAGE:
        in_dialogue = and_(
            cast(shown["from"].astext, Timestamp) <= fact.occurred_at,
            shown["through_seq"].as_float() >= fact.seq,
        )
        # An older release did not record the dialogue's span, so any later turn may have seen it.
        may_have_seen = ~traces.c.data.has_key("shown") & or_(
            turns.c.ended_at.is_(None), turns.c.ended_at >= fact.created_at
        )
        return or_(is_named, in_dialogue, may_have_seen)
    if fact.conversation_id or not fact.statement:
        return is_named
    # The biography may say the same in the same words.
    return is_named | (
        func.strpos(traces.c.data["prompt"][0]["content"].astext, fact.statement) > 0
    )
