"""Stages B and C: which memories go into the prompt."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain, zip_longest
from typing import Annotated

import structlog
from pydantic import BaseModel, Field

from app.adapters.ports import ChatMessage, ChatModel, ModelError
from app.conversations.planning.budget import Allowance, Draft, Memory, Stage
from app.conversations.planning.recalling import recall_for, reminders
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.kit.text import shorten
from app.memory.models import GENERATED, Fact
from app.runtime import Runtime

log = structlog.get_logger()

_OFFERED = 24
_MOST_OF_A_KIND = 40
_MAX_TOKENS = 200
# Stage C asks anew in every turn, and none of its listing is ever cached.
_LISTING_TOKENS: dict[Stage, int] = {"mandatory": 3000, "contextual": 800}
_TASKS: dict[Stage, str] = {
    "mandatory": "what {name} must keep in mind in any reply today",
    "contextual": "the memories that help {name} answer the latest messages",
}


class Selection(BaseModel):
    indexes: Annotated[list[int], Field(max_length=40)]


async def choose_mandatory(runtime: Runtime, draft: Draft, recorder: Recorder) -> list[Memory]:
    """What must be kept in mind whatever was said. Its candidates stay the same for many turns."""
    situation = draft.situation
    with recorder.stage("mandatory"):
        if core := situation.truth.core:
            recorder.chose("identity", "all", len(core), [*map(draft.remember, core)])
        if situation.lore:
            recorder.chose(
                "lore", "keys", len(situation.lore), draft.standing_lore + draft.keyed_lore
            )
        shown = {line.message.id for line in draft.dialogue}
        groups = (
            [fact for fact in situation.learned if not _is_learned_from(fact, shown)],
            [fact for fact in situation.truth.facts if _is_trusted(fact, draft)],
            _events(situation, today_only=draft.small),
        )
        in_turns = chain.from_iterable(zip_longest(*(group[:_MOST_OF_A_KIND] for group in groups)))
        candidates = [draft.remember(fact) for fact in in_turns if fact]
        return await _select(runtime, draft, "mandatory", candidates, recorder)


async def choose_contextual(runtime: Runtime, draft: Draft, recorder: Recorder) -> list[Memory]:
    """What this message, or the reason for writing first, brings to mind."""
    situation = draft.situation
    if not situation.subject:
        return []
    with recorder.stage("contextual"):
        if draft.small:
            candidates = [*map(draft.remember, await reminders(runtime, draft))]
        else:
            limit = _OFFERED if runtime.models.selector else draft.allowances["contextual"].count
            shown = [line.message for line in draft.dialogue]
            found = await recall_for(runtime, situation, limit, shown)
            candidates = [draft.remember(fact, neighbours) for fact, neighbours in found]
        return await _select(runtime, draft, "contextual", candidates, recorder)


def _is_learned_from(fact: Fact, shown: set[str]) -> bool:
    """While the dialogue shows its message, a new fact need not change the prompt's beginning."""
    sources = fact.metadata.get("message_ids") if fact.source == "learned" else None
    return isinstance(sources, list) and any(str(source) in shown for source in sources)


def _is_trusted(fact: Fact, draft: Draft) -> bool:
    return not (draft.small and fact.source == GENERATED)


def _events(situation: Situation, *, today_only: bool) -> list[Fact]:
    """Today's first, then tomorrow's, then yesterday's."""
    days = situation.days

    def days_away(event: Fact) -> float:
        return abs((event.occurred_at.astimezone(days.zone).date() - days.today).days - 0.25)

    events = sorted(days.events, key=days_away)
    return [event for event in events if not today_only or days_away(event) < 0.5]


async def _select(
    runtime: Runtime, draft: Draft, stage: Stage, candidates: list[Memory], recorder: Recorder
) -> list[Memory]:
    """By a model when they do not all fit, else in rank order."""
    allowance, selector = draft.allowances[stage], runtime.models.selector
    chosen, method = allowance.take(candidates), "rank"
    if len(chosen) == len(candidates):
        method = "all"
    elif selector and allowance.tokens > 0:
        try:
            picked = await _ask(runtime, selector, draft, stage, candidates, recorder)
            chosen, method = allowance.take(picked), "model"
        except ModelError as error:
            log.warning("selection.failed", stage=stage, cause=str(error))
    recorder.chose(stage, method, len(candidates), chosen)
    return chosen


async def _ask(
    runtime: Runtime,
    model: ChatModel,
    draft: Draft,
    stage: Stage,
    candidates: Sequence[Memory],
    recorder: Recorder,
) -> list[Memory]:
    budget = model.prompt_budget(Selection, _MAX_TOKENS) - 150
    room = min(budget * 3 // 4, _LISTING_TOKENS[stage])
    offered = Allowance(room, len(candidates), overhead=5).take(candidates)
    task = _TASKS[stage].format(name=draft.situation.persona.display_name)
    rules = (
        f"Pick {task}. Answer with the indexes of at most {draft.allowances[stage].count}"
        " candidates, the most important first."
    )
    request = "Candidates:" + "".join(f"\n{n}. {memory.text}" for n, memory in enumerate(offered))
    if stage == "contextual":
        request += (
            f"\n\nLatest messages:\n{shorten(draft.situation.subject, min(budget // 4, 300))}"
        )

    digest = blake2b(f"{rules}{request}".encode(), digest_size=16).digest()
    if (indexes := runtime.selections.get(digest)) is None:
        prompt: list[ChatMessage] = [
            {"role": "system", "content": rules},
            {"role": "user", "content": request},
        ]
        answer = await model.generate(prompt, Selection, max_tokens=_MAX_TOKENS)
        recorder.usage += answer.usage
        indexes = list(dict.fromkeys(answer.value.indexes))
        if stage == "mandatory":
            runtime.selections[digest] = indexes
    return [offered[index] for index in indexes if 0 <= index < len(offered)]
