"""A scripted capable model, whose answers are as long as a real one's, and which keeps a bill."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from itertools import cycle
from typing import Any

from benchmarks.cost.billing import Encode, Ledger, read_prompt
from tests.support.scripted_model import Call

_MESSAGE = re.compile(r'(?m)^\d+\. \[[^]]+\] ([^:]+): "?(.*?)"?$')
_MESSAGES_A_FACT = 4
_FACT_WORDS, _SUMMARY_WORDS = 16, 80
_DIARY = (
    "Spent the morning on a cracked spine that would not lie flat, and gave up on it by lunch. The"
    " afternoon went better. I swam late, and the pool was nearly empty, which is how I like it."
)


class Actor:
    def __init__(self, encode: Encode, now: Callable[[], datetime]) -> None:
        self._encode, self._now = encode, now
        self.last_prompt = ""
        self.reply: list[str] = []
        """What she says in the next plan."""
        self.begin("")

    def begin(self, user: str) -> None:
        self.ledger, self._user = Ledger(), user
        self._importances = cycle((0.5, 0.2, 0.5, 0.7, 0.5, 0.2, 0.5, 0.9))

    def __call__(self, call: Call) -> str:
        assert call.shape and call.schema, "the call asks for no schema"
        answer = _filled(self._answer(call), call.schema)
        text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
        prompt = read_prompt(call.body, self._encode)
        self.ledger.charge(call.shape, prompt, len(self._encode(text)), self._now())
        return text

    def _answer(self, call: Call) -> dict[str, Any]:
        match call.shape:
            case "Plan":
                self.last_prompt = call.text
                return {"mode": "reply", "messages": self.reply}
            case "Selection":
                most = re.search(r"at most (\d+)", call.text)
                return {"indexes": [*range(int(most[1]) if most else 10)]}
            case "Lessons":
                return self._lessons(_MESSAGE.findall(call.text))
            case "Diary":
                days = re.findall(r"(?m)^(\d{4}-\d\d-\d\d) \(", call.text)
                return {"days": [{"date": day, "text": _DIARY, "mood": "calm"} for day in days]}
        return {}

    def _lessons(self, said: list[tuple[str, str]]) -> dict[str, Any]:
        """A fact from each of the longest messages, and a summary in words from all of them."""
        longest = sorted(range(len(said)), key=lambda number: -len(said[number][1]))
        facts = [
            {
                "about": "user" if said[number][0] in ("user", self._user) else "persona",
                "statement": " ".join(said[number][1].split()[-_FACT_WORDS:]),
                "messages": [number],
                "topics": [{"name": max(said[number][1].split(), key=len), "category": "other"}],
                "importance": next(self._importances),
            }
            for number in sorted(longest[: len(said) // _MESSAGES_A_FACT])
        ]
        words = cycle(" ".join(text for _, text in said).split())
        return {"facts": facts, "summary": " ".join(next(words) for _ in range(_SUMMARY_WORDS))}


def _filled(value: Any, schema: dict[str, Any]) -> Any:
    """Under a strict schema a model writes every field, and pays for the empty ones too."""
    match schema.get("type"):
        case "object":
            return {k: _filled(value.get(k), part) for k, part in schema["properties"].items()}
        case "array":
            return [_filled(item, schema["items"]) for item in value or ()]
        case "boolean":
            return bool(value)
    return value
