"""Once an exchange goes quiet: embed its messages, and learn from them."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

import structlog
from sqlalchemy import bindparam

from app.adapters import ports
from app.conversations.models import conversations
from app.conversations.store import messages
from app.conversations.store.held import MESSAGES_A_LESSON, HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.queries import THIS
from app.conversations.turns import promises
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.text import shorten
from app.memory import facts as fact_store
from app.memory import relationship
from app.memory.learning import lessons, open_threads
from app.memory.learning.drawing import draw_lessons
from app.memory.learning.prompts import Lessons, Material
from app.memory.models import Fact, Kind
from app.memory.search import index
from app.registry import usage

log = structlog.get_logger()

_MOST_KNOWN = 500
_EARLIER = 4
_SHORTEST_PAUSE = timedelta(seconds=30)
_MOST_ATTEMPTS = 3
_SUMMARY_TOKENS = 300

_TAKE_IF_DUE = (
    conversations.update()
    .where(*THIS, conversations.c.learn_at <= bindparam("now"))
    .values(learn_at=None, unlearned=0)
)


async def note_quiet(ref: ConversationRef) -> None:
    """Every replica hears an alarm, but only one takes a queued job, and so pays for the model."""
    runtime = ref.runtime
    async with runtime.database.transaction() as transaction:
        if await transaction.execute(_TAKE_IF_DUE, ref.key | {"now": runtime.clocks.story.now()}):
            queue.enqueue(transaction, Job.LEARN, persona_id=ref.persona_id, conversation_id=ref.id)


async def learn(ref: ConversationRef) -> None:
    """If it is cut short it runs again, so what it has learned is embedded either way."""
    await _embed(ref)
    if ref.runtime.config.learning:
        await _learn(ref)


async def _embed(ref: ConversationRef) -> None:
    try:
        await index.embed_pending(ref.runtime, ref.persona_id, only_in=ref.id)
    except ports.ModelError as error:
        log.warning("index.model_failed", persona_id=ref.persona_id, cause=str(error))
        async with ref.runtime.database.transaction() as transaction:
            queue.enqueue(transaction, Job.INDEX_FACTS, persona_id=ref.persona_id)


async def _learn(ref: ConversationRef) -> None:
    async with ref.lock() as conversation:
        space, settings = conversation.space, conversation.settings
        if until := await usage.over_budget_until(space, ref.id, settings):
            conversation.row.learn_at = until
            return
        material = await _read_material(conversation)
    if not material.messages:
        return
    before = conversation.row
    found: ports.Answer[Lessons] | None = None
    covered = material.messages
    try:
        covered, found = await draw_lessons(ref.models(), material)
    except ports.ModelError as error:
        log.warning("learning.model_failed", persona_id=ref.persona_id, cause=str(error))
        failure = error

    async with ref.lock() as conversation:
        row = conversation.row
        if (row.created_at, row.learned_seq) != (before.created_at, before.learned_seq):
            return  # It was erased and begun again, or another worker got here first.
        if found is None:
            # An outage is waited out, but a batch that the model cannot digest is passed over.
            is_hopeless = isinstance(
                failure,
                ports.BadOutputError | ports.ContextOverflowError | ports.ContentRefusedError,
            )
            row.learning_failures += is_hopeless
            if not is_hopeless or row.learning_failures < _MOST_ATTEMPTS:
                outage = conversation.now - (covered[-1].created_at or conversation.now)
                pause = max(_SHORTEST_PAUSE, ref.runtime.retries.pause_in_outage(failure, outage))
                row.learn_at = row.learn_at or conversation.now + pause
                return
        else:
            usage.record(conversation.space, found.usage, ref.id)
            await _store(conversation, material, covered, found.value)
        row.learned_seq, row.learning_failures = max(row.learned_seq, covered[-1].seq), 0
        await _update_relearn_ids(conversation, covered)
        if len(material.messages) == MESSAGES_A_LESSON or len(covered) < len(material.messages):
            conversation.space.enqueue(Job.LEARN, conversation_id=ref.id)
    if found and found.value.facts:
        await _embed(ref)


async def _update_relearn_ids(conversation: HeldConversation, covered: Sequence[Fact]) -> None:
    """One that was edited while the model worked is still to be learned from."""
    row = conversation.row
    as_read = {message.id: message.statement for message in covered}
    listed = await conversation.messages(row.relearn_ids)
    row.relearn_ids = [one.id for one in listed if as_read.get(one.id) != one.statement]


async def _read_material(conversation: HeldConversation) -> Material:
    space, settings = conversation.space, conversation.settings
    new, before = await messages.unlearned(space, conversation.row, MESSAGES_A_LESSON), []
    # After a failure they are left out, as they may have caused it.
    if new and not conversation.row.learning_failures:
        before = await messages.before(space, new[0], _EARLIER)
    return Material(
        persona_name=space.persona.display_name,
        user_name=settings.user_name or "The user",
        zone=settings.zone,
        messages=new,
        earlier=[one for one in before if one.turn_id and not messages.is_refused(one)],
        known=await relationship.read(space, conversation.id, _MOST_KNOWN),
    )


async def _store(
    conversation: HeldConversation, material: Material, covered: Sequence[Fact], found: Lessons
) -> None:
    space, zone, before = conversation.space, material.zone, material.known
    # Read again: while the model worked, a caller may have changed a fact or a message.
    known = await relationship.read(space, conversation.id, _MOST_KNOWN)
    numbered = dict(enumerate([*material.earlier, *covered], -len(material.earlier)))
    as_read = {message.id: message.statement for message in numbered.values()}
    stored = await conversation.messages([*as_read])
    remaining = {one.id for one in stored if one.statement == as_read[one.id]}
    gone = {number for number, message in numbered.items() if message.id not in remaining}
    new = (lesson for lesson in found.facts if max(lesson.messages, default=-1) >= 0)
    sound = [lesson for lesson in new if gone.isdisjoint(lesson.messages)]
    outcome = await asyncio.to_thread(lessons.weigh, sound, numbered, known.facts, zone)
    await fact_store.append(space, outcome.facts, outcome.topics, caller_embeds=True)
    await fact_store.retire(space, outcome.outdated)

    opened, closed = open_threads.weigh(found, covered, before.open_threads, zone, space.now)
    await promises.close_threads(conversation, [t for t in closed if t in known.open_threads])
    opened = [t for t in opened if remaining.issuperset(t.metadata["message_ids"])]
    for thread in await fact_store.append(space, opened):
        promises.follow_up_on(conversation, thread)

    facts_stand = {fact.id for fact in before.facts} <= {fact.id for fact in known.facts}
    if facts_stand and not gone and known.summary == before.summary:
        await _summarize(conversation, before.summary, found.summary)


async def _summarize(conversation: HeldConversation, before: Fact | None, text: str | None) -> None:
    space = conversation.space
    text = shorten((text or "").strip(), _SUMMARY_TOKENS)
    if text and not (before and before.statement == text):
        met_at = await messages.first_sent_at(space, conversation.id) or space.now
        summary = Fact(
            kind=Kind.SUMMARY,
            statement=text,
            source="learned",
            occurred_at=met_at,
            conversation_id=conversation.id,
            supersedes=before.id if before else None,
        )
        await fact_store.append(space, [summary])
