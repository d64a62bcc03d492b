"""Once an exchange goes quiet: embed its messages, and learn from them."""

from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

import structlog
from sqlalchemy import bindparam

from app.adapters.ports import Answer, BadOutputError, ContextOverflowError, ModelError
from app.conversations.models import Conversation, conversations
from app.conversations.store import messages
from app.conversations.store.held import MESSAGES_A_LESSON, HeldConversation
from app.conversations.store.holding import lock_conversation
from app.conversations.store.queries import THIS
from app.jobs import queue
from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory import lessons
from app.memory.learning import Material, draw_lessons
from app.memory.models import KNOWLEDGE, Fact, facts
from app.memory.prompts import Lesson
from app.memory.scope import current_facts
from app.memory.search import index
from app.registry import usage
from app.registry.spaces import unless_erased
from app.runtime import Runtime

log = structlog.get_logger()

_MOST_KNOWN = 500
_SHORTEST_PAUSE = timedelta(seconds=30)
_MOST_ATTEMPTS = 3

_KNOWN = (
    current_facts()
    .where(facts.c.kind.in_(KNOWLEDGE))
    .order_by(facts.c.seq.desc())
    .limit(_MOST_KNOWN)
)
_TAKE_IF_DUE = (
    conversations.update()
    .where(*THIS, conversations.c.learn_at <= bindparam("now"))
    .values(learn_at=None, unlearned=0)
)


async def note_quiet(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    """Every replica hears an alarm, but only one takes a queued job, and so pays for the model."""
    key = {"persona": persona_id, "key": conversation_id, "now": runtime.clocks.story.now()}
    async with runtime.database.transaction() as transaction:
        if await transaction.execute(_TAKE_IF_DUE, key):
            queue.enqueue(
                transaction, Job.LEARN, persona_id=persona_id, conversation_id=conversation_id
            )


@unless_erased
async def learn(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    """If it is cut short it runs again, so what it has learned is embedded either way."""
    await _embed(runtime, persona_id, conversation_id)
    if runtime.policy.learning:
        await _learn(runtime, persona_id, conversation_id)


async def _embed(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    try:
        await index.embed_pending(runtime, persona_id, only_in=conversation_id)
    except ModelError as error:
        log.warning("index.model_failed", persona_id=persona_id, cause=str(error))
        async with runtime.database.transaction() as transaction:
            queue.enqueue(transaction, Job.INDEX_FACTS, persona_id=persona_id)


async def _learn(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        material = await _read_material(conversation)
    if not material.messages:
        return
    before = conversation.row
    found: Answer[list[Lesson]] | None = None
    covered = material.messages
    try:
        covered, found = await draw_lessons(runtime, material)
    except ModelError as error:
        log.warning("learning.model_failed", persona_id=persona_id, cause=str(error))
        failure = error

    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        row = conversation.row
        if _place(row) != _place(before):
            return  # It was erased and begun again, or another worker got here first.
        if found is None:
            # An outage is waited out, but a batch that the model cannot digest is passed over.
            is_hopeless = isinstance(failure, BadOutputError | ContextOverflowError)
            row.learning_failures += is_hopeless
            if not is_hopeless or row.learning_failures < _MOST_ATTEMPTS:
                outage = conversation.now - (covered[-1].created_at or conversation.now)
                pause = max(_SHORTEST_PAUSE, runtime.retries.pause_in_outage(failure, outage))
                row.learn_at = row.learn_at or conversation.now + pause
                return
        else:
            usage.record(conversation.space, found.usage, conversation_id)
            await _store(conversation, material, covered, found.value)
        row.learned_seq, row.learning_failures = covered[-1].seq, 0
        if len(material.messages) == MESSAGES_A_LESSON or len(covered) < len(material.messages):
            conversation.space.enqueue(Job.LEARN, conversation_id=conversation_id)
    if found and found.value:
        await _embed(runtime, persona_id, conversation_id)


def _place(row: Conversation) -> tuple[object, int]:
    return row.created_at, row.learned_seq


async def _read_material(conversation: HeldConversation) -> Material:
    space, settings = conversation.space, conversation.settings
    after = conversation.row.learned_seq
    known = await fact_store.read(space, _KNOWN, conversation.id)
    return Material(
        persona_name=space.persona.display_name,
        user_name=settings.user_name or "The user",
        zone=ZoneInfo(settings.timezone),
        messages=await messages.unlearned(space, conversation.id, after, MESSAGES_A_LESSON),
        known=[fact for fact in known if fact.conversation_id],
    )


async def _store(
    conversation: HeldConversation,
    material: Material,
    covered: Sequence[Fact],
    found: Sequence[Lesson],
) -> None:
    if not found:
        return
    space = conversation.space
    # Read again: while the model worked, a caller may have changed a fact or erased a message.
    known = await fact_store.read(space, _KNOWN, conversation.id)
    remaining = await messages.by_ids(space, conversation.id, [message.id for message in covered])
    gone = {i for i, message in enumerate(covered) if message.id not in {m.id for m in remaining}}
    sound = [lesson for lesson in found if gone.isdisjoint(lesson.messages)]
    outcome = lessons.weigh(sound, covered, known, material.zone)
    await fact_store.append(space, outcome.facts, outcome.topics, caller_embeds=True)
    await fact_store.retire(space, outcome.outdated)
