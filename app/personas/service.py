import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.db.migrations import drop_space
from app.db.transaction import Transaction
from app.events import log as event_log
from app.events.schemas import Audience, Gone
from app.insights import store as insights
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import ConflictError
from app.kit.ids import new_id
from app.memory import facts
from app.personas import knowing, mcp
from app.personas.given_facts import given_facts
from app.personas.initialization import announce
from app.personas.schemas import PERSONA_DELETED, PERSONA_EVENTS, PersonaFields, PersonaView
from app.registry import claims, friendships, passes, usage_days
from app.registry.models import Persona, personas
from app.registry.passes import Pass
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime

_LONGEST_WAIT_SECONDS = 5


def new_persona(runtime: Runtime, persona_id: str | None, **fields: Any) -> Persona:
    return Persona(
        space_name=new_id("space"),
        space_revision=runtime.space_template.revision,
        embedding_model=runtime.models.embedder.model_id,
        id=persona_id or new_id("persona"),
        created_at=fields.pop("created_at", runtime.clocks.story.now()),
        **fields,
    )


async def create(
    runtime: Runtime,
    transaction: Transaction,
    request: PersonaFields,
    *,
    generate_image: bool = False,
    opened: list[str] | None = None,
) -> Space:
    """`opened` is the personas that the caller's key is limited to."""
    set_apart = {"id", "hints", "settings", "facts", "knows", "voice"}
    persona = new_persona(
        runtime,
        request.id,
        hints=request.hints.model_dump(exclude_defaults=True),
        settings=request.settings.apply_to({}),
        status="ready" if request.biography else "creating",
        image_status="generating" if generate_image else None,
        **request.model_dump(include=set(PersonaFields.model_fields) - set_apart),
        **request.voice.to_columns() if request.voice else {},
    )
    space = await register(runtime, transaction, persona)
    mcp.check_tools(space, [], opened)
    await knowing.change(space, request.knows, opened)
    given = await asyncio.to_thread(given_facts, request, space.now)
    await facts.append(space, [fact for fact, _ in given], {fact.id: tags for fact, tags in given})
    if persona.status == "creating":
        space.enqueue(Job.INITIALIZE_PERSONA)
    else:
        announce(space)
    return space


async def register(runtime: Runtime, transaction: Transaction, persona: Persona) -> Space:
    """Claim the persona's id and make its empty space."""
    if not await transaction.execute(insert(personas).on_conflict_do_nothing(), vars(persona)):
        raise ConflictError("persona_exists", f"The persona id {persona.id!r} is taken.")
    await runtime.space_template.create(transaction, persona.space_name)
    return Space(runtime, transaction, persona, runtime.clocks.story.now())


async def get(runtime: Runtime, persona_id: str) -> Persona:
    async with open_space(runtime, persona_id, "read") as space:
        return space.persona


@asynccontextmanager
async def changing(
    runtime: Runtime, persona_id: str, *, waits: bool = True
) -> AsyncIterator[Space]:
    """Hold the space exclusively, and tell everyone if the persona then looks different.

    Afterwards it `waits` a little for the change to reach her conversations' memories.
    """
    async with open_space(runtime, persona_id, "exclusive") as space:
        before = space.persona
        yield space
        announce_change(space, before)
    if waits:
        await passes.wait_for(runtime, persona_id, Pass.MEMORIES, seconds=_LONGEST_WAIT_SECONDS)


def announce_change(space: Space, before: Persona) -> None:
    if (view := PersonaView.of(space.persona)) != PersonaView.of(before):
        event_log.publish(space, PERSONA_EVENTS["persona.updated"], view)
    if space.persona.settings.get("pace") != before.settings.get("pace"):
        space.enqueue(Job.RETIME_TURNS)


async def list_after(
    runtime: Runtime, after_id: str | None, limit: int, among: list[str] | None
) -> list[Persona]:
    query = select(personas).where(personas.c.id > (after_id or "")).order_by(personas.c.id)
    if among is not None:
        query = query.where(personas.c.id.in_(among))
    return [Persona(*row) for row in await runtime.database.rows(query.limit(limit))]


async def retry(space: Space) -> None:
    persona = space.persona
    if persona.status != "failed":
        raise ConflictError(
            "persona_not_failed", f"Persona {persona.id!r} is {persona.status}, not failed."
        )
    await space.update_persona(status="creating", reason=None)
    await claims.start_afresh(space, Job.INITIALIZE_PERSONA)


async def erase(space: Space) -> None:
    transaction, persona = space.transaction, space.persona
    await drop_space(transaction, persona.space_name)
    await usage_days.forget_persona(space)
    await transaction.execute(personas.delete().where(personas.c.id == persona.id))
    await event_log.erase(transaction, Audience(persona.id))
    await queue.discard(transaction, persona_id=persona.id)
    await insights.forget_persona(transaction, persona.id)
    await friendships.withdraw_words(space)
    event_log.publish(space, PERSONA_DELETED, Gone(id=persona.id))


@unless_erased
async def forget_friend(runtime: Runtime, persona_id: str, friend: str) -> None:
    async with changing(runtime, persona_id, waits=False) as space:
        await knowing.forget(space, friend)


async def wait_for_friends(runtime: Runtime, erased: Persona) -> None:
    """Until they have forgotten her. With many conversations, that goes on afterwards."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
            while not await friendships.are_words_withdrawn(runtime, erased):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
