"""A model that can be made to fail, hang or limit its rate."""

import threading
import time

from benchmarks.chaos.answers import Answers
from tests.support.scripted_model import Call, Raw, ScriptedModel

TIMEOUT_SECONDS = 5

_RATIONED_CALLS_A_SECOND = 5


class FaultyModel(ScriptedModel):
    def __init__(self) -> None:
        self.answers = Answers()
        super().__init__(self.answers.answer)
        self.is_failing = False
        self.is_rationed = False
        self._next_call_at = 0.0
        self.awake = threading.Event()
        self.awake.set()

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
