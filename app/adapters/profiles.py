"""What the service assumes of a chat model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Profile:
    writer: Literal["structured", "small"]
    """A capable model answers with structured plans. A small one writes plain lines."""
    prompt_tokens: int
    """The most that one prompt may take, however wide the window is."""
    continues_text: bool
    """It carries on from an answer that the prompt begins, as llama.cpp does."""
