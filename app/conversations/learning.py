"""Once an exchange goes quiet: embed its messages, and learn from them."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

import structlog

from app.adapters import ports
from app.conversations import rederiving
from app.conversations.changes import summaries, undoing
from app.conversations.models import Conversation
from app.conversations.rederiving import MOST_KNOWN
from app.conversations.store import messages
from app.conversations.store.held import MESSAGES_A_LESSON, HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message
from app.conversations.turns import promises
from app.jobs import queue
from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory import relationship, sources, topics
from app.memory.learning import lessons, open_threads
from app.memory.learning.drawing import draw_lessons
from app.memory.learning.prompts import Lessons, Material
from app.memory.models import Fact
from app.memory.search import index
from app.memory.sources import Sources
from app.registry import usage
from app.registry.models import Persona
from app.text.strings import wording

log = structlog.get_logger()

_EARLIER = 4
_SHORTEST_PAUSE = timedelta(seconds=30)
_MOST_ATTEMPTS = 3
_AS_AFTER_AN_OUTAGE_OF = timedelta(minutes=4)


async def note_quiet(ref: ConversationRef) -> None:
    """Every replica hears an alarm, but only one takes a queued job, and so pays for the model."""
    await ref.change(_queue_if_due)


async def _queue_if_due(conversation: HeldConversation) -> None:
    row = conversation.row
    if row.learn_at and row.learn_at <= conversation.now:
        row.learn_at, row.unlearned = None, 0
        conversation.space.enqueue(Job.LEARN, conversation_id=conversation.id)


async def learn(ref: ConversationRef) -> None:
    """If it is cut short it runs again, so what it has learned is embedded either way."""
    persona, row, material = await ref.change(_prepare)
    if material and len(material.messages) == MESSAGES_A_LESSON:
        # More lessons follow, and an imported history is to be searchable before they end.
        await _embed(ref, persona)
    try:
        async with usage.counting(ref.runtime, "learning", ref.persona_id, ref.id):
            await _keep_up(ref, row, material)
    except ports.ModelError as error:
        log.warning("rederiving.model_failed", persona_id=ref.persona_id, cause=str(error))
        async with ref.lock() as conversation:
            pause = ref.runtime.retries.pause_in_outage(error, _AS_AFTER_AN_OUTAGE_OF)
            conversation.row.learn_at = conversation.row.learn_at or conversation.now + pause
    await _embed(ref, persona)


async def _prepare(conversation: HeldConversation) -> tuple[Persona, Conversation, Material | None]:
    space, row = conversation.space, conversation.row
    until = await usage.over_budget_until(space, conversation.id, conversation.settings)
    space.transaction.expect_no_writes()
    row.learn_at = until or row.learn_at
    is_on = space.runtime.config.learning and not until
    material = await _read_material(conversation) if is_on else None
    if material and not material.messages and row.stale_ids:
        # Nothing can be learned from their sources any more.
        await _undo_stale(conversation, await conversation.messages(row.relearn_ids))
    return space.persona, row, material


async def _keep_up(ref: ConversationRef, row: Conversation, material: Material | None) -> None:
    if row.stale_ids:
        await rederiving.revise_promises(ref)
    if material and material.messages and row.stale_ids:
        async with ref.rehearse() as rehearsed:
            await _undo_stale(rehearsed, material.messages)
            material = await _read_material(rehearsed)
    if material and material.messages:
        await _learn(ref, row, material)
    if material and row.summary_stale_after is not None:
        await rederiving.rewrite_summary(ref)


def _can_wait(conversation: HeldConversation, unlearned: Sequence[Message]) -> bool:
    """Half an exchange is learned with its other half: her reply, or the user's next message."""
    row = conversation.row
    if row.stale_ids or row.relearn_ids or len(unlearned) == MESSAGES_A_LESSON:
        return False
    is_reply_coming = any(turn.message_ids for turn in conversation.open_turns)
    # An imported message has no turn, and its caller has asked for it to be learned from.
    return is_reply_coming or all(one.role == "persona" and one.turn_id for one in unlearned)


async def _embed(ref: ConversationRef, persona: Persona) -> None:
    try:
        await index.embed_pending(ref.runtime, persona, only_in=ref.id)
    except ports.ModelError as error:
        log.warning("index.model_failed", persona_id=ref.persona_id, cause=str(error))
        async with ref.runtime.database.transaction() as transaction:
            queue.enqueue(transaction, Job.INDEX_FACTS, persona_id=ref.persona_id)


