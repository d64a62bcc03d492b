"""A frontend's side request, such as for a chat's title. No persona sees it, and it is not kept."""

from collections.abc import Sequence

from app.adapters.ports import Answer, ChatMessage, ModelError
from app.chat_completions.addressing import Address
from app.chat_completions.schemas import ChatLine
from app.conversations.store import queries
from app.conversations.store.holding import ConversationRef
from app.conversations.turns.admission import OVER_BUDGET
from app.conversations.turns.intake import count_toward_limit
from app.kit.errors import TooManyError, WorkFailedError
from app.kit.text import shorten
from app.registry import usage
from app.registry.spaces import open_space
from app.runtime import Runtime

_MAX_TOKENS = 400
_MOST_LINES = 10


async def answer_task(
    runtime: Runtime, address: Address, lines: Sequence[ChatLine], *, is_from_token: bool
) -> Answer[str]:
    """It counts toward the conversation's budget, or a token would be a free pass to the model."""
    persona_id, scope = address
    _, settings = await queries.read_settings(runtime, persona_id, scope)
    async with open_space(runtime, persona_id, "read") as space:
        if scope and (until := await usage.over_budget_until(space, scope, settings)):
            seconds = int((until - space.now).total_seconds()) + 1
            raise TooManyError("over_budget", OVER_BUDGET, retry_after=seconds)
    if scope and is_from_token:
        async with ConversationRef(runtime, persona_id, scope).lock() as conversation:
            count_toward_limit(conversation)

    model, lines = runtime.serving(persona_id, scope or "").models.chat, lines[-_MOST_LINES:]
    room = runtime.models.prompt_tokens(None, _MAX_TOKENS) // len(lines)
    prompt = [_as_message(line, room) for line in lines]
    try:
        answer = await model.write(prompt, max_tokens=_MAX_TOKENS, background=True)
    except ModelError as error:
        raise WorkFailedError("task_failed", str(error)) from None
    async with open_space(runtime, persona_id, "write") as space:
        usage.record(space, answer.usage, scope or "")
    return answer


def _as_message(line: ChatLine, tokens: int) -> ChatMessage:
    content = shorten(line.text, tokens)
    if line.role in ("system", "developer"):
        return {"role": "system", "content": content}
    return {"role": "assistant" if line.role == "assistant" else "user", "content": content}
