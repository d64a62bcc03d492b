"""Fitting a turn's prompt into its token budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from app.adapters.ports import ChatMessage
from app.conversations import prompts
from app.conversations.situation import Situation
from app.kit.text import estimate_tokens, shorten
from app.memory.lore import insertion_order
from app.memory.models import Fact

Stage = Literal["mandatory", "contextual"]

_TOKENS_AROUND_A_MESSAGE = 32
_HEADINGS = 40


@dataclass(frozen=True)
class Memory:
    """A fact as the prompt shows it."""

    fact: Fact
    text: str


@dataclass(frozen=True)
class Allowance:
    tokens: int
    count: int
    overhead: int = 3

    def take(self, memories: Iterable[Memory]) -> list[Memory]:
        """As many as fit, in the order given."""
        taken: list[Memory] = []
        left = self.tokens
        for memory in memories:
            if len(taken) == self.count:
                break
            if (cost := estimate_tokens(memory.text) + self.overhead) <= left:
                taken.append(memory)
                left -= cost
        return taken


class Draft:
    """The parts that are always there, and the room that they leave for memories."""

    def __init__(self, situation: Situation, budget: int, *, small: bool) -> None:
        self.situation = situation
        self._small = small
        self._identity = prompts.identity(situation, budget * 35 // 100, small=small)
        self._moment = prompts.moment(situation, budget // 10, small=small)
        room = budget - estimate_tokens(self._identity) - estimate_tokens(self._moment) - _HEADINGS
        self._latest = shorten(prompts.latest(situation), room * 55 // 100)
        room -= estimate_tokens(self._latest)

        self.lore = Allowance(room * 40 // 100, 40).take(
            map(self.remember, situation.triggered_lore)
        )
        room -= sum(estimate_tokens(memory.text) + Allowance.overhead for memory in self.lore)

        self._dialogue, used = self._fit_dialogue(room * 45 // 100, 4 if small else 12)
        room -= used
        self.allowances: dict[Stage, Allowance] = {
            "mandatory": Allowance(room // 2, 4 if small else 24),
            "contextual": Allowance(room // 2, 3 if small else 10),
        }

    @property
    def earlier_messages(self) -> list[Fact]:
        """The recent messages that are too far back to be shown as dialogue."""
        history = self.situation.history
        return history[: len(history) - len(self._dialogue)]

    @property
    def not_to_recall(self) -> set[int]:
        """What is shown already, and lore, which waits for its keys."""
        in_dialogue = (memory.fact for memory in self._dialogue)
        return {
            fact.seq for fact in (*in_dialogue, *self.situation.new_messages, *self.situation.lore)
        }

    def remember(self, fact: Fact, neighbours: Sequence[Fact] = ()) -> Memory:
        return Memory(fact, prompts.memory_line(self.situation, fact, neighbours))

    def finish(
        self, mandatory: Sequence[Memory], contextual: Sequence[Memory]
    ) -> list[ChatMessage]:
        recalled = {memory.fact.id for memory in contextual}
        kept_in_mind = sorted(
            (memory for memory in mandatory if memory.fact.id not in recalled),
            key=lambda memory: (memory.fact.occurred_at, memory.fact.seq),
        )
        # The best match goes last, nearest to the question.
        lore = sorted(self.lore, key=lambda memory: insertion_order(memory.fact))
        memories = [memory.text for memory in (*lore, *kept_in_mind, *reversed(contextual))]
        dialogue = [(memory.fact.source, memory.text) for memory in self._dialogue]
        return prompts.assemble(
            self._identity, self._moment, memories, dialogue, self._latest, small=self._small
        )

    def _fit_dialogue(self, tokens: int, count: int) -> tuple[list[Memory], int]:
        shown: list[Memory] = []
        used = 0
        for message in reversed(self.situation.history[-count:]):
            text = shorten(message.statement, tokens // 3)
            cost = estimate_tokens(text) + _TOKENS_AROUND_A_MESSAGE
            if not text or used + cost > tokens:
                break
            shown.append(Memory(message, text))
            used += cost
        return shown[::-1], used
