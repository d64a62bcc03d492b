"""Collecting the part of a trace that happens outside any transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from app.adapters import metered
from app.adapters.ports import ChatMessage
from app.conversations.models import Turn
from app.conversations.planning.prompt_parts import Memory, PromptParts
from app.conversations.store import traces
from app.conversations.store.held import HeldConversation
from app.kit.clock import Clock
from app.memory.models import Fact, Kind
from app.registry import usage


class Recorder:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.stages: list[dict[str, Any]] = []
        self.memories: dict[str, Any] = {}
        self.prompt: list[ChatMessage] = []
        self.tries = 0
        self.has_recalled_messages = False
        self._shown: dict[str, Any] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = self._clock.now()
        try:
            yield
        finally:
            self.stages.append({"name": name, "start_at": start, "end_at": self._clock.now()})

    def chose(self, stage: str, method: str, candidates: int, chosen: Sequence[Memory]) -> None:
        self.memories[stage] = {
            "method": method,
            "candidates": candidates,
            "chosen": [{"id": m.fact.id, "kind": m.fact.kind, "text": m.text} for m in chosen],
        }

    def chose_if_any(self, stage: str, chosen: Sequence[Memory]) -> None:
        if chosen:
            self.chose(stage, "rank", len(chosen), chosen)

    def showed(self, parts: PromptParts) -> None:
        """Which messages and promises the prompt holds, so that erasing one can find this trace."""
        situation = parts.situation
        self.has_recalled_messages = any(m.fact.kind == Kind.MESSAGE for m in parts.contextual)
        apart = [
            *situation.new_messages,
            *situation.quoted,
            *situation.elsewhere,
            *situation.in_rooms,
            *(n for m in parts.contextual for n in m.neighbours),
        ]
        apart += situation.tool_results
        apart += situation.days.appointments(situation.now)
        promised = (situation.turn, *situation.follow_ups)
        sources = [id_ for turn in promised for id_ in turn.progress.subject_ids]
        self._shown = {"ids": [fact.id for fact in apart] + sources}
        if told := [(n.id, text) for n in parts.friends for text in (n.daily, n.present) if text]:
            chosen = [{"id": id_, "kind": "friend", "text": text} for id_, text in told]
            self.memories["friends"] = {"method": "all", "candidates": len(told), "chosen": chosen}
        if others := situation.scope.conversation_ids[1:]:
            self._shown["conversations"] = others
        if dialogue := [line.message for line in parts.dialogue]:
            self._shown["from"] = dialogue[0].occurred_at
            self._shown["through_seq"] = max(message.seq for message in dialogue)

    def showed_results(self, results: Sequence[Fact]) -> None:
        self._shown["ids"] = [*self._shown.get("ids", ()), *(result.id for result in results)]

    def save(self, conversation: HeldConversation, turn: Turn) -> None:
        calls = metered.unstored_calls()
        turn.progress.usage = sum((call.usage for call in calls), turn.progress.usage)
        writing = [call.model for call in calls if call.purpose in ("reply", "opener")]
        recorded = {
            "stages": self.stages,
            "memories": self.memories,
            "prompt": [{"role": one["role"], "content": one["content"]} for one in self.prompt],
            "model": writing[-1] if writing else None,
            "tries": self.tries,
            "tokens": vars(turn.progress.usage),
            "shown": self._shown,
        }
        traces.save(conversation.space, turn, recorded)
        usage.record(conversation.space)
