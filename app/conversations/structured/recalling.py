"""What a message, or her reason for writing first, brings to mind.

It follows the dialogue, and is never cached. So a turn recalls only as much as it has use for.
"""

from collections.abc import Sequence

from app.conversations.planning import memories
from app.conversations.planning.memories import recall_for, shown_whole
from app.conversations.planning.prompt_parts import Allowance, Memory, PromptParts, tokens_of
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.kit.tasks import off_loop
from app.memory.models import Fact, Kind, size_of
from app.memory.search.query import (
    Subject,
    asks,
    is_about_the_past,
    needs_earlier_messages,
    subject_of,
)
from app.memory.search.recall import Probe, make_probe
from app.registry.spaces import read_space
from app.runtime import Runtime
from app.text.strings import sentences

Found = tuple[Fact, list[Fact]]
"""A match, and the messages on either side of it."""

_OFFERED = 24
_MOST_EVIDENCE = 40
_FOR_A_REMARK = 3
_MOST_READ = 2000


async def choose_contextual(
    runtime: Runtime, parts: PromptParts, recorder: Recorder
) -> list[Memory]:
    """The best comes first."""
    if not parts.situation.subject:
        return []
    with recorder.stage("contextual"):
        probe = await make_probe(runtime, parts.situation.subject, parts.situation.asker)
        return await _recall(runtime, parts, probe, recorder)


async def _recall(
    runtime: Runtime, parts: PromptParts, probe: Probe, recorder: Recorder
) -> list[Memory]:
    """A search of the past also gets many messages, since its answer may be spread out."""
    situation, terms, usual = parts.situation, probe.question.terms, parts.allowances["contextual"]
    is_a_search, always_asks = _is_a_search(situation), runtime.config.memory_selection == "model"
    is_in_passing = bool(situation.new_messages) and not (always_asks or _is_a_question(situation))
    count = _FOR_A_REMARK if is_in_passing else usual.count
    limit = _OFFERED if runtime.models.selector and not is_in_passing else count
    shown = [*shown_whole(parts.dialogue), *(m.fact for m in (*parts.life, *parts.mandatory))]
    most = _MOST_EVIDENCE if is_a_search else limit
    found: list[Found]
    async with read_space(runtime, situation.persona) as space:
        her_days, found = await space.read_together(
            memories.from_her_days(space, parts, probe.question),
            recall_for(space, situation, probe, most, shown),
        )
    recorder.chose_if_any("calendar", her_days)
    room = usual.tokens + parts.spare - tokens_of(her_days)
    parts.allowances["contextual"] = Allowance(min(usual.tokens, room), count)
    found = [(fact, []) for fact, _ in found] if is_in_passing else _each_once(found, shown)
    size = 3 * size_of(
        one for fact, beside in found for one in (fact, *beside) if len(one.statement) > 500
    )
    candidates = await off_loop(lambda: [parts.quote(*one, terms) for one in found[:limit]], size)
    chosen = await memories.select(runtime, parts, "contextual", candidates, recorder)
    if not is_a_search:
        return [*her_days, *chosen]
    quoted = {memory.fact.id for memory in chosen}
    rest = (f for f, _ in found if f.kind == Kind.MESSAGE and f.id not in quoted)
    evidence = Allowance(room - tokens_of(chosen), _MOST_EVIDENCE)
    more = await off_loop(lambda: evidence.take(parts.quote(f, (), terms) for f in rest), size)
    recorder.chose_if_any("evidence", more)
    return [*her_days, *chosen, *more]


def _each_once(found: list[Found], shown: Sequence[Fact]) -> list[Found]:
    """Less the neighbours that the prompt or a better match has already."""
    seen, trimmed = {fact.id for fact in shown}, []
    for fact, beside in found:
        trimmed.append((fact, [one for one in beside if one.id not in seen]))
        seen.update(one.id for one in (fact, *beside))
    return trimmed


def _is_a_question(situation: Situation) -> bool:
    return asks(situation.said) or _is_a_search(situation)


def _is_a_search(situation: Situation) -> bool:
    """It asks about the user's own past, or is mostly a question about the past.

    All of a message is the query, so a question that only rounds it off would find little.
    """
    said, names = situation.said[-_MOST_READ:], situation.asker[:2]
    asked = [
        sentence
        for sentence in sentences(said)
        if is_about_the_past(sentence) and not needs_earlier_messages(sentence)
    ]
    return 2 * sum(map(len, asked)) > len(said) or any(
        subject_of(sentence, *names) == Subject.USER for sentence in asked[-3:]
    )