async def _learn(ref: ConversationRef, before: Conversation, material: Material) -> None:
    found: Lessons | None = None
    covered = material.messages
    try:
        covered, found = await draw_lessons(ref.models(), material)
    except ports.ModelError as error:
        log.warning("learning.model_failed", persona_id=ref.persona_id, cause=str(error))
        failure = error

    async def conclude(conversation: HeldConversation) -> None:
        # So that it holds the conversation while it reads, and nothing can be erased meanwhile.
        await conversation.space.transaction.begin()
        row = conversation.row
        if (row.created_at, row.learned_seq) != (before.created_at, before.learned_seq):
            return  # It was erased and begun again, or another worker got here first.
        if found is None:
            is_permanent = rederiving.is_permanent(failure)
            row.learning_failures += is_permanent
            if not is_permanent or row.learning_failures < _MOST_ATTEMPTS:
                outage = conversation.now - (covered[-1].created_at or conversation.now)
                pause = max(_SHORTEST_PAUSE, ref.runtime.retries.pause_in_outage(failure, outage))
                row.learn_at = row.learn_at or conversation.now + pause
                return
            await _undo_stale(conversation, covered)
            spoiled = []
        else:
            spoiled = await _store(conversation, material, covered, found)
            usage.record(conversation.space)
        row.learned_seq, row.learning_failures = max(row.learned_seq, covered[-1].seq), 0
        await _update_relearn_ids(conversation, covered)
        if spoiled:
            conversation.learn_again(spoiled)
        if len(material.messages) == MESSAGES_A_LESSON or len(covered) < len(material.messages):
            conversation.space.enqueue(Job.LEARN, conversation_id=ref.id)

    await ref.change(conclude)


async def _update_relearn_ids(conversation: HeldConversation, covered: Sequence[Fact]) -> None:
    """One that was edited while the model worked is still to be learned from."""
    row = conversation.row
    as_read = {message.id: message.statement for message in covered}
    listed = await conversation.messages(row.relearn_ids)
    row.relearn_ids = [one.id for one in listed if as_read.get(one.id) != one.statement]


async def _read_material(conversation: HeldConversation) -> Material:
    space, row, scope = conversation.space, conversation.row, await conversation.scope()
    new, before, known = await space.read_together(
        messages.unlearned(space, row, MESSAGES_A_LESSON),
        # After a failure they are left out, as they may have caused it.
        messages.before_unlearned(space, row, 0 if row.learning_failures else _EARLIER),
        relationship.read(space, scope, MOST_KNOWN),
    )
    if _can_wait(conversation, new):
        new, before = [], []
    return rederiving.material_of(conversation, new, before, known)


async def _undo_stale(conversation: HeldConversation, relearned: Sequence[Fact]) -> None:
    """What was learned from these messages before they were edited."""
    ids = {message.id for message in relearned}
    stale = await fact_store.by_ids(
        conversation.space, conversation.alone, conversation.row.stale_ids
    )
    learned = (fact for fact in stale if fact.source == sources.LEARNED)
    await undoing.undo(conversation, [f for f in learned if ids & {*Sources.of(f).message_ids}])


async def _store(
    conversation: HeldConversation, material: Material, covered: Sequence[Fact], found: Lessons
) -> list[str]:
    """Gives the messages whose lesson was dropped, because it also drew on one that has changed."""
    space, zone, before = conversation.space, material.zone, material.known
    # Read again: while the model worked, a caller may have changed a fact or a message.
    numbered = dict(enumerate([*material.earlier, *covered], -len(material.earlier)))
    as_read = {message.id: message.statement for message in numbered.values()}
    scope = await conversation.scope()
    stored, known, beings = await space.read_together(
        conversation.messages([*as_read]),
        relationship.read(space, scope, MOST_KNOWN),
        topics.people_and_pets(space, conversation.id),
    )
    remaining = {one.id for one in stored if one.statement == as_read[one.id]}
    gone = {number for number, message in numbered.items() if message.id not in remaining}
    again = [one for one in covered if one.id in remaining & {*conversation.row.relearn_ids}]
    if again:
        await _undo_stale(conversation, again)
        known = await relationship.read(space, scope, MOST_KNOWN)
        beings = await topics.people_and_pets(space, conversation.id)
    # A fact that has since been outdated, or a thread that was closed, is not learned twice.
    had = {
        wording(f.statement)
        for one in again
        for f in await sources.from_message(space, one)
        if f.source == sources.LEARNED
    }

    new = (lesson for lesson in found.facts if max(lesson.messages, default=-1) >= 0)
    sound = [
        one for one in new if gone.isdisjoint(one.messages) and wording(one.statement) not in had
    ]
    outcome = await asyncio.to_thread(lessons.weigh, sound, numbered, known.facts, zone)
    learned = [*outcome.facts, *outcome.markers]
    tags = await topics.tag(outcome.facts, outcome.topics, beings)
    await fact_store.append(space, learned, tags, find_topics=False, caller_embeds=True)

    opened, closed = open_threads.weigh(found, covered, before.open_threads, zone, space.now)
    theirs = Sources([one.id for one in covered if one.source == "user" and one.id in remaining])
    await promises.close_threads(
        conversation, [t for t in closed if t in known.open_threads], theirs
    )
    opened = [t for t in opened if remaining.issuperset(Sources.of(t).message_ids)]
    for thread in await fact_store.append(
        space, [t for t in opened if wording(t.statement) not in had]
    ):
        await promises.follow_up_on(conversation, thread)

    facts_stand = {fact.id for fact in before.facts} <= {fact.id for fact in known.facts}
    if facts_stand and not gone and known.summary == before.summary:
        await summaries.store(conversation, before.summary, found.summary)
    elif found.summary:
        # This one may repeat what has gone, and the messages that stay still belong in it.
        summaries.mark_stale(conversation, covered[0].seq)
    dropped = (lesson for lesson in found.facts if not gone.isdisjoint(lesson.messages))
    left = {number for lesson in dropped for number in lesson.messages} - gone
    return [message.id for number, message in enumerate(covered) if number in left]
