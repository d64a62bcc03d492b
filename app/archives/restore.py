"""Making a persona from an archive, in one transaction."""

import asyncio
from dataclasses import replace

from asyncpg import IntegrityConstraintViolationError
from sqlalchemy import any_, bindparam, select

from app.archives.schemas import Archive, ArchivedConversation
from app.conversations.models import Conversation, Turn, conversations, turns
from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.kit.ids import new_id
from app.memory import facts, naming, topics
from app.memory.models import Fact, Kind, Topic
from app.personas import images
from app.personas import service as persona_service
from app.personas.cards import service as cards
from app.personas.cards.card import normalize
from app.personas.initialization import announce
from app.personas.pictures import read_picture
from app.registry.models import Persona
from app.registry.spaces import Space
from app.runtime import Runtime

_TAKEN_TURN_IDS = select(turns.c.id).where(turns.c.id == any_(bindparam("ids")))


async def restore(runtime: Runtime, archive: Archive, persona_id: str | None) -> Persona:
    picture = await asyncio.to_thread(read_picture, archive.image) if archive.image else None
    archived = archive.persona
    # The first archives have no word of these, which then follow from how the persona was made.
    if archived.invented is None:
        archived.invented = ["biography"] if archived.seed else []
    if archived.instructions_hold is None:
        archived.instructions_hold = archive.card is not None
    persona = persona_service.new_persona(
        runtime,
        **archived.model_dump(exclude={"id", "hints", "settings"}),
        id=persona_id or archived.id,
        hints=archived.hints.model_dump(exclude_defaults=True),
        settings=archived.settings.apply_to({}),
    )
    try:
        async with runtime.database.transaction() as transaction:
            await transaction.take_its_time()
            space = await persona_service.register(runtime, transaction, persona)
            await images.store(space, picture)
            if archive.card:
                await cards.keep_card(space, normalize(archive.card))
            await _restore_contents(space, archive)
            _resume(space)
    except IntegrityConstraintViolationError:
        message = (
            "The archive repeats an external_id, or has two turns running in one conversation."
        )
        raise InvalidError("invalid_archive", message) from None
    return space.persona


async def _restore_contents(space: Space, archive: Archive) -> None:
    # Turn ids are unique across a server, so a copy beside its original needs new ones.
    turn_ids = [turn.id for conversation in archive.conversations for turn in conversation.turns]
    taken = await space.transaction.rows(_TAKEN_TURN_IDS, {"ids": turn_ids})
    renamed = {turn_id: new_id("turn") for (turn_id,) in taken}

    for topic in archive.topics:
        for tidied in naming.tidy([topic.named(topic.name)]):
            await topics.put(space, topic.conversation_id, tidied)
    stored = await facts.append(
        space,
        [_rename_turn(archived.to_fact(), renamed) for archived in archive.facts],
        {fact.id: [Topic(name) for name in fact.topics] for fact in archive.facts},
        find_topics=False,
    )
    seqs = {fact.id: fact.seq for fact in stored}
    for conversation in archive.conversations:
        await _restore_conversation(space, conversation, seqs, renamed)


def _rename_turn(fact: Fact, renamed: dict[str, str]) -> Fact:
    if fact.kind == Kind.MESSAGE and (turn_id := renamed.get(fact.metadata.get("turn_id", ""))):
        return replace(fact, metadata=fact.metadata | {"turn_id": turn_id})
    return fact


async def _restore_conversation(
    space: Space, archived: ArchivedConversation, seqs: dict[str, int], renamed: dict[str, str]
) -> None:
    row = Conversation(
        **archived.model_dump(exclude={"settings", "learned_through", "turns"}),
        persona_id=space.persona.id,
        settings=archived.settings.apply_to({}),
        learned_seq=seqs.get(archived.learned_through or "", 0),
        upkeep_at=space.now + space.runtime.policy.learn_after,
    )
    await space.transaction.execute(conversations.insert(), vars(row))
    restored = [
        Turn(**dict(turn), persona_id=space.persona.id, conversation_id=archived.id)
        for turn in archived.turns
    ]
    for turn in restored:
        turn.id = renamed.get(turn.id, turn.id)
        turn.superseded_by = renamed.get(turn.superseded_by or "", turn.superseded_by)
        # An open turn needs no job: the sweep finds it when it is overdue.
        turn.wake_at = None if turn.ended_at else turn.wake_at
    await space.transaction.for_each(turns.insert(), [turn.to_columns() for turn in restored])


def _resume(space: Space) -> None:
    for job in (Job.INDEX_FACTS, Job.ANNOUNCE_AVAILABILITY, Job.WAKE_TURNS):
        space.enqueue(job)
    if space.persona.is_growing:
        space.enqueue(Job.INITIALIZE_PERSONA)
    if space.persona.status != "creating":
        announce(space)
