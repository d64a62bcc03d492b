"""Asking by example. A small model follows one better than it follows instructions."""

import json
from collections.abc import Mapping

from app.adapters.ports import ChatMessage


def by_example(task: str, examples: Mapping[str, object], request: str) -> list[ChatMessage]:
    """`examples` has requests and their answers, which are shown as earlier turns."""
    prompt: list[ChatMessage] = [{"role": "system", "content": task}]
    for asked, answer in examples.items():
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        prompt += [{"role": "user", "content": asked}, {"role": "assistant", "content": text}]
    return [*prompt, {"role": "user", "content": request}]
