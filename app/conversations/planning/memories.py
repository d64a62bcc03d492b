"""Stages B and C: which memories go into the prompt."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain, zip_longest
from typing import Annotated

import structlog
from pydantic import BaseModel, Field

from app.adapters.ports import ChatMessage, ChatModel, ModelError
from app.conversations.planning import calendar
from app.conversations.planning.budget import Allowance, Draft, Memory, Stage, tokens_of
from app.conversations.planning.recalling import recall_for, reminders, shown_whole
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.kit.tasks import off_loop
from app.kit.text import shorten
from app.memory.importance import ALWAYS_IN_MIND
from app.memory.models import GENERATED, Fact, Kind, size_of
from app.memory.search.query import Question, is_about_the_past
from app.memory.search.recall import Probe, make_probe
from app.runtime import Runtime

log = structlog.get_logger()

_OFFERED = 24
_FEW = 10
_MOST_ALWAYS = 5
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
        recorder.chose_if_any("life", draft.life)
        if not draft.small:
            relationship = situation.relationship
            recorder.chose_if_any(
                "summary", [*map(draft.remember, filter(None, [relationship.summary]))]
            )
            recorder.chose_if_any("open", [*map(draft.remember, relationship.open_threads)])
        shown = {line.message.id for line in draft.dialogue}
        learned = [f for f in situation.relationship.facts if not _is_learned_from(f, shown)]
        weighty = [fact for fact in learned[:_MOST_ALWAYS] if fact.importance >= ALWAYS_IN_MIND]
        groups = (
            learned[len(weighty) :],
            [fact for fact in situation.truth.facts if _is_trusted(fact, draft)],
            _events(situation, today_only=draft.small),
        )
        in_turns = chain.from_iterable(zip_longest(*(group[:_MOST_OF_A_KIND] for group in groups)))
        candidates = [draft.remember(fact) for fact in in_turns if fact]
        always = [*map(draft.remember, weighty)]
        return await _select(runtime, draft, "mandatory", candidates, recorder, always)


async def choose_contextual(runtime: Runtime, draft: Draft, recorder: Recorder) -> list[Memory]:
    """What this message, or the reason for writing first, brings to mind. The best comes first."""
    situation = draft.situation
    if not situation.subject:
        return []
    with recorder.stage("contextual"):
        probe = await make_probe(runtime, situation.subject, situation.asker)
        her_days = await _from_her_days(runtime, draft, probe.question, recorder)
        if not draft.small:
            return her_days + await _recall(runtime, draft, probe, recorder)
        found = [] if her_days else await reminders(runtime, draft, probe)
        candidates = [draft.quote(fact, (), probe.question.terms) for fact in found]
        return her_days + await _select(runtime, draft, "contextual", candidates, recorder)


async def _from_her_days(
    runtime: Runtime, draft: Draft, question: Question, recorder: Recorder
) -> list[Memory]:
    found, notes = await calendar.look_up(runtime, draft.situation, question)
    allowance = draft.allowances["contextual"]
    count = 1 if draft.small and found and found[0].kind == Kind.DIARY else allowance.count
    chosen = replace(allowance, count=count).take(map(draft.remember, found))
    draft.moment += notes
    if chosen and not draft.small:
        draft.make_room(tokens_of(chosen))
    recorder.chose_if_any("calendar", chosen)
    return chosen


async def _recall(runtime: Runtime, draft: Draft, probe: Probe, recorder: Recorder) -> list[Memory]:
    """A question about the past also gets many messages, since its answer may be spread out."""
    situation, terms = draft.situation, probe.question.terms
    limit = _OFFERED if runtime.models.selector else draft.allowances["contextual"].count
    evidence = draft.evidence if is_about_the_past(situation.said) else Allowance(0, 0)
    shown = [*shown_whole(draft.dialogue_beside(evidence.tokens)), *(m.fact for m in draft.life)]
    found = await recall_for(runtime, situation, probe, max(limit, evidence.count), shown)

    def out_of_sight() -> list[tuple[Fact, list[Fact]]]:
        in_sight = {message.id for message in shown_whole(draft.dialogue)}
        return [(fact, beside) for fact, beside in found if fact.id not in in_sight]

    if sum(fact.kind == Kind.MESSAGE for fact, _ in out_of_sight()) > _FEW:
        draft.make_room(evidence.tokens)
    else:
        evidence = Allowance(0, 0)
    found = out_of_sight()
    size = 3 * size_of(
        one for fact, beside in found for one in (fact, *beside) if len(one.statement) > 500
    )
    candidates = await off_loop(lambda: [draft.quote(*one, terms) for one in found[:limit]], size)
    chosen = await _select(runtime, draft, "contextual", candidates, recorder)
    quoted = {memory.fact.id for memory in chosen}
    rest = (f for f, _ in found if f.kind == Kind.MESSAGE and f.id not in quoted)
    more = await off_loop(lambda: evidence.take(draft.quote(f, (), terms) for f in rest), size)
    recorder.chose_if_any("evidence", more)
    return chosen + more


def _is_learned_from(fact: Fact, shown: set[str]) -> bool:
    """While the dialogue shows its message, a new fact need not change the prompt's beginning."""
    sources = fact.metadata.get("message_ids") if fact.source == "learned" else None
    return isinstance(sources, list) and any(str(source) in shown for source in sources)


def _is_trusted(fact: Fact, draft: Draft) -> bool:
    return not (draft.small and fact.source == GENERATED)


def _events(situation: Situation, *, today_only: bool) -> list[Fact]:
    """Today's first, then tomorrow's, then yesterday's, and so on."""
    days = situation.days

    def days_away(event: Fact) -> float:
        return abs((event.occurred_at.astimezone(days.zone).date() - days.today).days - 0.25)

    events = sorted([*days.events, *days.notable], key=days_away)
    return [event for event in events if not today_only or days_away(event) < 0.5]


async def _select(
    runtime: Runtime,
    draft: Draft,
    stage: Stage,
    candidates: list[Memory],
    recorder: Recorder,
    always: Sequence[Memory] = (),
) -> list[Memory]:
    """By a model when they do not all fit, else in rank order."""
    allowance, selector = draft.allowances[stage], runtime.models.selector
    chosen, method = allowance.take([*always, *candidates]), "rank"
    if len(chosen) == len(always) + len(candidates):
        method = "all"
    elif selector and allowance.tokens > 0:
        try:
            picked = await _ask(runtime, selector, draft, stage, candidates, recorder)
            chosen, method = allowance.take([*always, *picked]), "model"
        except ModelError as error:
            log.warning("selection.failed", stage=stage, cause=str(error))
    recorder.chose(stage, method, len(always) + len(candidates), chosen)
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
