"""From a seed to a biography to facts. Each step is stored, so a crash repeats one call at most."""

from dataclasses import replace
from typing import Any

from app.events.log import publish
from app.jobs.catalog import Job
from app.memory import facts
from app.memory.identity import read_identity
from app.memory.models import GENERATED
from app.memory.scope import PUBLIC
from app.personas.given_facts import given_fact
from app.personas.schemas import PERSONA_EVENTS, PersonaView
from app.registry import usage
from app.registry.claims import JobClaim
from app.registry.models import Part, Persona
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.text.strings import one_line, wording

_INVENTED_CONFIDENCE = 0.6


@unless_erased
async def initialize(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if not space.persona.is_growing:
            return
        claim = await JobClaim.take(space, Job.INITIALIZE_PERSONA, fail=_end)
        persona = (await read_identity(space, PUBLIC)).persona

    async def grow() -> None:
        written = persona if persona.biography else await _write_biography(runtime, claim, persona)
        await _write_facts(runtime, claim, written)

    async with usage.counting(runtime, "persona", persona_id):
        await runtime.retries.attempt(claim, grow, "persona", persona_id=persona_id)


def announce(space: Space) -> None:
    publish(space, PERSONA_EVENTS[f"persona.{space.persona.status}"], PersonaView.of(space.persona))
    if space.persona.image_status == "generating":
        space.enqueue(Job.DRAW_IMAGE)


async def _write_biography(runtime: Runtime, claim: JobClaim, persona: Persona) -> Persona:
    answer = await runtime.models.writers.biography(runtime.models, persona)
    written: dict[Part, Any] = {
        "biography": answer.value.to_text(),
        "voice": answer.value.to_voice(),
    }
    async with claim.still_ours(is_last_step=False) as space:
        usage.record(space)
        missing = [part for part in written if written[part] and not getattr(space.persona, part)]
        await space.update_persona(
            **{str(part): written[part] for part in missing},
            invented=sorted({*space.persona.invented, *missing}),
        )
        return (await read_identity(space, PUBLIC)).persona


async def _write_facts(runtime: Runtime, claim: JobClaim, persona: Persona) -> None:
    answer = await runtime.models.writers.facts(runtime.models, persona)
    async with claim.still_ours() as space:
        identity = await read_identity(space, PUBLIC)
        given = {"", *(wording(fact.statement) for fact in (*identity.core, *identity.facts))}
        drafts = {wording(draft.statement): draft for draft in answer.value.facts}
        invented, topics = [], {}
        for draft in (draft for key, draft in drafts.items() if key not in given):
            fact = given_fact(one_line(draft.statement, 400), GENERATED, space.now)
            invented.append(replace(fact, confidence=_INVENTED_CONFIDENCE))
            topics[fact.id] = [topic.to_topic() for topic in draft.topics]
        usage.record(space)
        await facts.append(space, invented, topics)
        await _end(space, None)


async def _end(space: Space, failure: str | None) -> None:
    if space.persona.is_regrowing:
        # It is in use, and its seed is enough to talk from.
        await space.update_persona(is_regrowing=False)
    else:
        await space.update_persona(status="failed" if failure else "ready", reason=failure)
        announce(space)
