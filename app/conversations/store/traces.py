"""The record of why a turn went as it did."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Text,
    and_,
    any_,
    bindparam,
    cast,
    func,
    literal,
    or_,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert

from app.conversations.models import Turn, traces, turns
from app.conversations.schemas import Delays, SentPlan, Trace
from app.conversations.store import queries
from app.db.connections import Row
from app.db.tables import Timestamp
from app.kit.tasks import off_loop
from app.memory.corrections.sentences import strings_in
from app.memory.models import Fact, Kind
from app.memory.scope import Scope
from app.registry import passes
from app.registry.passes import Pass
from app.registry.spaces import Space

_NEW = insert(traces)
_SAVE = _NEW.on_conflict_do_update(index_elements=["turn_id"], set_={"data": _NEW.excluded.data})
_OF_CONVERSATIONS = (
    select(traces.c.turn_id, traces.c.data)
    .join(turns)
    .where(turns.c.persona_id == bindparam("persona"))
    .where(turns.c.conversation_id == any_(bindparam("owners")))
    .with_for_update(of=traces)
)
_REWRITE = traces.update().where(traces.c.turn_id == bindparam("key"))
_OF_THE_PROMPT = ["prompt", "memories", "shown"]
_TRACES_AT_ONCE = 50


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
    """Take a fact out of the traces that hold it, and give the ids of their turns.

    One of her own may be in any trace, so it is left to passes. For that, hold the space
    exclusively.
    """
    if fact.conversation_id:
        return await _drop_prompts(space, [fact.conversation_id], _holds(fact))
    await strike_later(space, [fact])
    return set()


async def strike_later(space: Space, own: Sequence[Fact]) -> None:
    """Turns that are under way go first, so that none sends the words or stores a new trace."""
    if struck := [(fact.id, fact.statement) for fact in own if fact.statement]:
        for kind in (Pass.RUNNING_TURNS, Pass.TRACES):
            await passes.start(space, kind, struck)


async def strike_many(
    space: Space, owners: Sequence[str], struck: Sequence[Sequence[str]]
) -> set[str]:
    """Take facts out of these conversations' traces, and give the turns that had any.

    Each is an id and its words. A prompt that has those loses only them. Any other that shows the
    fact is dropped.
    """
    ids, with_words = {id_ for id_, _ in struck}, [one for one in struck if one[1]]

    def edit(data: dict[str, Any]) -> dict[str, Any]:
        data = reduce(_without_words, [*_told_of_friends(data, ids), *with_words], data)
        if ids.isdisjoint(strings_in([data.get("memories"), data.get("shown")])):
            return data
        return {name: value for name, value in data.items() if name not in _OF_THE_PROMPT}

    def rewrite(rows: list[Row]) -> list[dict[str, Any]]:
        edited = ((row, edit(row.data)) for row in rows)
        return [{"key": row.turn_id, "data": new} for row, new in edited if new is not row.data]

    ours = {"persona": space.persona.id, "owners": owners}
    quoting = set[str]()
    async for rows in space.transaction.in_batches(_OF_CONVERSATIONS, _TRACES_AT_ONCE, ours):
        changes = await off_loop(partial(rewrite, rows), 20 * len(rows) * len(with_words))
        await space.transaction.for_each(_REWRITE, changes)
        quoting.update(change["key"] for change in changes)
    return quoting


def _told_of_friends(data: dict[str, Any], ids: set[str]) -> list[tuple[str, str]]:
    """Longest first. None if the prompt has reworded one, so that it is dropped whole."""
    chosen = data.get("memories", {}).get("friends", {}).get("chosen", ())
    told = [(one["id"], one["text"]) for one in chosen if one["id"] in ids]
    is_whole = all(any(text in m["content"] for m in data.get("prompt", ())) for _, text in told)
    return sorted(told, key=lambda one: -len(one[1])) if is_whole else []


def _without_words(data: dict[str, Any], struck: Sequence[str]) -> dict[str, Any]:
    id_, words = struck
    if not any(words in one["content"] for one in data.get("prompt") or ()):
        return data
    prompt = [m | {"content": m["content"].replace(words, "[removed]")} for m in data["prompt"]]
    memories = {
        stage: choice
        | {"chosen": [m for m in choice["chosen"] if m["id"] != id_ and words not in m["text"]]}
        for stage, choice in data.get("memories", {}).items()
    }
    return data | {"prompt": prompt, "memories": memories}


async def strike_elsewhere(space: Space, reader_ids: list[str], fact: Fact) -> set[str]:
    """For a fact of another conversation."""
    return await _drop_prompts(space, reader_ids, _names(fact))


async def strike_all(space: Space, owner: str) -> set[str]:
    return await _drop_prompts(space, [owner], traces.c.data.has_key("prompt"))


async def strike_conversation(space: Space, reader_ids: list[str], other_id: str) -> set[str]:
    """The prompts that may hold anything of that other conversation."""
    shown = traces.c.data["shown"]["conversations"]
    return await _drop_prompts(space, reader_ids, shown.has_key(other_id))


async def drop_prompts_of(space: Space, owner: str, turn_ids: Sequence[str]) -> set[str]:
    return await _drop_prompts(space, [owner], turns.c.id == any_(literal(turn_ids, ARRAY(Text))))


async def strike_summaries(space: Space, scope: Scope, summary_ids: list[str]) -> set[str]:
    """A prompt shows two at most: its conversation's own, and one from another."""
    chosen, ids = traces.c.data["memories"]["summary"]["chosen"], literal(summary_ids, ARRAY(Text))
    is_shown = or_(*(chosen[place]["id"].astext == any_(ids) for place in (0, 1)))
    return await _drop_prompts(space, scope.conversation_ids, is_shown)


async def _drop_prompts(space: Space, owners: list[str], which: ColumnElement[bool]) -> set[str]:
    """Their tokens and timings stay."""
    ours = [traces.c.turn_id == turns.c.id, turns.c.persona_id == space.persona.id]
    ours.append(turns.c.conversation_id.in_(owners))
    rest = traces.c.data.op("-")(literal(_OF_THE_PROMPT, ARRAY(Text)))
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
