"""The sample persona, made by the same pipeline as any other."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from app.availability import overrides
from app.availability.presence import note_change
from app.availability.schemas import OverrideCreate
from app.kit.errors import ConflictError
from app.personas import service
from app.personas.schemas import PersonaCreate
from app.registry.models import Persona
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.schedules.automatic import record_use

_AWAKE_AT_FIRST = timedelta(hours=3)

SAMPLE = PersonaCreate(
    id="mira",
    display_name="Mira",
    seed=(
        "Mira is 29 and restores old books in Lisbon. She has a grey cat named Biscuit."
        " Her younger sister Yuna studies medicine in Porto. Mira loves night swims and hates"
        " coriander."
    ),
    timezone="Europe/Lisbon",
    country="PT",
)


async def ensure_sample_persona(runtime: Runtime) -> Persona:
    """Create it, or try again if an earlier run failed, and wait for the outcome."""
    assert SAMPLE.id
    with suppress(ConflictError):
        async with runtime.database.transaction() as transaction:
            space = await service.create(runtime, transaction, SAMPLE)
            # Whatever the hour in Lisbon, a newcomer should find her awake.
            awake = OverrideCreate(mode="online", end_at=space.now + _AWAKE_AT_FIRST)
            await overrides.add_manual(space, awake)
            await note_change(space)
    with suppress(ConflictError):
        async with open_space(runtime, SAMPLE.id, "exclusive") as space:
            await service.retry(space)
    while (persona := await service.get(runtime, SAMPLE.id)).status == "creating":  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    if persona.status == "ready" and persona.used_on is None:
        await record_use(runtime, persona.id)
    return persona
