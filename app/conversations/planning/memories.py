"""Which memories go into the prompt."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain, zip_longest
from typing import Annotated

import structlog
from pydantic import BaseModel, Field

from app.adapters.metered import for_purpose
from app.adapters.ports import ChatModel, ModelError, prompt_of
from app.conversations.planning import calendar
from app.conversations.planning.dialogue import Line
from app.conversations.planning.prompt_parts import Allowance, Memory, PromptParts, Stage
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.conversations.store.message import is_refused
from app.conversations.store.messages import CLOCKS_MAY_DIFFER
from app.memory.importance import ALWAYS_IN_MIND
from app.memory.models import Fact, Kind
from app.memory.search import recall
from app.memory.search.query import Question, asks
from app.memory.search.recall import Probe
from app.registry.spaces import Space
from app.runtime import Runtime
from app.text.strings import quoted, shorten

log = structlog.get_logger()

_MOST_ALWAYS = 5
_MOST_OF_A_KIND = 40
_MAX_TOKENS = 200
_WORTH_A_CHOICE = 2
# The contextual choice is asked anew in every turn, and none of its listing is ever cached.
_LISTING_TOKENS: dict[Stage, int] = {"mandatory": 3000, "contextual": 800}
_TASKS: dict[Stage, str] = {
    "mandatory": "what {name} must keep in mind in any reply today",
    "contextual": "the memories that help {name} answer the latest messages",
}


class Selection(BaseModel):
    indexes: Annotated[list[int], Field(max_length=40)]


async def choose_mandatory(
    runtime: Runtime, parts: PromptParts, recorder: Recorder
) -> list[Memory]:
    """What must be kept in mind whatever was said. Its candidates stay the same for many turns."""
    situation = parts.situation
    with recorder.stage("mandatory"):
        if core := situation.identity.core:
            recorder.chose("identity", "all", len(core), [*map(parts.remember, core)])
        if situation.lore:
            recorder.chose(
                "lore", "keys", len(situation.lore), parts.standing_lore + parts.keyed_lore
            )
        corrections = situation.identity.corrections
        recorder.chose_if_any("corrections", [*map(parts.remember, corrections)])
        recorder.chose_if_any("life", parts.life)
        shown = {line.message.id for line in parts.dialogue}.union(situation.turn.message_ids)
        learned = [f for f in situation.relationship.facts if not _is_learned_from(f, shown)]
        weighty = [fact for fact in learned[:_MOST_ALWAYS] if fact.importance >= ALWAYS_IN_MIND]
        own = [*filter(parts.may_keep_in_mind, situation.identity.facts)]
        picked = await _pick_among_her_own(runtime, parts, own)
        groups = (
            learned[len(weighty) :],
            picked or own,
            [*filter(parts.may_keep_in_mind, _events(situation))],
        )
        in_turns = chain.from_iterable(zip_longest(*(group[:_MOST_OF_A_KIND] for group in groups)))
        candidates = [parts.remember(fact) for fact in in_turns if fact]
        always = [*map(parts.remember, weighty)]
        chosen = await select(runtime, parts, "mandatory", candidates, recorder, always)
        if picked:
            recorder.chose("mandatory", "model", len(always) + len(candidates), chosen)
        return chosen


async def _pick_among_her_own(
    runtime: Runtime, parts: PromptParts, own: Sequence[Fact]
) -> list[Fact]:
    """What was learned has its importance, and an event its date. Nothing ranks her own facts.

    They are the same in every chat and on every day, so one answer serves for long.
    """
    if runtime.config.memory_selection != "auto" or not runtime.models.selector:
        return []
    candidates = [*map(parts.remember, own)]
    if not _overflows(parts.allowances["mandatory"], candidates):
        return []
    picked = await _pick(runtime, parts, "mandatory", candidates)
    return [memory.fact for memory in picked or ()]


async def from_her_days(space: Space, parts: PromptParts, question: Question) -> list[Memory]:
    found, notes = await calendar.look_up(space, parts.situation, question)
    parts.present[-1:-1] = notes
    return parts.allowances["contextual"].take(map(parts.remember, found))


async def recall_for(
    space: Space, situation: Situation, probe: Probe, limit: int, shown: Sequence[Fact]
) -> list[tuple[Fact, list[Fact]]]:
    # Lore waits for its keys.
    left_out = (*shown, *situation.new_messages, *situation.identity.core, *situation.lore)
    seqs = {fact.seq for fact in (*left_out, *situation.replaced)}
    found = await recall.recall(space, situation.scope, probe, limit, seqs, with_neighbours=True)
    present = situation.now + CLOCKS_MAY_DIFFER
    return [
        (fact, [one for one in item.neighbours if not is_refused(one)])
        for item in found
        if (item.fact.kind != Kind.MESSAGE or item.fact.occurred_at <= present)
        and not is_refused(item.fact)
        and (fact := situation.identity.corrected(item.fact))
    ]


def shown_whole(lines: Sequence[Line]) -> list[Fact]:
    """A message that the dialogue cuts short can still be recalled."""
    return [line.message for line in lines if line.text is line.message.statement]


def _is_learned_from(fact: Fact, shown: set[str]) -> bool:
    """While the dialogue shows its message, a new fact need not change the prompt's beginning."""
    sources = fact.metadata.get("message_ids") if fact.source == "learned" else None
    return isinstance(sources, list) and any(str(source) in shown for source in sources)


