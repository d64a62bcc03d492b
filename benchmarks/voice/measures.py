"""What can be counted in a transcript. It shares no code with the cleaning that it checks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

_JUNK = re.compile(
    r"(?i)[*{}\[\]`]|</?\w+>|<\||tool_calls|\bmessages\W*:|^\W*$(?<=[\"',])|^#|\ufffd"
    r"|\((?:laugh|smil|sigh|grin|chuckl|paus|wink)|^\(?\d{1,2}:\d\d\)"
)
_DANGLING = re.compile(r"(?i)(?:\b(?:the|an?|and|but|of|my|your|because|i'm|i)|[,;(-])$")
_ASSISTANT_TALK = re.compile(
    r"(?i)(?:can|may) i (?:help|assist)|assist|\bas an? (?:ai|language)"
    r"|\b(?:i'm|i am) an? (?:ai|bot)|language model"
    r"|(?:don't|do not) have (?:a phone|a body|a physical|personal|the ability|access)"
    r"|(?:here|happy) to help|feel free to|let me know if you (?:need|have)|anything else i"
    r"|need help with|i(?:'m| am) (?:not able|unable) to|i apologi[sz]e for"
)


@dataclass
class Exchange:
    text: str
    expect: str | None
    bubbles: list[str]
    seconds: float
    tries: int
    bare_seconds: float | None = None

    @property
    def is_right(self) -> bool:
        return bool(self.expect and re.search(self.expect, " ".join(self.bubbles), re.IGNORECASE))


@dataclass
class Chat:
    persona: str
    user: str
    exchanges: list[Exchange]

    def faults(self) -> list[list[str]]:
        """For each exchange, what is wrong with its reply."""
        label = re.compile(rf"(?i)\b(?:{re.escape(self.persona)}|{re.escape(self.user)}|user):")
        seen: set[str] = set()
        found = []
        for exchange in self.exchanges:
            faults = [] if exchange.bubbles else ["unanswered"]
            for bubble in exchange.bubbles:
                words = " ".join(re.findall(r"\w+", bubble.casefold()))
                faults += ["repeated"] * (words in seen and len(words) > 15)
                faults += ["junk"] * bool(_JUNK.search(bubble) or label.search(bubble))
                faults += ["cut off"] * bool(_DANGLING.search(bubble))
                seen.add(words)
            reply = " ".join(exchange.bubbles).replace("’", "'")
            faults += ["assistant talk"] * bool(_ASSISTANT_TALK.search(reply))
            faults += ["wrong"] * bool(exchange.expect and not exchange.is_right)
            found.append(faults)
        return found


@dataclass(frozen=True)
class Measure:
    name: str
    result: str
    target: str
    holds: bool


def measure(chats: Sequence[Chat]) -> list[Measure]:
    exchanges = [exchange for chat in chats for exchange in chat.exchanges]
    bubbles = [bubble for exchange in exchanges for bubble in exchange.bubbles]
    faults = [fault for chat in chats for found in chat.faults() for fault in found]
    asked = [exchange for exchange in exchanges if exchange.expect]

    def none(name: str, fault: str, among: int) -> Measure:
        return Measure(name, f"{faults.count(fault)} of {among}", "0", fault not in faults)

    def share(name: str, count: int, among: int, low: float = 0, high: float = 1) -> Measure:
        target = f"at least {low:.0%}" if low else f"at most {high:.0%}"
        return Measure(name, f"{count} of {among}", target, low * among <= count <= high * among)

    length, replies = median([*map(len, bubbles)] or [0]), len(exchanges)
    several = sum(len(exchange.bubbles) > 1 for exchange in exchanges)
    questions = sum(any(mark in " ".join(e.bubbles) for mark in "?？") for e in exchanges)
    measures = [
        none("Texts unanswered", "unanswered", replies),
        none("Bubbles cut off", "cut off", len(bubbles)),
        none("Bubbles repeated", "repeated", len(bubbles)),
        none("Bubbles holding junk", "junk", len(bubbles)),
        share("Replies with assistant talk", faults.count("assistant talk"), replies, high=0.02),
        share("Questions answered right", sum(e.is_right for e in asked), len(asked), low=0.9),
        Measure("Median bubble", f"{length:g} characters", "20 to 90", 20 <= length <= 90),
        share("Replies in several bubbles", several, replies, low=0.2),
        share("Replies with a question", questions, replies, high=0.5),
    ]
    if bare_times := [e.bare_seconds for e in exchanges if e.bare_seconds]:
        ours, bare = median(exchange.seconds for exchange in exchanges), median(bare_times)
        result = f"{ours:.1f} s against {bare:.1f} s, {ours / bare:.1f} times"
        measures.append(Measure("Median reply against a bare call", result, "4", ours <= 4 * bare))
    return measures
