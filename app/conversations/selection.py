"""Picking among candidate memories: by a model when they do not all fit, else in rank order."""

from collections.abc import Sequence
from typing import Annotated

import structlog
from pydantic import BaseModel, Field

from app.adapters.ports import ChatMessage, ModelError, StructuredModel
from app.conversations.draft import Allowance, Draft, Memory, Stage
from app.conversations.tracing import Recorder
from app.kit.text import shorten
from app.runtime import Runtime

log = structlog.get_logger()

_MAX_TOKENS = 200
_TASKS: dict[Stage, str] = {
    "mandatory": "what {name} must keep in mind in any reply right now",
    "contextual": "the memories that help {name} answer the latest messages",
}


class Selection(BaseModel):
    indexes: Annotated[list[int], Field(max_length=40)]


async def select(
    runtime: Runtime, draft: Draft, stage: Stage, candidates: list[Memory], recorder: Recorder
) -> list[Memory]:
    allowance, selector = draft.allowances[stage], runtime.models.selector
    chosen, method = allowance.take(candidates), "rank"
    if len(chosen) == len(candidates):
        method = "all"
    elif selector and allowance.tokens > 0:
        try:
            chosen = allowance.take(await _ask(selector, draft, stage, candidates, recorder))
            method = "model"
        except ModelError as error:
            log.warning("selection.failed", stage=stage, cause=str(error))
    recorder.chose(stage, method, len(candidates), chosen)
    return chosen


async def _ask(
    model: StructuredModel,
    draft: Draft,
    stage: Stage,
    candidates: Sequence[Memory],
    recorder: Recorder,
) -> list[Memory]:
    budget = model.prompt_budget(Selection, _MAX_TOKENS) - 150
    offered = Allowance(budget * 3 // 4, len(candidates), overhead=5).take(candidates)
    task = _TASKS[stage].format(name=draft.situation.persona.display_name)
    rules = (
        f"Pick {task}. Answer with the indexes of at most {draft.allowances[stage].count}"
        " candidates, the most important first."
    )
    listing = "\n".join(f"{index}. {memory.text}" for index, memory in enumerate(offered))
    latest = shorten(draft.situation.subject, min(budget // 4, 600))
    prompt: list[ChatMessage] = [
        {"role": "system", "content": rules},
        {"role": "user", "content": f"Candidates:\n{listing}\n\nLatest messages:\n{latest}"},
    ]
    answer = await model.generate(prompt, Selection, max_tokens=_MAX_TOKENS)
    recorder.usage += answer.usage
    picked = dict.fromkeys(answer.value.indexes)
    return [offered[index] for index in picked if 0 <= index < len(offered)]