def _events(situation: Situation) -> list[Fact]:
    """Today's first, then tomorrow's, then yesterday's, and so on."""
    days = situation.days

    def days_away(event: Fact) -> float:
        return abs((event.occurred_at.astimezone(days.zone).date() - days.today).days - 0.25)

    return sorted([*days.events, *days.notable], key=days_away)


async def select(
    runtime: Runtime,
    parts: PromptParts,
    stage: Stage,
    candidates: list[Memory],
    recorder: Recorder,
    always: Sequence[Memory] = (),
) -> list[Memory]:
    """By a model where that is worth a call, else in rank order."""
    allowance = parts.allowances[stage]
    chosen, method = allowance.take([*always, *candidates]), "rank"
    if len(chosen) == len(always) + len(candidates):
        method = "all"
    elif _is_worth_a_call(runtime, parts, stage, candidates):
        picked = await _pick(runtime, parts, stage, candidates)
        if picked is not None:
            chosen, method = allowance.take([*always, *picked]), "model"
    recorder.chose(stage, method, len(always) + len(candidates), chosen)
    return chosen


def _is_worth_a_call(
    runtime: Runtime, parts: PromptParts, stage: Stage, candidates: Sequence[Memory]
) -> bool:
    """Messages do not count, since a question that needs many of them is given many."""
    if runtime.config.memory_selection == "model":
        return True
    facts = [memory for memory in candidates if memory.fact.kind != Kind.MESSAGE]
    is_asked = stage == "contextual" and asks(parts.situation.said)
    return is_asked and _overflows(parts.allowances[stage], facts)


def _overflows(allowance: Allowance, candidates: Sequence[Memory]) -> bool:
    return len(candidates) > _WORTH_A_CHOICE * len(allowance.take(candidates))


async def _pick(
    runtime: Runtime, parts: PromptParts, stage: Stage, candidates: Sequence[Memory]
) -> list[Memory] | None:
    """None if no model has answered."""
    if (selector := runtime.models.selector) and parts.allowances[stage].tokens > 0:
        try:
            return await _ask(runtime, selector, parts, stage, candidates)
        except ModelError as error:
            log.warning("selection.failed", stage=stage, cause=str(error))
    return None


async def _ask(
    runtime: Runtime,
    model: ChatModel,
    parts: PromptParts,
    stage: Stage,
    candidates: Sequence[Memory],
) -> list[Memory]:
    budget = model.prompt_budget(Selection, _MAX_TOKENS) - 150
    room = min(budget * 3 // 4, _LISTING_TOKENS[stage])
    offered = Allowance(room, len(candidates), overhead=5).take(candidates)
    task = _TASKS[stage].format(name=parts.situation.persona.display_name)
    rules = (
        f"Pick {task}. Answer with the indexes of at most {parts.allowances[stage].count}"
        " candidates, the most important first."
    )
    request = "Candidates:" + "".join(f"\n{n}. {memory.text}" for n, memory in enumerate(offered))
    if stage == "contextual":
        latest = shorten(parts.situation.subject, min(budget // 4, 300))
        request += f"\n\nLatest messages:\n{quoted(latest)}"

    digest = blake2b(f"{rules}{request}".encode(), digest_size=16).digest()
    if (indexes := runtime.selections.get(digest)) is None:
        call = model.generate(prompt_of(rules, request), Selection, max_tokens=_MAX_TOKENS)
        with for_purpose("selection"):
            answer = await call
        indexes = list(dict.fromkeys(answer.value.indexes))
        if stage == "mandatory":
            runtime.selections[digest] = indexes
    return [offered[index] for index in indexes if 0 <= index < len(offered)]
