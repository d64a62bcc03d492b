"""How much an endpoint's model can hold: as configured, and then as the endpoint shows it to be."""

import re
from collections.abc import Sequence

from app.adapters.openai.repair import prompt_tokens
from app.adapters.ports import ChatMessage

SMALLEST_WINDOW = 2048
"""With less, after any thinking, a prompt has no room for the persona and the message."""

_SMALLEST_PROMPT_LIMIT = 1400
_THINKING_TOKENS = 4000
# No window is smaller. A lower count is an endpoint's way of leaving out what it had cached.
_SMALLEST_CUT = 1000
_WORD = re.compile(r"[^\W_]+(?:['’]\w+)?")
_MARKS = re.compile(r"[^\w\s'’]+")


class Window:
    def __init__(self, context_tokens: int, reasoning_tokens: int = 0) -> None:
        self._context_tokens = context_tokens
        self._reasoning_tokens = reasoning_tokens
        self._prompt_limit = context_tokens
        self.thinks_unasked = False

    def answer_tokens(self, wanted: int) -> int:
        """A small window is shared, so that the answer cannot leave the prompt empty."""
        return min(wanted, (self._context_tokens - self._reasoning_tokens) * 2 // 5)

    def prompt_room(self, answer_tokens: int) -> int:
        room = self._context_tokens - self._reasoning_tokens - self.answer_tokens(answer_tokens)
        return min(room, self._prompt_limit)

    def limit_for(self, prompt: Sequence[ChatMessage], answer_tokens: int) -> int:
        """The limit to send, which has to cover the model's thinking too."""
        limit = self.answer_tokens(answer_tokens) + self._reasoning_tokens
        if not self.thinks_unasked:
            return limit
        unused = self._context_tokens - prompt_tokens(prompt) - limit
        return limit + max(0, min(unused, _THINKING_TOKENS))

    def shrink_below(self, refused: Sequence[ChatMessage]) -> bool:
        """Tell whether the next prompt will be shorter than this one."""
        sent = prompt_tokens(refused)
        self._prompt_limit = min(self._prompt_limit, max(sent * 2 // 3, _SMALLEST_PROMPT_LIMIT))
        return self._prompt_limit < sent

    def shrink_if_cut(self, prompt: Sequence[ChatMessage], tokens_read: int) -> bool:
        """Ollama drops the start of a long prompt, and only its count of tokens shows it."""
        if tokens_read < _SMALLEST_CUT or not _surely_exceeds(prompt, tokens_read):
            return False
        self._prompt_limit = min(self._prompt_limit, max(tokens_read, _SMALLEST_PROMPT_LIMIT))
        return True


def _surely_exceeds(prompt: Sequence[ChatMessage], tokens: int) -> bool:
    """Tokenizers spend a token or more on each word, and on most runs of punctuation."""
    text = " ".join(message["content"] for message in prompt)
    is_a_windows_size = min(tokens % 1024, -tokens % 1024) <= 8
    if len(text) < 4.2 * tokens and not is_a_windows_size:  # Most prompts are spared the count.
        return False
    fewest = len(_WORD.findall(text)) + len(_MARKS.findall(text)) / 2
    # A count that is no window's size needs a wider margin before it is believed.
    return (fewest + 2 * len(prompt) if is_a_windows_size else 0.9 * fewest) > tokens
