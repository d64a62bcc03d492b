"""Stage D: the model says what to send, and says it again if that was of no use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from app.adapters.ports import BadOutputError, ModelError
from app.conversations.care.honesty import truthful
from app.conversations.models import Occasion
from app.conversations.plan import AppCall, FollowUp, Plan
from app.conversations.planning import bubbles, gestures, habits, layouts, plain_lines, prompts
from app.conversations.planning.app_tools import ask_for_call, check_calls, plan_shape
from app.conversations.planning.budget import Draft, Memory
from app.conversations.planning.layouts import Contents
from app.conversations.planning.promises.settling import settle
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.repeats import Said, once_each
from app.conversations.planning.situation import Situation
from app.kit.macros import name_user
from app.kit.tasks import COST_OF_PHRASES, off_loop
from app.registry.voice import voice_of
from app.runtime import Runtime

ANSWER_TOKENS = {"chat": 700, "letter": 1800}

_NOD = "👍"
_REMEMBERED_BUBBLES = 80
_COMPARED_CHARACTERS = 3000


@dataclass(frozen=True)
class _Try:
    plan: Plan
    """With its words cleaned."""
    fresh: list[str]
    """Those words, less what the persona has said before."""
    is_silent_by_choice: bool

    @property
    def repeated(self) -> list[str]:
        return [text for text in self.plan.messages if text not in self.fresh]


async def draft_for(runtime: Runtime, situation: Situation) -> Draft:
    small = runtime.models.chat_is_small
    max_tokens = (plain_lines.ANSWER_TOKENS if small else ANSWER_TOKENS)[situation.settings.form]
    room = runtime.models.chat.prompt_budget(
        None if small else plan_shape(situation.persona), max_tokens
    )
    budget = min(runtime.models.profile.prompt_tokens, room)
    draft = partial(Draft, situation, budget, runtime.random, small=small)
    return await off_loop(draft, situation.size)


def greeting_plan(occasion: Occasion) -> Plan | None:
    """If the user has written first after all, they get an answer and not the greeting."""
    turn, greeting = occasion.turn, occasion.persona.greeting
    if not (greeting and turn.progress.is_greeting) or turn.message_ids:
        return None
    return Plan(
        mode="reply", messages=[name_user(greeting, occasion.settings.user_name or "friend")]
    )


async def make_plan(
    runtime: Runtime,
    draft: Draft,
    mandatory: Sequence[Memory],
    contextual: Sequence[Memory],
    recorder: Recorder,
) -> Plan:
    situation = draft.situation
    recorder.showed(draft, contextual)
    # A small model cannot choose to say nothing, and would trade goodbyes for ever.
    if draft.small and gestures.has_parted(situation) and not situation.turn.progress.hint:
        return Plan(mode="reply", messages=[], reaction=_NOD)
    with recorder.stage("plan"):
        tries = await _try_until_good(runtime, Contents(draft, mandatory, contextual), recorder)
    best = max(reversed(tries), key=lambda one: (bool(one.fresh), bool(one.plan.messages)))
    is_flagged = any(one.plan.crisis for one in tries)
    if not (best.plan.messages or best.is_silent_by_choice or is_flagged):
        raise BadOutputError("The model wrote nothing that could be sent, in a second try too.")

    texts = best.fresh or (best.plan.messages if _must_speak(situation) else [])
    plan = best.plan.model_copy(
        update={"crisis": is_flagged and bool(situation.new_messages) and not situation.is_crisis}
    )
    if is_crisis := plan.crisis or situation.is_crisis:
        # Nobody in danger is walked out on, or kept waiting for another call.
        plan.mode = "reply"
        plan.tool_calls = [call for call in plan.tool_calls if isinstance(call, FollowUp | AppCall)]
    else:
        await settle(runtime, situation, plan, recorder)
        if draft.small and (calls := await ask_for_call(runtime, situation, texts, recorder)):
            plan.tool_calls += calls
            await check_calls(situation.persona, plan)
    if situation.is_asked_if_human:
        with_truth = partial(truthful, situation.said, texts, is_crisis=is_crisis)
        texts = await off_loop(with_truth, len(situation.said) * COST_OF_PHRASES)
    plan.messages = bubbles.in_form(texts, situation.settings.form)
    plan.quote = gestures.find_quoted(situation, plan.quote)
    if is_crisis or not situation.new_messages:
        plan.reaction = None
    if not plan.messages and not plan.tool_calls and gestures.only_closes(situation):
        plan.mode = "reply"
    return plan


async def _try_until_good(runtime: Runtime, contents: Contents, recorder: Recorder) -> list[_Try]:
    draft, situation = contents.draft, contents.draft.situation
    earlier = [
        one.text[:_COMPARED_CHARACTERS] for one in situation.history if one.role == "persona"
    ]
    rejected = [text[:_COMPARED_CHARACTERS] for text in situation.turn.progress.rejected]
    said = Said([*earlier[-_REMEMBERED_BUBBLES:], *rejected], strict=draft.small)
    tries: list[_Try] = []
    # Another try costs a small model little, since it has just read the prompt.
    for _ in range(3 if draft.small else 2):
        try:
            plan = await (plain_lines.write if draft.small else _generate)(
                runtime, contents, recorder
            )
        except ModelError:
            if any(one.plan.messages or one.plan.crisis for one in tries):
                break
            raise
        recorder.tries += 1
        is_owed = plan.crisis or situation.is_crisis or situation.turn.progress.is_asked_for
        is_silent = not is_owed and (plan.mode == "refuse" or _lets_it_rest(situation, plan))
        needs_care = plan.crisis or situation.is_crisis or situation.is_asked_if_human
        plan.messages = _clean(plan.messages, draft, earlier, curb=not needs_care)
        # Care and the truth bear repeating.
        fresh = plan.messages if needs_care else [*filter(None, map(said.strike, plan.messages))]
        tries.append(latest := _Try(plan, fresh, is_silent))
        # A small model's answer is in its first line, and what follows can be spared.
        is_good = fresh[:1] == plan.messages[:1] if draft.small else not latest.repeated
        if is_good and (fresh or is_silent):
            break
        nudge = prompts.second_try(situation, latest.repeated, small=draft.small)
        contents = replace(contents, nudge=nudge)
    return tries


def _lets_it_rest(situation: Situation, plan: Plan) -> bool:
    """With no reaction either, saying nothing is more likely a slip than a choice."""
    is_enough = gestures.may_go_unanswered if plan.reaction else gestures.only_closes
    calls_the_app = any(isinstance(call, AppCall) for call in plan.tool_calls)
    return not plan.messages and (calls_the_app or is_enough(situation))


async def _generate(runtime: Runtime, contents: Contents, recorder: Recorder) -> Plan:
    recorder.prompt = layouts.as_chat(contents)
    max_tokens = ANSWER_TOKENS[contents.draft.situation.settings.form]
    persona = contents.draft.situation.persona
    answer = await runtime.models.chat.generate(
        recorder.prompt, plan_shape(persona), max_tokens=max_tokens
    )
    recorder.usage += answer.usage
    await check_calls(persona, answer.value)
    return answer.value


def _clean(
    written: Sequence[str], draft: Draft, earlier: Sequence[str], *, curb: bool
) -> list[str]:
    situation = draft.situation
    persona, voice = situation.persona, voice_of(situation.persona)
    orders = (
        voice.style,
        persona.rules,
        situation.settings.instructions,
        persona.settings.get("instructions"),
    )
    acts = bubbles.calls_for_actions(
        [*voice.samples, persona.greeting or ""], [*filter(None, orders)]
    )
    cleaned = bubbles.clean(
        written, bubbles.Speakers(persona.display_name, situation.settings.user_name, acts)
    )
    if curb and situation.settings.form == "chat" and not acts:
        user = prompts.user_of(situation, small=True)
        if draft.small:
            cleaned = habits.without_misnaming(cleaned, situation.said, draft.identity, user)
            cleaned = habits.curb(cleaned, situation.said, earlier, situation.last_reply, user)
        elif situation.settings.user_name:
            cleaned = habits.without_worn_name(cleaned, earlier, situation.settings.user_name)
    return once_each(cleaned)


def _must_speak(situation: Situation) -> bool:
    """An answer or a promised text is owed, even one heard before. An opener is not."""
    turn = situation.turn
    if turn.message_ids or turn.kind == "follow_up":
        return not turn.progress.sent
    return bool(turn.context) and not situation.last_reply
