"""From a seed to a biography to facts. Each step is stored, so a crash repeats one call at most."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any

import structlog

from app.adapters.ports import ModelError
from app.events.log import publish
from app.jobs.catalog import Job
from app.kit.text import whole_sentences
from app.memory import facts
from app.memory.models import GENERATED, Fact, Kind, Topic
from app.memory.terms import gist
from app.memory.truth.reading import read_truth
from app.personas import prompts
from app.personas.schemas import PersonaView
from app.registry import usage
from app.registry.models import Part, Persona
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime

log = structlog.get_logger()

_INVENTED_CONFIDENCE = 0.6


class _OvertakenError(Exception):
    """Another worker has taken this persona over, or its author has changed it."""


@unless_erased
async def initialize(runtime: Runtime, persona_id: str) -> None:
    if (persona := await _claim(runtime, persona_id)) is None:
        return
    with suppress(_OvertakenError):
        try:
            if persona.biography is None:
                persona = await _write_biography(runtime, persona)
            await _write_facts(runtime, persona)
        except ModelError as error:
            await _retry_or_fail(runtime, persona, error)


def announce(space: Space) -> None:
    publish(space, f"persona.{space.persona.status}", PersonaView.of(space.persona))
    if space.persona.image_status == "generating":
        space.enqueue(Job.DRAW_IMAGE)


async def _claim(runtime: Runtime, persona_id: str) -> Persona | None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if not space.persona.is_growing:
            return None
        # Counted before the work, so that a crash is an attempt too.
        if space.persona.attempts > runtime.policy.model_attempts:
            await _end(space, "the server stopped during every attempt")
            return None
        await space.update_persona(attempts=space.persona.attempts + 1)
        return (await read_truth(space, None)).persona


@asynccontextmanager
async def _still_ours(runtime: Runtime, claimed: Persona) -> AsyncIterator[Space]:
    async with open_space(runtime, claimed.id, "exclusive") as space:
        found = space.persona
        ours = (claimed.space_name, claimed.attempts, True)
        if (found.space_name, found.attempts, found.is_growing) != ours:
            raise _OvertakenError
        yield space


async def _write_biography(runtime: Runtime, persona: Persona) -> Persona:
    model, small = runtime.models.chat, runtime.models.chat_is_small
    shape, max_tokens = (prompts.ShortBiography, 300) if small else (prompts.Biography, 1400)
    prompt = prompts.biography_prompt(persona, model.prompt_budget(shape, max_tokens), small=small)
    answer = await model.generate(prompt, shape, max_tokens=max_tokens, background=True)
    written: dict[Part, Any] = {
        "biography": "\n\n".join(whole_sentences(p) or p for p in answer.value.paragraphs()),
        "voice": answer.value.to_voice(),
    }
    async with _still_ours(runtime, persona) as space:
        usage.record(space, answer.usage)
        if (await read_truth(space, None)).persona.seed != persona.seed:
            raise _OvertakenError  # Whoever changed it has started the work again.
        missing = [part for part in written if written[part] and not getattr(space.persona, part)]
        await space.update_persona(
            **{str(part): written[part] for part in missing},
            invented=sorted({*space.persona.invented, *missing}),
        )
        return (await read_truth(space, None)).persona


async def _write_facts(runtime: Runtime, persona: Persona) -> None:
    model, small = runtime.models.chat, runtime.models.chat_is_small
    shape, max_tokens = (prompts.ShortFacts, 500) if small else (prompts.Facts, 1800)
    prompt = prompts.facts_prompt(persona, model.prompt_budget(shape, max_tokens), small=small)
    answer = await model.generate(prompt, shape, max_tokens=max_tokens, background=True)
    drafts = {draft.statement.strip(): draft.topics for draft in answer.value.facts}
    async with _still_ours(runtime, persona) as space:
        truth = await read_truth(space, None)
        if (truth.persona.seed, truth.persona.biography) != (persona.seed, persona.biography):
            raise _OvertakenError
        given = {gist(fact.statement) for fact in (*truth.core, *truth.facts)}
        invented = [
            _invented(text, space.now) for text in drafts if text and gist(text) not in given
        ]
        topics = {
            fact.id: [
                Topic(topic.name, topic.category, tuple(topic.aliases), topic.parent)
                for topic in drafts[fact.statement]
            ]
            for fact in invented
        }
        usage.record(space, answer.usage)
        await facts.append(space, invented, topics)
        await _end(space, None)


def _invented(statement: str, now: datetime) -> Fact:
    return Fact(
        kind=Kind.BIOGRAPHY,
        statement=statement,
        source=GENERATED,
        confidence=_INVENTED_CONFIDENCE,
        occurred_at=now,
    )


async def _retry_or_fail(runtime: Runtime, persona: Persona, error: ModelError) -> None:
    log.warning("persona.model_failed", persona_id=persona.id, cause=str(error))
    async with _still_ours(runtime, persona) as space:
        if (delay := runtime.policy.retry_delay(error, persona.attempts)) is None:
            await _end(space, str(error))
        else:
            space.enqueue(Job.INITIALIZE_PERSONA, space.now + delay)


async def _end(space: Space, failure: str | None) -> None:
    if space.persona.is_regrowing:
        # It is in use, and its seed is enough to talk from.
        await space.update_persona(is_regrowing=False)
    else:
        await space.update_persona(status="failed" if failure else "ready", reason=failure)
        announce(space)
