"""Stage C's search, and the few of its results that a small model can use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from app.adapters.ports import ModelError
from app.conversations.planning.budget import Draft
from app.conversations.planning.dialogue import Line
from app.conversations.planning.situation import Situation
from app.conversations.store.messages import CLOCKS_MAY_DIFFER, Message
from app.kit.tasks import off_loop
from app.kit.text import sentences
from app.memory.models import GENERATED, Fact, Kind, size_of
from app.memory.search import recall
from app.memory.search.query import Subject, asks
from app.memory.search.recall import Probe
from app.memory.service import make_searchable
from app.memory.truth.twins import substance
from app.registry.spaces import read_space
from app.runtime import Runtime

_SEARCHED = 24
_TOO_SHORT_TO_TELL = 8
_NEAR_IN_MEANING = 0.22
_GOES_ON = re.compile(r"(?i)(it|its|he|hes|his|she|shes|her|they|theyre|their|at|in|on)\b")


async def recall_for(
    runtime: Runtime, situation: Situation, probe: Probe, limit: int, shown: Sequence[Fact]
) -> list[tuple[Fact, list[Fact]]]:
    # Lore waits for its keys.
    left_out = (*shown, *situation.new_messages, *situation.truth.core, *situation.lore)
    async with read_space(runtime, situation.persona) as space:
        seqs, scope = {fact.seq for fact in left_out}, situation.turn.conversation_id
        found = await recall.recall(space, scope, probe, limit, seqs, with_neighbours=True)
    present = situation.now + CLOCKS_MAY_DIFFER
    return [
        (fact, item.neighbours)
        for item in found
        if (item.fact.kind != Kind.MESSAGE or item.fact.occurred_at <= present)
        and (fact := situation.truth.mend(item.fact))
    ]


def shown_whole(lines: Sequence[Line]) -> list[Fact]:
    """A message that the dialogue cuts short can still be recalled."""
    return [line.message for line in lines if line.text is line.message.statement]


async def reminders(runtime: Runtime, draft: Draft, probe: Probe) -> list[Fact]:
    """A small model overlooks an answer ten lines up, and is led astray by any stray memory.

    So a question about the user brings back what they said, even from the dialogue, and anything
    else has to share a word with the message.
    """
    situation, question = draft.situation, probe.question
    is_on_the_user = asks(situation.said) and question.subject != Subject.PERSONA
    shown = shown_whole([line for line in draft.dialogue if line.is_hers or not is_on_the_user])
    if is_on_the_user:
        await make_searchable(runtime, situation.persona.id, situation.turn.conversation_id)
    recalled = await recall_for(runtime, situation, probe, _SEARCHED, shown)
    found = [fact for fact, _ in recalled if _tells_something(fact)]
    asked_about = substance(situation.subject, situation.persona.display_name)
    related = await off_loop(
        lambda: [fact for fact in found if asked_about & substance(fact.statement)], size_of(found)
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
