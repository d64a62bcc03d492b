"""The record of why a turn went as it did."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Text, and_, any_, cast, func, literal, or_, select, text
from sqlalchemy.dialects.postgresql import ARRAY, insert

from app.conversations.models import Turn, traces, turns
from app.conversations.schemas import Delays, SentPlan, Trace
from app.conversations.store import queries
from app.db.tables import Timestamp
from app.memory.models import Fact, Kind
from app.memory.scope import Scope
from app.registry.spaces import Space

_NEW = insert(traces)
_SAVE = _NEW.on_conflict_do_update(index_elements=["turn_id"], set_={"data": _NEW.excluded.data})
_STRIKE_SENTENCE = text("""
    UPDATE offhours.traces SET data = data || jsonb_build_object(
        'prompt', (
            SELECT jsonb_agg(one || jsonb_build_object(
                'content', replace(one->>'content', :words, '[removed]')
            )) FROM jsonb_array_elements(data->'prompt') AS one
        ),
        'memories', (
            SELECT coalesce(jsonb_object_agg(stage, choice || jsonb_build_object('chosen', (
                SELECT coalesce(jsonb_agg(one), '[]')
                FROM jsonb_array_elements(choice->'chosen') AS one
                WHERE one->>'id' <> :id AND strpos(one->>'text', :words) = 0
            ))), '{}') FROM jsonb_each(data->'memories') AS stages (stage, choice)
        )
    )
    FROM offhours.turns WHERE turns.id = turn_id AND persona_id = :persona AND EXISTS (
        SELECT FROM jsonb_array_elements(data->'prompt') AS one
        WHERE strpos(one->>'content', :words) > 0
    )
    RETURNING turn_id
""")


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


async def strike(space: Space, fact: Fact) -> set[str]:
    """Take a fact out of the traces that hold it, and give the ids of their turns."""
    if fact.conversation_id or not fact.statement:
        owner = [fact.conversation_id] if fact.conversation_id else None
        return await _drop_prompts(space, owner, _holds(fact))
    # One of her own is in nearly every prompt, so only its sentence goes where it can be found.
    ours = {"persona": space.persona.id, "id": fact.id, "words": fact.statement}
    struck = {id_ for (id_,) in await space.transaction.rows(_STRIKE_SENTENCE, ours)}
    return struck | await _drop_prompts(space, None, _holds(fact))


async def strike_elsewhere(space: Space, reader_id: str, fact: Fact) -> set[str]:
    """For a fact of another conversation."""
    return await _drop_prompts(space, [reader_id], _names(fact))


async def strike_conversation(space: Space, reader_id: str, other_id: str) -> set[str]:
    """The prompts that may hold anything of that other conversation."""
    shown = traces.c.data["shown"]["conversations"]
    return await _drop_prompts(space, [reader_id], shown.has_key(other_id))


async def drop_prompts_of(space: Space, owner: str, turn_ids: Sequence[str]) -> set[str]:
    return await _drop_prompts(space, [owner], turns.c.id == any_(literal(turn_ids, ARRAY(Text))))


async def strike_summaries(space: Space, scope: Scope, summary_ids: list[str]) -> set[str]:
    """A prompt shows two at most: its conversation's own, and one from another."""
    chosen, ids = traces.c.data["memories"]["summary"]["chosen"], literal(summary_ids, ARRAY(Text))
    is_shown = or_(*(chosen[place]["id"].astext == any_(ids) for place in (0, 1)))
    return await _drop_prompts(space, scope.conversation_ids, is_shown)


async def _drop_prompts(
    space: Space, owners: list[str] | None, which: ColumnElement[bool]
) -> set[str]:
    """Their tokens and timings stay."""
    ours = [traces.c.turn_id == turns.c.id, turns.c.persona_id == space.persona.id]
    ours += [turns.c.conversation_id.in_(owners)] if owners else []
    rest = traces.c.data.op("-")(literal(["prompt", "memories", "shown"], ARRAY(Text)))
    statement = traces.update().where(*ours, which).values(data=rest).returning(traces.c.turn_id)
    return {turn_id for (turn_id,) in await space.transaction.rows(statement)}


def _names(fact: Fact) -> ColumnElement[bool]:
    return func.strpos(cast(traces.c.data, Text), f'"{fact.id}"') > 0


def _holds(fact: Fact) -> ColumnElement[bool]:
    is_named, shown = _names(fact), traces.c.data["shown"]
    if fact.kind != Kind.MESSAGE:
        return is_named
    return is_named | and_(
        cast(shown["from"].astext, Timestamp) <= fact.occurred_at,
        shown["through_seq"].as_float() >= fact.seq,
        or_(turns.c.ended_at.is_(None), turns.c.ended_at >= fact.created_at),
    )
