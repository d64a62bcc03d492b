"""Making a persona from an archive, in one transaction."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2b

from asyncpg import IntegrityConstraintViolationError
from sqlalchemy import any_, bindparam, func, select, text
from sqlalchemy.dialects.postgresql import insert

from app.archives.reading import ArchiveReader, DiskList
from app.archives.schemas import DEEPEST, Archive, ArchivedTurn
from app.conversations.media.uploads import Upload
from app.conversations.models import Conversation, Turn, conversations, turns
from app.conversations.store import attachments
from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.memory import facts as fact_store
from app.memory import naming, topics
from app.memory.models import Fact, Kind, Topic, facts
from app.memory.sources import TOOL
from app.npcs.roles import adopt_ruleset
from app.personas import images, knowing
from app.personas import service as persona_service
from app.personas.album import store as album
from app.personas.cards.card import normalize
from app.personas.cards.stored import keep_card
from app.personas.initialization import announce
from app.personas.pictures import read_picture
from app.registry.models import Persona
from app.registry.people import Person, people, refresh_later
from app.registry.spaces import Space
from app.runtime import Runtime
from app.schedules.timetable import end_of

Rename = Callable[[str], str]

_TAKEN_TURN_ID = select(turns.c.id).where(turns.c.id == any_(bindparam("ids"))).limit(1)
_SEQS = select(facts.c.id, facts.c.seq).where(facts.c.id == any_(bindparam("ids")))
# Until autovacuum came by, the planner would take these tables to be empty.
_ANALYZE = text("ANALYZE facts, search_index, topics, fact_topics")
# An archive from the second release has no facts for its follow-ups.
_RECORD_SOURCES = text("SELECT offhours.record_sources(:persona)")
_NEW_PERSON = insert(people)
_ADD_PERSON = _NEW_PERSON.on_conflict_do_update(
    index_elements=["id"], set_={"minor": True}, where=_NEW_PERSON.excluded.minor & ~people.c.minor
)
_REPEATED = {
    "conversations_person_id_fkey": "has a conversation whose person is not in it",
    "facts_external_id": "repeats an external_id",
    "turns_external_id": "repeats an external_id",
    "attachments_persona_id_conversation_id_fkey": "has a file with no conversation",
    "turns_one_running": "has two turns running in one conversation",
}


async def restore(runtime: Runtime, contents: ArchiveReader, persona_id: str | None) -> Persona:
    archive = contents.archive
    picture = await asyncio.to_thread(read_picture, archive.image) if archive.image else None
    card = await asyncio.to_thread(normalize, archive.card, DEEPEST) if archive.card else None
    persona = _to_persona(runtime, archive, persona_id)
    try:
        async with runtime.database.transaction() as transaction:
            await transaction.allow_long_pauses()
            space = await persona_service.register(runtime, transaction, persona)
            await images.store(space, picture)
            await _restore_album(space, contents)
            if card:
                await keep_card(space, card)
            if archive.ruleset:
                ruleset_id = await adopt_ruleset(transaction, archive.ruleset)
                await space.update_persona(ruleset_id=ruleset_id)
            rename = await _names_for_turns(space, contents.turns)
            await _restore_memory(space, contents, rename)
            await _restore_people(space, contents)
            await _restore_conversations(space, contents, rename)
            await transaction.execute(_RECORD_SOURCES, {"persona": persona.id})
            await knowing.restore(space, archive.persona.knows)
            _resume(space)
            if not archive.persona.is_reconciled:
                space.enqueue(Job.REPLAY_CORRECTIONS)
    except IntegrityConstraintViolationError as error:
        # Citus adds a shard's number to the name.
        fault = _REPEATED.get(re.sub(r"_\d+$", "", error.constraint_name or ""), "repeats an id")
        raise InvalidError("invalid_archive", f"The archive {fault}. {error.detail}") from None
    return space.persona


def _to_persona(runtime: Runtime, archive: Archive, persona_id: str | None) -> Persona:
    archived = archive.persona
    # The first archives lack these fields, so they are inferred from how the persona was made.
    if archived.invented is None:
        archived.invented = ["biography"] if archived.seed else []
    if archived.instructions_hold is None:
        archived.instructions_hold = archive.card is not None
    return persona_service.new_persona(
        runtime,
        persona_id or archived.id,
        **archived.model_dump(exclude={"id", "hints", "settings", "is_reconciled", "knows"}),
        hints=archived.hints.model_dump(exclude_defaults=True),
        settings=archived.settings.apply_to({}),
    )


async def _names_for_turns(space: Space, archived: DiskList[ArchivedTurn]) -> Rename:
    """Turn ids are unique across a server, so a copy beside its original needs new ones."""
    salt = space.persona.space_name.encode()
    async for batch in archived.batches():
        if await space.transaction.rows(_TAKEN_TURN_ID, {"ids": [turn.id for _, turn in batch]}):
            return lambda id_: f"turn_{blake2b(id_.encode(), key=salt, digest_size=12).hexdigest()}"
    return lambda id_: id_


async def _restore_memory(space: Space, contents: ArchiveReader, rename: Rename) -> None:
    def renamed(fact: Fact) -> Fact:
        is_ours = fact.kind == Kind.MESSAGE or fact.source == TOOL
        if is_ours and (turn_id := fact.metadata.get("turn_id")):
            return replace(fact, metadata=fact.metadata | {"turn_id": rename(turn_id)})
        return fact

    async for some_topics in contents.topics.batches():
        for _, topic in some_topics:
            for tidied in naming.tidy([topic.named(topic.name)]):
                await topics.put(space, topic.conversation_id, tidied)
    async for batch in contents.facts.batches():
        tags = {fact.id: [Topic(name) for name in fact.topics] for _, fact in batch}
        new = [renamed(fact.to_fact()) for _, fact in batch]
        await fact_store.append(
            space, new, tags, find_topics=False, caller_embeds=True, is_news=False
        )
        for fact in new:
            if fact.kind == Kind.SCHEDULE and fact.conversation_id and end_of(fact) > space.now:
                space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=fact.conversation_id)
    await space.transaction.execute(_ANALYZE)


async def _restore_album(space: Space, contents: ArchiveReader) -> None:
    async for batch in contents.album.batches():
        for _, picture in batch:
            await album.keep(space, album.AlbumPicture(**vars(picture)), picture.content)
    await album.update_listing(space)


async def _restore_people(space: Space, contents: ArchiveReader) -> None:
    """One whom this server knows keeps their details, but a minor in the archive is one here."""
    async for batch in contents.people.batches():
        rows = [vars(Person(**archived.model_dump())) for _, archived in batch]
        await space.transaction.for_each(_ADD_PERSON, rows)
        for _, minor in (one for one in batch if one[1].minor):
            refresh_later(space.transaction, minor.id)


async def _restore_conversations(space: Space, contents: ArchiveReader, rename: Rename) -> None:
    last_seq = await space.transaction.scalar(select(func.max(facts.c.seq)))
    async for batch in contents.conversations.batches():
        learned = [archived.learned_through for _, archived in batch]
        seqs = {row.id: row.seq for row in await space.transaction.rows(_SEQS, {"ids": learned})}
        rows = [
            Conversation(
                **archived.model_dump(
                    exclude={"settings", "learned_through", "turns", "is_summary_stale"}
                ),
                summary_stale_after=last_seq if archived.is_summary_stale else None,
                persona_id=space.persona.id,
                settings=archived.settings.apply_to({}),
                learned_seq=seqs.get(archived.learned_through, 0),
                learn_at=space.now + space.runtime.config.learn_after,
            )
            for _, archived in batch
        ]
        await space.transaction.for_each(conversations.insert(), [*map(vars, rows)])
        for row in rows:
            for message_id in row.undescribed_ids:
                space.enqueue(Job.DESCRIBE, conversation_id=row.id, message_id=message_id)
    async for files in contents.attachments.batches():
        for _, file in files:
            upload = Upload(file.kind, file.media_type, file.content)
            await attachments.keep(space, file.conversation_id, file.id, upload, file.message_ids)
    # Turns are in the order of their conversations, so the two lists are read side by side.
    ids = (one.id async for batch in contents.conversations.batches() for _, one in batch)
    place, conversation_id = -1, ""
    async for some_turns in contents.turns.batches():
        restored = []
        for owner, turn in some_turns:
            while place < owner:
                place, conversation_id = place + 1, await anext(ids)
            restored.append(_to_turn(space, conversation_id, turn, rename))
        await space.transaction.for_each(turns.insert(), [turn.to_columns() for turn in restored])


def _to_turn(space: Space, conversation_id: str, archived: ArchivedTurn, rename: Rename) -> Turn:
    """An open turn needs no job: the sweeper finds it when it is due."""
    turn = Turn(**dict(archived), persona_id=space.persona.id, conversation_id=conversation_id)
    turn.id, turn.superseded_by = rename(turn.id), turn.superseded_by and rename(turn.superseded_by)
    turn.progress.replaces = turn.progress.replaces and rename(turn.progress.replaces)
    if turn.status == "planning":
        turn.wake_at, turn.lease_until = None, space.runtime.clocks.wall.now()
    elif turn.ended_at:
        turn.wake_at = None
    elif turn.status in ("scheduled", "delivering"):
        turn.wake_at = turn.wake_at or space.now
    return turn


def _resume(space: Space) -> None:
    space.enqueue(Job.INDEX_FACTS)
    space.enqueue(Job.REWORD)
    space.recheck_availability()
    if space.persona.is_growing:
        space.enqueue(Job.INITIALIZE_PERSONA)
    if space.persona.status != "creating":
        announce(space)
