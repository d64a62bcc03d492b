"""Stages B and C: which memories go into the prompt."""

from itertools import chain, zip_longest

from app.conversations.draft import Draft, Memory
from app.conversations.selection import select
from app.conversations.tracing import Recorder
from app.memory import recall
from app.registry.spaces import read_space
from app.runtime import Runtime

_OFFERED = 24


async def choose_mandatory(runtime: Runtime, draft: Draft, recorder: Recorder) -> list[Memory]:
    """What must be kept in mind whatever was said: stable facts, the days, the recent chat."""
    situation = draft.situation
    with recorder.stage("mandatory"):
        if situation.lore:
            recorder.chose("lore", "keys", len(situation.lore), draft.lore)
        activities = situation.activities
        others = (event for event in situation.days.events if event not in activities)
        nearest_first = sorted(others, key=lambda event: abs(event.occurred_at - situation.now))
        groups = (situation.stable_facts, nearest_first, draft.earlier_messages[::-1])
        in_turns = (fact for fact in chain.from_iterable(zip_longest(*groups)) if fact)
        candidates = (draft.remember(fact) for fact in in_turns)
        return await select(runtime, draft, "mandatory", list(candidates), recorder)


async def choose_contextual(runtime: Runtime, draft: Draft, recorder: Recorder) -> list[Memory]:
    """What this message, or the reason for writing first, brings to mind."""
    situation, scope = draft.situation, draft.situation.turn.conversation_id
    if not situation.subject:
        return []
    with recorder.stage("contextual"):
        probe = await recall.make_probe(runtime, situation.subject)
        async with read_space(runtime, situation.persona) as space:
            user_name = situation.settings.user_name
            limit = _OFFERED if runtime.models.selector else draft.allowances["contextual"].count
            found = await recall.recall(
                space, scope, user_name, probe, limit, draft.not_to_recall, with_neighbours=True
            )
        candidates = [draft.remember(item.fact, item.neighbours) for item in found]
        return await select(runtime, draft, "contextual", candidates, recorder)
