"""The few results of a search that a small model can use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from app.adapters.ports import ModelError
from app.conversations.planning import memories
from app.conversations.planning.memories import recall_for, shown_whole
from app.conversations.planning.prompt_parts import Memory, PromptParts
from app.conversations.planning.recorder import Recorder
from app.conversations.store.message import Message
from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory.models import GENERATED, Fact, Kind, facts, size_of
from app.memory.scope import READABLE, is_replaced, visible_facts
from app.memory.search.keywords import keywords
from app.memory.search.query import Subject, asks
from app.memory.search.recall import Probe, make_probe
from app.memory.service import make_searchable
from app.registry.spaces import read_space
from app.runtime import Runtime
from app.text.strings import sentences

_REPLACED = visible_facts().where(
    facts.c.conversation_id == READABLE, facts.c.kind == Kind.MEMORY, is_replaced()
)
_SEARCHED = 24
_TOO_SHORT_TO_TELL = 8
_NEAR_IN_MEANING = 0.17
_GOES_ON = re.compile(r"(?i)(it|its|he|hes|his|she|shes|her|they|theyre|their|at|in|on)\b")


async def choose_contextual(
    runtime: Runtime, parts: PromptParts, recorder: Recorder
) -> list[Memory]:
    if not parts.situation.subject:
        return []
    with recorder.stage("contextual"):
        probe = await make_probe(runtime, parts.situation.subject, parts.situation.asker)
        async with read_space(runtime, parts.situation.persona) as space:
            her_days = await memories.from_her_days(space, parts, probe.question)
        if her_days:
            her_days = her_days[: 1 if her_days[0].fact.kind == Kind.DIARY else None]
            recorder.chose_if_any("calendar", her_days)
        found = [] if her_days else await _reminders(runtime, parts, probe)
        candidates = [parts.quote(fact, (), probe.question.terms) for fact in found]
        return her_days + await memories.select(runtime, parts, "contextual", candidates, recorder)


async def _reminders(runtime: Runtime, parts: PromptParts, probe: Probe) -> list[Fact]:
    """A small model overlooks an answer ten lines up, and is led astray by any stray memory.

    So a question about the user brings back what they said, even from the dialogue, and anything
    else has to share a word with the message.
    """
    situation, question = parts.situation, probe.question
    is_on_the_user = asks(situation.said) and question.subject != Subject.PERSONA
    shown = shown_whole([line for line in parts.dialogue if line.is_hers or not is_on_the_user])
    if is_on_the_user:
        await make_searchable(runtime, situation.persona.id, situation.turn.conversation_id)
    async with read_space(runtime, situation.persona) as space:
        recalled = await recall_for(space, situation, probe, _SEARCHED, shown)
    found = [fact for fact, _ in recalled if _tells_something(fact)]
    if is_on_the_user and any(fact.supersedes for fact in situation.relationship.facts):
        # Shown an old home beside the new one, it picks either.
        async with read_space(runtime, situation.persona) as space:
            outdated = await fact_store.read(space, _REPLACED, situation.scope)
        stale = {id_ for fact in outdated for id_ in fact.metadata.get("message_ids", ())}
        found = [fact for fact in found if fact.id not in stale]
    asked_about = keywords(situation.subject, situation.persona.display_name)
    related = await off_loop(
        lambda: [fact for fact in found if asked_about & keywords(fact.statement)], size_of(found)
    )
    if not is_on_the_user:
        return related[:1]
    if question.periods and not question.may_be_told_later:
        related[:0] = [fact for fact in found if question.covers(fact.occurred_at)]
    related[1:1] = _sequel(related[0], situation.history) if related else []
    if question.subject == Subject.USER:
        related += await _near(runtime, situation.said, [f for f in found if f.conversation_id])
    return list({fact.id: fact for fact in related}.values())[:2]


def _tells_something(fact: Fact) -> bool:
    if fact.kind != Kind.MESSAGE:
        return fact.source != GENERATED or fact.kind == Kind.DIARY
    told = (part for part in sentences(fact.statement) if not asks(part))
    return fact.source == "user" and len(" ".join(told)) > _TOO_SHORT_TO_TELL


def _sequel(message: Fact, history: Sequence[Message]) -> list[Fact]:
    """The user's next message, if it goes on about the same thing: "it's at a bakery"."""
    pairs = pairwise(one for one in history if one.role == "user")
    return [after for one, after in pairs if one.id == message.id and _GOES_ON.match(after.text)]


async def _near(runtime: Runtime, question: str, found: Sequence[Fact]) -> list[Fact]:
    """Recall ranks everything, however far off. This keeps what is close, the closest first."""
    with suppress(ModelError):
        vectors = await runtime.models.embedder.embed([question, *(f.statement for f in found)])
        nearness = vectors[1:] @ vectors[0]
        return [found[i] for i in (-nearness).argsort() if nearness[i] >= _NEAR_IN_MEANING]
    return []
