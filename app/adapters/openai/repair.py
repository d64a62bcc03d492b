"""Showing a model what was wrong with its answer, without outgrowing its window."""

from collections.abc import Sequence

from app.adapters.ports import ChatMessage
from app.text.strings import estimate_tokens, shorten

# A chat template wraps each message in a role and markers.
MESSAGE_OVERHEAD_TOKENS = 5
# Enough for the complaint alone. The bad answer is quoted only as far as there is room.
REPAIR_TOKENS = 110

_PROBLEM_TOKENS = 70
_SHORTEST_USEFUL_QUOTE_TOKENS = 30


def repair_prompt(
    prompt: Sequence[ChatMessage], output: str, problem: str, *, window: int
) -> list[ChatMessage]:
    complaint = (
        f"Your answer could not be used: {shorten(problem, _PROBLEM_TOKENS)}. "
        "Answer again, with only the corrected JSON object."
    )
    request = ChatMessage(role="user", content=complaint)
    room = window - prompt_tokens([*prompt, request]) - MESSAGE_OVERHEAD_TOKENS
    if output and room >= _SHORTEST_USEFUL_QUOTE_TOKENS:
        return [*prompt, ChatMessage(role="assistant", content=shorten(output, room)), request]
    if prompt[-1]["role"] != "user":
        return [*prompt, request]
    # Some chat templates refuse two user messages in a row.
    joined = f"{prompt[-1]['content']}\n\n{complaint}"
    return [*prompt[:-1], {**prompt[-1], "content": joined}]


def prompt_tokens(messages: Sequence[ChatMessage]) -> int:
    return sum(estimate_tokens(each["content"]) + MESSAGE_OVERHEAD_TOKENS for each in messages)
