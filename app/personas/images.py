"""The profile image: stored in Postgres, and drawn by a model or uploaded."""

import asyncio
import secrets

from sqlalchemy import ColumnElement, select

from app.adapters.ports import ModelError
from app.db.transaction import Transaction
from app.events.log import publish
from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.personas.models import images
from app.personas.pictures import Picture, read_picture
from app.personas.prompts import portrait_prompt
from app.personas.schemas import PersonaView
from app.registry.models import Persona
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime


async def store(space: Space, picture: Picture | None) -> None:
    """Each picture gets a new URL, so that clients can cache one for ever."""
    persona_id, token = space.persona.id, picture and secrets.token_urlsafe(24)
    await space.transaction.execute(images.delete().where(images.c.persona_id == persona_id))
    if picture:
        row = {"persona_id": persona_id, "token": token, **vars(picture)}
        await space.transaction.execute(images.insert(), row)
    await space.update_persona(
        image_token=token, image_status="ready" if picture else None, image_reason=None
    )


async def find(transaction: Transaction, condition: ColumnElement[bool]) -> Picture | None:
    row = await transaction.first(select(images.c.media_type, images.c.content).where(condition))
    return None if row is None else Picture(*row)


async def request_drawing(space: Space) -> None:
    await space.update_persona(image_status="generating", image_reason=None)
    space.enqueue(Job.DRAW_IMAGE)


@unless_erased
async def draw(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "read") as space:
        persona = space.persona
    if (persona.status, persona.image_status) != ("ready", "generating"):
        return
    picture, reason = None, None
    try:
        picture = await _draw_with_retries(runtime, persona)
    except (ModelError, InvalidError) as error:
        reason = str(error)
    async with open_space(runtime, persona_id, "exclusive") as space:
        # An upload made in the meantime wins.
        if (space.persona.space_name, space.persona.image_status) != (
            persona.space_name,
            "generating",
        ):
            return
        if picture:
            await store(space, picture)
        else:
            await space.update_persona(image_status="failed", image_reason=reason)
        publish(space, f"image.{space.persona.image_status}", PersonaView.of(space.persona))


async def _draw_with_retries(runtime: Runtime, persona: Persona) -> Picture:
    if (model := runtime.models.images) is None:
        raise ModelError("No image model is set. Set OPENAI_API_KEY or OFFHOURS_IMAGE_BASE_URL.")
    attempts = 0
    while True:
        try:
            return await asyncio.to_thread(read_picture, await model.draw(portrait_prompt(persona)))
        except ModelError as error:
            attempts += 1
            if (delay := runtime.policy.retry_delay(error, attempts)) is None:
                raise
            await asyncio.sleep(delay.total_seconds())
