"""One run carries one correction through. Each call's result is stored, so a crash repeats one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from app.adapters.ports import ContentRefusedError, ModelError
from app.archives import own_facts
from app.jobs.attempts import OvertakenError
from app.jobs.catalog import Handler, Job
from app.memory import facts as fact_store
from app.memory.corrections import learned, making, pending, texts
from app.memory.corrections.pending import Correction, digest
from app.memory.corrections.sentences import replacing
from app.memory.corrections.texts import Texts
from app.memory.models import Fact, facts
from app.personas import editing
from app.personas.service import announce_change, changing
from app.registry import passes, usage
from app.registry.claims import JobClaim
from app.registry.passes import Pass, Step
from app.registry.spaces import Access, Space, unless_erased
from app.rewording import in_conversations
from app.rewording.choosing import choose
from app.rewording.prompts import MAX_TOKENS, Brief, Rewording, Sentence
from app.runtime import Runtime
from app.schedules.automatic import plan_again
from app.text.strings import in_batches, one_line, sentences, shorten

_TRY_AGAIN_AFTER = timedelta(hours=1)
_MOST_TOKENS_IN_A_BATCH = 1500
_TOKENS_OF_THE_TASK = 450


@dataclass(frozen=True)
class _RewordingClaim(JobClaim):
    correction: Fact | None = None

    async def give_up(self, error: ModelError) -> None:
        """Try again later. Only an erasure gives up, so that its words are not kept for ever."""
        assert self.correction
        lasted = self.runtime.clocks.story.now() - self.correction.occurred_at
        if error.is_passing and lasted < self.runtime.config.wait_out_faults_for:
            pause = self.runtime.retries.pause_in_outage(error, lasted)
        elif Correction.of(self.correction).origin == "erasure":
            return await super().give_up(error)
        else:
            pause = _TRY_AGAIN_AFTER
        await self.count_afresh()
        return await self.put_off(error, pause)


@unless_erased
async def reword(runtime: Runtime, persona_id: str) -> None:
    async with changing(runtime, persona_id, waits=False) as space:
        if not (waiting := await pending.read(space)):
            return
        if (ask := runtime.models.writers.reword) is None:
            await _do_without_a_model(space, waiting)
            return
        fact, correction, persona = waiting[0], Correction.of(waiting[0]), space.persona
        taken = await _RewordingClaim.take(space, Job.REWORD, partial(_give_up, fact))
        claim = replace(taken, correction=fact)
        hers = await texts.reached_by(space, correction, facts.c.id != fact.id)

    async def read(reached: Texts, as_of: Correction) -> None:
        room = runtime.models.prompt_tokens(Rewording, MAX_TOKENS) - _TOKENS_OF_THE_TASK
        tokens = max(min(room // 3, _MOST_TOKENS_IN_A_BATCH), 150)
        if not (batches := await asyncio.to_thread(choose, persona, as_of, reached, tokens)):
            return
        lines = (shorten(line, tokens // 2) for line in correction.old.splitlines())
        olds = [
            "\n".join(part)
            for part in await asyncio.to_thread(list, in_batches(lines, str, tokens))
        ]
        new = await asyncio.to_thread(shorten, correction.new, tokens)
        for batch in batches:
            now = list(batch)
            for old in olds:
                brief = Brief(persona.display_name, correction.origin, old, new, now)
                with suppress(ContentRefusedError):  # It would be refused again.
                    answer = await ask(runtime.models, brief)
                    now = _rewritten(now, answer.value)
            access: Access = "write" if batch[0].scope else "exclusive"
            async with claim.still_ours(is_last_step=False, access=access) as space:
                await _store(space, fact.id, batch, now)
                usage.record(space)
            await claim.count_afresh()

    async def work() -> None:
        await read(hers, correction)
        if not correction.is_shortening:
            await _read_conversations(claim, fact.id, read)
        async with claim.still_ours() as space:
            await _finish(space, [fact])

    async with usage.counting(runtime, "rewording", persona_id):
        await runtime.retries.attempt(claim, work, "rewording", persona_id=persona_id)


async def _read_conversations(
    claim: JobClaim, id_: str, read: Callable[[Texts, Correction], Awaitable[None]]
) -> None:
    """Code goes first, so that the model is not asked about what stands word for word."""
    await passes.wait_for(claim.runtime, claim.persona_id, Pass.MEMORIES)
    last: str | None = ""
    while last is not None:
        async with claim.still_ours(is_last_step=False, access="write") as space:
            if last:
                await pending.note_progress(space, await _still_pending(space, id_), last, ())
            correction = Correction.of(await _still_pending(space, id_))
            ids = await learned.conversations_after(space, correction.read_through)
            reached = await learned.reached_in(space, ids, correction.origin)
        await read(Texts({}, reached), correction)
        last = passes.last_of(ids, learned.BATCH)


@unless_erased
async def replay_corrections(runtime: Runtime, persona_id: str) -> None:
    async with changing(runtime, persona_id, waits=False) as space:
        await making.replay(space)


def _rewritten(batch: Sequence[Sentence], answer: Rewording) -> list[Sentence]:
    new = {one.number: one_line(one.text, _MOST_TOKENS_IN_A_BATCH) for one in answer.rewrites}
    return [replace(one, text=new.get(number, one.text)) for number, one in enumerate(batch)]


async def _still_pending(space: Space, id_: str) -> Fact:
    if not (fact := next((one for one in await pending.read(space) if one.id == id_), None)):
        raise OvertakenError
    return fact


async def _store(space: Space, id_: str, read: list[Sentence], written: list[Sentence]) -> None:
    """A sentence that the author has changed, or written again, since it was read is left alone."""
    fact = await _still_pending(space, id_)
    correction, scope = Correction.of(fact), read[0].scope
    replacements = {
        old.text: new.text
        for old, new in zip(read, written, strict=True)
        if new != old and digest(scope, old.text) not in correction.settled
    }
    done = {digest(scope, part) for one in (*read, *written) for part in sentences(one.text)}
    if scope is None:
        if replacements:
            await _change_her_texts(space, fact, replacements)
        await pending.settle(space, fact, done)
        return
    if replacements:
        await _change_conversation(space, scope, correction, replacements)
    await pending.note_progress(
        space, fact, correction.read_through, done | correction.settled_in_batch
    )


async def _change_her_texts(space: Space, fact: Fact, replacements: dict[str, str]) -> None:
    correction, before = Correction.of(fact), space.persona
    reached = await texts.reached_by(space, correction, facts.c.id != fact.id)
    if correction.origin == "erasure":
        await own_facts.erase_sentences(space, reached, replacements, [correction.new])
    else:
        await texts.apply(space, correction.origin, reached, replacing(replacements))
        await pending.note_paraphrases(space, correction, [*replacements])
    announce_change(space, before)


async def _change_conversation(
    space: Space, id_: str, correction: Correction, replacements: dict[str, str]
) -> None:
    if (origin := correction.origin) == "erasure":
        change = learned.Change(
            origin=origin,
            replacements=replacements,
            kept=[correction.new],
            in_summaries=replacements,
        )
        await in_conversations.make(space, [id_], change)
    else:
        reached = await learned.reached_in(space, [id_], origin, to_edit=True)
        await texts.apply(space, origin, Texts({}, reached), replacing(replacements))


async def _give_up(erasure: Fact, space: Space, _reason: str) -> None:
    before = space.persona
    await _do_without_a_model(space, [erasure])
    announce_change(space, before)


async def _do_without_a_model(space: Space, waiting: list[Fact]) -> None:
    """What was made from the old words is made again, and the prompt says that the new ones win."""
    persona, corrections = space.persona, [*map(Correction.of, waiting)]
    is_grown = "biography" in persona.invented
    if is_grown and (of_seed := [one for one in corrections if one.is_of_seed]):
        await editing.grow_again(space)
        if any(one.origin == "erasure" for one in of_seed):
            await own_facts.erase_inventions(space, persona.biography or "")
    if any(one.origin != "name" and not one.is_shortening for one in corrections):
        await plan_again(space)
    has_two_sources = persona.seed and not is_grown
    notes = [
        replace(fact, metadata=fact.metadata | {"old": ""})
        for fact, one in zip(waiting, corrections, strict=True)
        if one.new and (one.origin == "fact" or has_two_sources)
    ]
    await fact_store.reword(space, notes)
    await _finish(space, [fact for fact in waiting if fact.id not in {one.id for one in notes}])


async def _finish(space: Space, done: list[Fact]) -> None:
    await fact_store.erase(space, facts.c.id.in_([fact.id for fact in done]))
    if await pending.read(space):
        space.enqueue(Job.REWORD)


HANDLERS: dict[Job, Handler] = {Job.REWORD: reword, Job.REPLAY_CORRECTIONS: replay_corrections}
PASSES: dict[Pass, Step] = {
    Pass.RUNNING_TURNS: in_conversations.replan_running_turns,
    Pass.MEMORIES: in_conversations.change_memories,
    Pass.TRACES: in_conversations.strike_from_traces,
}
