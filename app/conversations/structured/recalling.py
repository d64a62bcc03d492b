"""What a message, or her reason for writing first, brings to mind."""

from app.conversations.planning import memories
from app.conversations.planning.draft import Allowance, Draft, Memory, tokens_of
from app.conversations.planning.memories import recall_for, shown_whole
from app.conversations.planning.recorder import Recorder
from app.kit.tasks import off_loop
from app.memory.models import Fact, Kind, size_of
from app.memory.search.query import is_about_the_past
from app.memory.search.recall import Probe, make_probe
from app.runtime import Runtime

_OFFERED = 24
_FEW = 10


async def choose_contextual(runtime: Runtime, draft: Draft, recorder: Recorder) -> list[Memory]:
    """The best comes first."""
    if not draft.situation.subject:
        return []
    with recorder.stage("contextual"):
        probe = await make_probe(runtime, draft.situation.subject, draft.situation.asker)
        if her_days := await memories.from_her_days(runtime, draft, probe.question):
            draft.make_room(tokens_of(her_days))
        recorder.chose_if_any("calendar", her_days)
        return her_days + await _recall(runtime, draft, probe, recorder)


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
    chosen = await memories.select(runtime, draft, "contextual", candidates, recorder)
    quoted = {memory.fact.id for memory in chosen}
    rest = (f for f, _ in found if f.kind == Kind.MESSAGE and f.id not in quoted)
    more = await off_loop(lambda: evidence.take(draft.quote(f, (), terms) for f in rest), size)
    recorder.chose_if_any("evidence", more)
    return chosen + more
