"""Sharing a prompt's tokens among its parts.

A provider, or llama.cpp, reads again only from the first word that differs from the last prompt.
So nothing ahead of the dialogue's end may depend on what was just said.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from random import Random
from typing import Literal

from app.conversations.plan import Position
from app.conversations.planning import dialogue
from app.conversations.planning.friends import friend_notes
from app.conversations.planning.memory_lines import lore_line, memory_line
from app.conversations.planning.situation import MOST_MESSAGES, Situation
from app.conversations.store.tool_results import CallRecord
from app.memory.lore import entries as lore
from app.memory.models import Fact, Kind
from app.text.strings import estimate_tokens, share_out, shorten

Stage = Literal["mandatory", "contextual"]

_HEADINGS = 60
_STEP = 150
_LEAST_FOR_HER = 120
_LEAST_DIALOGUE = 800
_MOST_LORE = 40
_LONGER_THAN_A_CACHE = timedelta(hours=1)


@dataclass(frozen=True)
class Memory:
    """A fact as the prompt shows it."""

    fact: Fact
    text: str
    neighbours: Sequence[Fact] = ()
    """Messages that the text quotes beside it."""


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


class PromptParts(ABC):
    """The parts of a prompt, and the room that they leave for memories. A writer words them."""

    most_life, most_mandatory, most_contextual = 7, 24, 10
    overlooks_earlier_notes = False
    spare_percent = 0
    """Of the budget. The dialogue leaves it free, so that a turn can add much and move nothing."""

    def __init__(self, situation: Situation, budget: int, random: Random) -> None:
        self.situation = situation
        self.mandatory: list[Memory] = []
        self.contextual: list[Memory] = []
        self._worded: dict[str, Memory] = {}
        self._results_before = self._place_results(budget // 6)
        self.task = self.describe_task()
        share = (budget - estimate_tokens(self.task)) * 40 // 100
        self.identity = self.describe_her(max(share, _LEAST_FOR_HER))
        room = budget - _HEADINGS - estimate_tokens(self.identity + self.task)

        self.standing_lore, self.keyed_lore = self._choose_lore(room * 35 // 100, random)
        room -= tokens_of(self.standing_lore)
        self.life = self._choose_life(room * 15 // 100)
        room -= tokens_of(self.life)
        self.allowances: dict[Stage, Allowance] = {
            "mandatory": Allowance(room * 18 // 100, self.most_mandatory),
            "contextual": Allowance(min(room * 15 // 100, 450), self.most_contextual),
        }
        room -= self.allowances["contextual"].tokens + self._room_for_mandatory()

        self.friends = friend_notes(situation, budget // 8, repeats=self.overlooks_earlier_notes)
        self.friends_daily = [note.daily for note in self.friends]
        self.relationship = [*self.friends_daily, *self.describe_relationship(budget // 10)]
        # In steps, or each new summary could move the dialogue's start.
        room -= math.ceil(estimate_tokens(" ".join(self.relationship)) / _STEP) * _STEP
        self.present = self.describe_present(budget // 10)
        self.present[:0] = filter(None, [self._results_before.get("")])
        # Ahead of the clock, which keeps their days apart from hers.
        self.present[:0] = [note.present for note in self.friends if note.present]
        usual_share = room - min(room // 4, 300)
        can_spare = max(0, min(usual_share // 2, usual_share - _LEAST_DIALOGUE))
        usual_share -= min(budget * self.spare_percent // 100, can_spare)
        room -= estimate_tokens(" ".join(self.present)) + tokens_of(self.keyed_lore)
        room_for_said = max(room * 3 // 4, 100)
        self.said = shorten(situation.said, room_for_said)
        room -= estimate_tokens(self.said)
        self.new_lines = self._by_speaker(room_for_said) if situation.room else [(None, self.said)]
        """What she answers, with who said it if that was in a room."""
        room -= sum(dialogue.tokens_of_name(speaker) for speaker, _ in self.new_lines)
        self.dialogue, self.dialogue_start = self._choose_dialogue(usual_share, room)
        left = room - sum(line.tokens for line in self.dialogue)
        self.spare = max(0, min(left, budget // 4))
        """What recall may take besides its allowance."""

    @abstractmethod
    def describe_task(self) -> str: ...

    @abstractmethod
    def describe_her(self, tokens: int) -> str: ...

    @abstractmethod
    def describe_present(self, tokens: int) -> list[str]: ...

    def describe_results(self, found: Sequence[CallRecord], tokens: int) -> str:
        return ""

    def describe_relationship(self, tokens: int) -> list[str]:
        return []

    def tokens_around_reply(self, first_id: str) -> int:
        """What it takes to show the reply that begins with this message, besides its words."""
        return 0

    def step(self, size: int, share: int, *, is_cached: bool) -> int | None:
        """The tokens that a dialogue of this size is cut back to, if its start is to move."""
        return share * 2 // 3 if size > share else None

    def may_keep_in_mind(self, fact: Fact) -> bool:
        return True

    @property
    def standing(self) -> list[Memory]:
        in_order = sorted(self.mandatory, key=lambda m: (m.fact.occurred_at, m.fact.seq))
        return [*self.standing_lore, *in_order]

    @property
    def known(self) -> str:
        return listed([*self.standing, *self.life])

    def recalled(self, again: Collection[Kind] = ()) -> list[str]:
        """The best match goes last, nearest to the question. Only `again` repeats what is known."""
        known = {m.fact.id for m in self.mandatory if m.fact.kind not in again}
        others = [memory for memory in self.contextual if memory.fact.id not in known]
        return [memory.text for memory in (*self.keyed_lore, *reversed(others))]

    def remember(self, fact: Fact) -> Memory:
        if fact.id not in self._worded:
            self._worded[fact.id] = self.quote(fact, (), ())
        return self._worded[fact.id]

    def quote(self, fact: Fact, neighbours: Sequence[Fact], terms: Collection[str]) -> Memory:
        return Memory(fact, memory_line(self.situation, fact, neighbours, terms), neighbours)

    def _by_speaker(self, tokens: int) -> list[tuple[str | None, str]]:
        new = self.situation.new_messages
        texts = share_out([message.text for message in new], tokens)
        return [(message.speaker, text) for message, text in zip(new, texts, strict=True)]

    def _place_results(self, tokens: int) -> dict[str, str]:
        """Those of earlier turns, by the id of the next message. With none it is "", the end."""
        situation, placed = self.situation, defaultdict[str, list[CallRecord]](list)
        for result in situation.tool_results:
            if result not in situation.own_results:
                following = (one.id for one in situation.history if one.seq > result.seq)
                placed[next(following, "")].append(result)
        return {id_: self.describe_results(some, tokens) for id_, some in placed.items()}

    def _choose_life(self, tokens: int) -> list[Memory]:
        lately = self.situation.lately
        newest_first = [*lately.entries[-1:], *lately.under_way[::-1], *lately.entries[-2::-1]]
        return Allowance(tokens, self.most_life).take(map(self.remember, newest_first))[::-1]

    def _room_for_mandatory(self) -> int:
        """No more than its candidates could take, so that the dialogue has the rest."""
        situation, allowed = self.situation, self.allowances["mandatory"].tokens
        wanted = 0
        events = (*situation.days.events, *situation.days.notable)
        for fact in (*situation.relationship.facts, *situation.identity.facts, *events):
            if (wanted := wanted + tokens_of([self.remember(fact)])) >= allowed:
                return allowed
        return wanted

    def _choose_lore(self, tokens: int, random: Random) -> tuple[list[Memory], list[Memory]]:
        situation = self.situation
        if not situation.lore:
            return [], []
        said = [message.text for message in (*situation.history, *situation.new_messages)]
        said += filter(None, [situation.turn.context])
        book = lore.Book.model_validate(situation.persona.lorebook)
        found = lore.triggered(book, situation.lore, said, situation.user_name, random)
        taken = Allowance(tokens, _MOST_LORE).take(map(self.remember, found))
        # A long entry was shortened so that the others fit. It gets back the room that they left.
        spare = tokens - tokens_of(taken)
        for place, short in enumerate(taken):
            text = lore_line(situation, short.fact, spare + (cost := estimate_tokens(short.text)))
            taken[place], spare = Memory(short.fact, text), spare + cost - estimate_tokens(text)
        taken.sort(key=lambda memory: lore.trigger_of(memory.fact).insertion_order)
        standing = lore.always_first(situation.lore)
        return (
            [memory for memory in taken if memory.fact.id in standing],
            [memory for memory in taken if memory.fact.id not in standing],
        )

    def _choose_dialogue(
        self, share: int, room: int
    ) -> tuple[list[dialogue.Line], Position | None]:
        """The lines to show, and where they start from now on, if that has to move.

        It moves a long way at once, so that many turns follow with the same beginning.
        A long message may leave less `room` than the usual `share`, for its own turn only.
        """
        situation, zone = self.situation, self.situation.user_zone
        lines = dialogue.to_lines(
            situation.history,
            zone,
            max(share // 4, 30),
            self.tokens_around_reply,
            self._results_before,
        )
        start, size = None, sum(line.tokens for line in lines)
        is_all = len(lines) + len(situation.new_messages) < MOST_MESSAGES
        silence = situation.now - lines[-1].message.occurred_at if lines else timedelta()
        kept = self.step(size, share, is_cached=silence < _LONGER_THAN_A_CACHE)
        if kept is not None or not is_all:
            size = share * 2 // 3 if kept is None else kept
            lines = dialogue.fit(lines, zone, size, MOST_MESSAGES * 2 // 3)
            start = (lines[0].message.occurred_at, lines[0].message.seq) if lines else None
        return (lines if size <= room else dialogue.fit(lines, zone, room, len(lines))), start


def listed(memories: Sequence[Memory]) -> str:
    return "\n".join(f"- {memory.text}" for memory in memories)


def tokens_of(memories: Sequence[Memory]) -> int:
    return sum(estimate_tokens(memory.text) + Allowance.overhead for memory in memories)
