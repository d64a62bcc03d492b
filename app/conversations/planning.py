"""Stage D: one structured call decides what to say."""

from collections.abc import Sequence

from app.conversations.draft import Draft, Memory
from app.conversations.honesty import truthful
from app.conversations.plan import Plan, ShortPlan
from app.conversations.situation import Situation
from app.conversations.tracing import Recorder
from app.runtime import Runtime


def draft_for(runtime: Runtime, situation: Situation) -> Draft:
    models = runtime.models
    budget = min(runtime.policy.prompt_tokens, models.chat.prompt_budget(*_answer_shape(runtime)))
    return Draft(situation, budget, small=models.chat_is_small)


async def make_plan(
    runtime: Runtime,
    draft: Draft,
    mandatory: Sequence[Memory],
    contextual: Sequence[Memory],
    recorder: Recorder,
) -> Plan:
    shape, max_tokens = _answer_shape(runtime)
    recorder.prompt = draft.finish(mandatory, contextual)
    with recorder.stage("plan"):
        answer = await runtime.models.chat.generate(recorder.prompt, shape, max_tokens=max_tokens)
    recorder.usage += answer.usage
    said = "\n".join(message.statement for message in draft.situation.new_messages)
    return answer.value.model_copy(update={"messages": truthful(said, answer.value.messages)})


def _answer_shape(runtime: Runtime) -> tuple[type[Plan], int]:
    return (ShortPlan, 300) if runtime.models.chat_is_small else (Plan, 700)
