"""The messages that the body's model reads. Pure.

What changes comes last, since a model on a CPU takes far longer to read than to reuse what it read.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from app.npcs.prompting.character import Character
from app.npcs.prompting.game_data import describe, spoken_of
from app.npcs.prompting.retries import RetryNote
from app.npcs.prompting.turns import Turn, answered, examples, heard, refused
from app.npcs.remembering import NAMELESS_PLAYER, choose_memories, name_of
from app.npcs.rules.ruleset import Offer
from app.npcs.schemas import OWN_CONTEXT_KEYS, ChatMessage, GameTime, Memory, Moment, SpokenLine
from app.text.dates.wording import WEEKDAYS
from app.text.strings import estimate_tokens, one_line, shorten

HOW_TO_REPLY = (
    'Reply as JSON. "dialogue" is what you say back, in one or two short sentences.'
    " Stay in character, and keep to what you know."
)
ON_ACTIONS = '"action" is one of:'

_TOKENS = {"persona": 1200, "npcState": 400, "context": 300, "history": 700, "observation": 600}
_LONGEST_LINE = 200
_TEMPLATE_TOKEN = re.compile(r"<(?=\||/?s>|(?:start|end)_of_turn>)")
_FIRST_PERSON = re.compile(r"\b(?:I(?: am| have|['’](?:m|ve|ll|d))?|i['’]m|[Mm]y|me)\b")
_AFTER_NAME = {
    "my": "'s",
    "i am": " is",
    "i'm": " is",
    "i have": " has",
    "i've": " has",
    "i'll": " will",
    "i'd": " would",
}
_ASKS_OWN_NAME = re.compile(
    r"(?i)\bmy name\b(?! is)|\bwho (?:am i|i am)\b(?! \w)|\b(?:remember|know) me\b"
)


class Prompt:
    """Writes the messages, and keeps a warning for each thing that it had to leave out."""

    def __init__(self, character: Character, moment: Moment) -> None:
        self.warnings: list[str] = []
        self._character, self._moment = character, moment

    def write(
        self, state: dict[str, Any], memories: Sequence[Memory], offer: Offer, note: RetryNote
    ) -> list[ChatMessage]:
        turns = [*examples(offer), *self._dialogue(offer), *note.before]
        turns += [*self._latest(state, memories), *note.after]
        # Some chat templates insist that the two sides take turns.
        runs = groupby([("system", self._system(offer)), *turns], key=itemgetter(0))
        # A player's "<|im_end|>" would otherwise end the message.
        return [
            {"role": role, "content": _TEMPLATE_TOKEN.sub("< ", "\n".join(text for _, text in run))}
            for role, run in runs
        ]

    def _system(self, offer: Offer) -> str:
        about = self._fitted("persona", self._character.about)
        if not about:
            self.warnings.append(
                f"{self._character.npc_id!r} has no persona, and no stored persona has that id."
            )
        who = about or "a character in a game."
        who = who if re.match(r"(?i)your?\b", who) else f"You are {who}"
        return "\n".join([who, "", HOW_TO_REPLY, *_actions(offer)])

    def _dialogue(self, offer: Offer) -> Iterator[Turn]:
        own = self._character.speakers_in(self._moment)
        lines = [line for line in self._moment.history if line.text.strip()]
        texts: list[tuple[SpokenLine, str]] = []
        tokens = _TOKENS["history"]
        for line in reversed(lines):
            text, size = _measured(line.text)
            if (tokens := tokens - size) < 0:
                left_out = len(lines) - len(texts)
                self.warnings.append(f"history: {left_out} older lines do not fit in the prompt.")
                break
            texts.append((line, text))
        last_heard = None
        for line, text in reversed(texts):
            if line.speaker.strip().casefold() not in own:
                yield heard(one_line(line.speaker, 20), last_heard := text)
                continue
            if last_heard is None:
                yield heard("", "Someone listens.")
            yield (
                refused(text)
                if line.refused
                else answered(text, line.action, last_heard or "", offer)
            )
            last_heard = None

    def _latest(self, state: dict[str, Any], memories: Sequence[Memory]) -> Iterator[Turn]:
        moment, speaker = self._moment, self._moment.speaker
        context = {k: v for k, v in (moment.context or {}).items() if k not in OWN_CONTEXT_KEYS}
        # The weightiest memory goes last, nearest to the question.
        remembered = reversed(choose_memories(memories, moment))
        notes = {
            "Now": [*_clock(moment.now), *self._character.at_present],
            "Around you": self._described("context", context),
            "Your state": self._described("npcState", state),
            "You remember": [_recollection(memory, moment.now) for memory in remembered],
            "You know for sure": spoken_of(state, moment.observation),
        }
        for heading, lines in notes.items():
            if lines:
                yield "user", f"({heading}: {'; '.join(lines)})"
        if speaker.name and _ASKS_OWN_NAME.search(moment.observation):
            yield "user", f"(Now: the name of the person who is asking is {name_of(speaker)}.)"
        words = self._fitted("observation", " ".join(moment.observation.split()))
        yield heard("" if speaker.kind == "event" else name_of(speaker), words)

    def _described(self, field: str, data: dict[str, Any]) -> list[str]:
        topics = [self._moment.observation, *(line.text for line in self._moment.history[:-3:-1])]
        lines, left_out = describe(data, _TOKENS[field], topics)
        if left_out:
            self.warnings.append(
                f"{field}: {left_out} of its entries do not fit in the prompt."
                " Those that were spoken of were kept first."
            )
        return lines

    def _fitted(self, field: str, text: str) -> str:
        if (fitted := shorten(text, _TOKENS[field])) != text:
            self.warnings.append(f"{field}: it is too long for the prompt, so its middle was cut.")
        return fitted


def _measured(words: str) -> tuple[str, int]:
    """A line of the history, and its tokens with those that frame it."""
    text = " ".join(words.split())
    if (size := estimate_tokens(text)) > _LONGEST_LINE:
        text = shorten(text, _LONGEST_LINE)
    return text, min(size, _LONGEST_LINE) + 5


def _clock(now: GameTime | None) -> list[str]:
    if now is None:
        return []
    label = f" ({one_line(now.label, 30)})" if now.label else ""
    return [f"It is {WEEKDAYS[(now.day - 1) % 7]}, day {now.day}, {now.time}{label}."]


@lru_cache(256)
def _actions(offer: Offer) -> list[str]:
    """Spelled out, since some bodies ignore the schema."""
    lines = [f"- {name}: {text}" for name, text in offer.idle.items()]
    for name, rule in offer.actions.items():
        line = f"- {name}: {rule.description or ''}".rstrip(": ")
        line += f' "target": {"|".join(rule.targets)}' if rule.targets else ""
        if rule.payload_schema:
            line += f' "payload": {json.dumps(_outline(rule.payload_schema), ensure_ascii=False)}'
        lines.append(line)
    return [ON_ACTIONS, *lines] if offer.actions else []


def _outline(schema: Any) -> Any:
    """A schema as an example of its shape, which is a third as long and easier to follow."""
    if not isinstance(schema, dict):
        return "any"
    if isinstance(properties := schema.get("properties"), dict):
        return {name: _outline(part) for name, part in properties.items()}
    if isinstance(choices := schema.get("enum"), list):
        return one_line("|".join(map(str, choices)), 60)
    if "items" in schema:
        return [_outline(schema["items"])]
    return schema.get("const", schema.get("description") or schema.get("type") or schema)


def _recollection(memory: Memory, now: GameTime | None) -> str:
    """A small model takes another's "my name is" for its own, and says it back."""
    line = one_line(memory.text, 120)
    name, said, words = line.partition(' said: "')
    if said and len(name) < 60:
        who = name.lower() if name == NAMELESS_PLAYER else name
        words = _FIRST_PERSON.sub(
            lambda found: who + _AFTER_NAME.get(found[0].lower().replace("’", "'"), ""), words
        )
        line = f"{name} told you: " + words.removesuffix('"')
    days = now.day - memory.at.day if now and memory.at else 0
    return line + ("" if not days else " (yesterday)" if days == 1 else f" ({days} days ago)")
