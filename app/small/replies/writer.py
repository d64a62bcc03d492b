"""A small model's reply: it writes plain lines, and code does what a plan would have done."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from app.adapters.ports import BadOutputError, ModelError
from app.adapters.screening.question_phrases import find_question
from app.conversations.plan import Plan
from app.conversations.planning import memories
from app.conversations.planning.app_tools import check_calls
from app.conversations.planning.cleaning import in_form
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.kit.tasks import COST_OF_PHRASES, off_loop
from app.registry.settings import Filter
from app.registry.voice import voice_of
from app.runtime import Runtime
from app.small import cleaning
from app.small.replies import goodbyes, habits, plain_lines, promises
from app.small.replies.actions import Actions
from app.small.replies.honesty import truthful
from app.small.replies.prompt import NAMELESS_USER, SmallPrompt, in_her_style
from app.small.replies.recalling import choose_contextual
from app.small.replies.repeats import Said, once_each
from app.small.replies.tools import ask_after_reply
from app.text.strings import plain_letters

_MOST_TRIES = 3
_REMEMBERED_BUBBLES = 80
_COMPARED_CHARACTERS = 3000
_TELLS_A_MINORS_AGE = re.compile(
    r"(?m)(?:^|[.,!] )(?:(?:btw|but|well|lol|and) )?(?:i'?m|i am) (?:only )?(?:[7-9]|1[0-7])"
    r"(?: (?:years? old|yo|y/o|btw)\b|,? (?:and )?in (?:\w+ grade|year \d|\w+ school))"
)


async def write_reply(runtime: Runtime, situation: Situation, recorder: Recorder) -> Plan:
    situation, plan = replace(situation, stranger=NAMELESS_USER), Plan([])
    if goodbyes.has_parted(situation) and not situation.turn.progress.hint:
        return Plan([], reaction="👍")
    if _TELLS_A_MINORS_AGE.search(plain_letters(situation.said[:2000])):
        plan.flags.add("user_is_minor")
        situation = replace(
            situation, settings=situation.settings.model_copy(update={"minor": True})
        )
    size = len(situation.said) * COST_OF_PHRASES
    is_asked_if_human = bool(await off_loop(partial(find_question, situation.said), size))
    needs_care = situation.is_crisis or is_asked_if_human

    decision = promises.Decision()
    if situation.new_messages and not situation.is_crisis:
        decision = await promises.decide(runtime, situation)
    actions = Actions(runtime, situation, plan)
    await actions.before_reply()
    lines: list[str] = []
    is_answered = actions.is_whole_answer or (decision.line and not promises.says_more(situation))
    if needs_care or situation.turn.context or not is_answered:
        parts = await _gather_parts(runtime, situation, recorder)
        actions.add_to(parts, recorder)
        with recorder.stage("plan"):
            lines = await _try_until_fresh(runtime, parts, recorder, needs_care=needs_care)
        own = {*situation.turn.progress.subject_ids, *situation.turn.progress.raised_ids}
        plan.raised_ids = [thread.id for thread in situation.threads_to_raise if thread.id in own]
        plan.dialogue_start = parts.dialogue_start
    lines = actions.with_refusal(lines)
    if decision.line:
        lines = [line for line in lines if not promises.speaks_of_it(line)]
        lines.append(in_her_style(situation, decision.line))
    elif situation.new_messages:
        kept, own_calls = await asyncio.to_thread(promises.book_her_own, situation, lines)
        plan.tool_calls += own_calls
        lines = kept or [in_her_style(situation, promises.CANNOT)]
    plan.tool_calls += decision.calls
    if not situation.is_crisis:
        plan.tool_calls += await ask_after_reply(runtime, situation, lines)
        await check_calls(situation, plan)
    if is_asked_if_human:
        lines = await off_loop(
            partial(truthful, situation.said, lines, is_crisis=situation.is_crisis), size
        )
    plan.messages = in_form(lines, situation.settings.form)
    await actions.after_reply()
    return plan


async def _gather_parts(runtime: Runtime, situation: Situation, recorder: Recorder) -> SmallPrompt:
    budget = runtime.models.prompt_tokens(None, plain_lines.ANSWER_TOKENS[situation.settings.form])
    parts = await off_loop(partial(SmallPrompt, situation, budget, runtime.random), situation.size)
    parts.mandatory, parts.contextual = await asyncio.gather(
        memories.choose_mandatory(runtime, parts, recorder),
        choose_contextual(runtime, parts, recorder),
    )
    recorder.showed(parts)
    return parts


async def _try_until_fresh(
    runtime: Runtime, parts: SmallPrompt, recorder: Recorder, *, needs_care: bool
) -> list[str]:
    """Another try costs little, as it has just read the prompt. Words of care may be repeated."""
    situation, turn = parts.situation, parts.situation.turn
    earlier = [m.text[:_COMPARED_CHARACTERS] for m in situation.history if m.role == "persona"]
    rejected = [text[:_COMPARED_CHARACTERS] for text in turn.progress.rejected]
    # In a room it would copy whoever answered before her.
    others = [m.text[:_COMPARED_CHARACTERS] for m in situation.history[-10:] if m.speaker]
    said = Said([*earlier[-_REMEMBERED_BUBBLES:], *rejected, *others], strict=True)
    may_repeat = needs_care or turn.progress.is_asked_for
    best, stale, nudge = list[str](), list[str](), ""
    for _ in range(_MOST_TRIES):
        try:
            text = await plain_lines.write(runtime, parts, nudge, recorder)
        except ModelError:
            if stale:
                break
            raise
        recorder.tries += 1
        lines = _clean(text, parts, earlier, curb=not needs_care)
        fresh = lines if may_repeat else [*filter(None, map(said.strike, lines))]
        best, stale = fresh or best, lines or stale
        # Its answer is in its first line, and what follows can be spared.
        if fresh and fresh[0] == lines[0]:
            break
        nudge = f"{situation.persona.display_name} answers in new words."
    if not stale:
        raise BadOutputError("The model wrote nothing that could be sent, in three tries.")
    # An answer or a promised text is owed, even one heard before. An opener is not.
    return best or ([] if situation.is_opener or turn.progress.sent else stale)


def _clean(text: str, parts: SmallPrompt, earlier: Sequence[str], *, curb: bool) -> list[str]:
    situation, wanted = parts.situation, _filters(parts.situation)
    others = {one.speaker for one in (*situation.history, *situation.new_messages) if one.speaker}
    name = situation.persona.display_name
    speakers = cleaning.Speakers(name, situation.settings.user_name, tuple(sorted(others)))
    lines = cleaning.clean([text], speakers, wanted)
    if curb and situation.settings.form == "chat" and "stage_directions" in wanted:
        said, user = situation.said, situation.speaker
        lines = habits.without_misnaming(lines, said, parts.identity, user)
        lines = habits.curb(lines, said, earlier, situation.last_reply, user)
    return once_each(lines)


def _filters(situation: Situation) -> Sequence[Filter]:
    """Without a setting, all of them, unless her author shows stage directions or asks for them."""
    persona, settings, voice = situation.persona, situation.settings, voice_of(situation.persona)
    if settings.filters is not None:
        return settings.filters
    own = persona.settings.get("instructions")
    orders = [*filter(None, [voice.style, persona.rules, settings.instructions, own])]
    acts = cleaning.calls_for_actions([*voice.samples, persona.greeting or ""], orders)
    return () if acts else cleaning.ALL_FILTERS
