"""A model that numbers its bubbles, and can be made to fail, hang or limit its rate."""

import itertools
import threading
import time

from benchmarks.chaos.record import Json, Label
from tests.support.script import DEFAULTS, reply
from tests.support.scripted_model import Call, Raw, ScriptedModel

TIMEOUT_SECONDS = 5

_THINKING_SECONDS = 0.2
_RATIONED_CALLS_A_SECOND = 5


class NumberingModel(ScriptedModel):
    def __init__(self) -> None:
        super().__init__(self._answer)
        self.is_failing = False
        self.is_rationed = False
        self._next_call_at = 0.0
        self.awake = threading.Event()
        self.awake.set()
        self._plans = itertools.count(1)

    def serve(self, path: str, call: Call) -> Raw:
        # Nobody reads them, and a long run would keep thousands of prompts.
        self.calls.clear()
        self.embedding_calls.clear()
        self.awake.wait()
        if self.is_failing:
            return Raw(500, {"error": {"message": "The model is scripted to fail."}})
        if self.is_rationed and path.endswith("completions"):
            if time.monotonic() < self._next_call_at:
                return Raw(429, {"error": {"message": "Slow down."}}, {"Retry-After": "1"})
            self._next_call_at = time.monotonic() + 1 / _RATIONED_CALLS_A_SECOND
        return super().serve(path, call)

    def _answer(self, call: Call) -> Json:
        if call.shape != "Plan":
            return DEFAULTS[call.shape]
        time.sleep(_THINKING_SECONDS)
        plan = next(self._plans)
        size = 1 + plan % 3
        return reply(*(str(Label(plan, place, size)) for place in range(1, size + 1)))
