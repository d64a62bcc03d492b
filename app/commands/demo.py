"""The sample persona. It is written by hand, so the first chat waits for no model."""

import tomllib
from contextlib import suppress
from datetime import timedelta
from importlib.resources import files

from app.availability import overrides
from app.availability.presence import note_change
from app.availability.schemas import OverrideCreate
from app.definitions import service as definitions
from app.definitions.schemas import Definition
from app.kit.errors import ConflictError
from app.registry.models import Persona
from app.registry.spaces import open_space
from app.runtime import Runtime

_AWAKE_AT_FIRST = timedelta(hours=3)

SAMPLE = Definition.model_validate(
    tomllib.loads((files("app") / "sample_persona.toml").read_text(encoding="utf-8"))
)


async def ensure_sample_persona(runtime: Runtime) -> Persona:
    """Create it, unless its id is taken. Raises if the persona with that id is not ready."""
    assert SAMPLE.id
    with suppress(ConflictError):
        async with runtime.database.transaction() as transaction:
            space = await definitions.create(runtime, transaction, SAMPLE)
            # Whatever the hour in Lisbon, a newcomer should find her awake.
            awake = OverrideCreate(mode="online", end_at=space.now + _AWAKE_AT_FIRST)
            await overrides.add_manual(space, awake)
            await note_change(space)
    async with open_space(runtime, SAMPLE.id, "read") as space:
        space.require_ready()
        return space.persona
