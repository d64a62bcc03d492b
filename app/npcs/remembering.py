"""What an NPC keeps of a turn, and which of its memories come to mind. Pure."""

import re
from collections.abc import Sequence
from functools import partial

from app.npcs.schemas import Action, GameTime, Memory, MemoryRecall, Moment, Speaker
from app.text.dates.wall_time import DAY_MINUTES
from app.text.strings import one_line, sentences, shorten

NAMELESS_PLAYER = "The player"

_SHOWN = 5
# More than are shown, since a body may rank by similarity alone.
_ASKED_FOR = 16
_IDLE = 0.125
_OPEN_QUESTION = re.compile(r"(?i)\W*(?:\w+, |so |and )?(?:wh(?:at|ere|o|ich|en|y)|how)\b")
_ASKS_ABOUT_ASKING = re.compile(r"(?i)\bask|\bquestion")


def direct_recall(moment: Moment) -> MemoryRecall:
    return MemoryRecall(
        query=moment.observation, limit=_ASKED_FOR, threshold=0.125, speaker_id=moment.speaker.key
    )


def worth_remembering(moment: Moment, action: Action | None) -> list[Memory]:
    """Not the NPC's own words: a model's inventions would come back to it as memories."""
    speaker, words = moment.speaker, shorten(moment.observation, 300)
    shared = speaker.kind != "player" or None
    stamped = partial(Memory, speaker_id=speaker.key, shared=shared, at=moment.now)
    if speaker.kind == "event":
        heard = stamped(text=words, type="event", importance=0.75)
    else:
        heard = stamped(text=f'{name_of(speaker)} said: "{words}"', importance=_weight_of(words))
    return (
        [heard, stamped(text=_deed(action), type="action", importance=0.75)] if action else [heard]
    )


def name_of(speaker: Speaker) -> str:
    name = one_line(speaker.name or "", 20)
    if speaker.kind == "player":
        return name or NAMELESS_PLAYER
    return name or one_line(speaker.id or "", 20) or "Someone"


def choose_memories(memories: Sequence[Memory], moment: Moment) -> list[Memory]:
    """The weightiest first. A body that ignores `speakerId` or `at` is held to them here."""
    now, wants_questions = moment.now, _ASKS_ABOUT_ASKING.search(moment.observation)
    fitting = [
        memory
        for memory in memories
        if memory.text
        and (memory.shared or memory.speaker_id in (None, "", moment.speaker.key))
        and not (now and memory.at and memory.at.minutes > now.minutes)
        and (wants_questions or not _only_asks(memory))
    ]
    ranked = sorted(fitting, key=lambda memory: -_weigh(memory, now))
    distinct: dict[str, Memory] = {}
    for memory in ranked:
        distinct.setdefault(memory.text, memory)
    return list(distinct.values())[:_SHOWN]


def _weigh(memory: Memory, now: GameTime | None) -> float:
    days = (now.minutes - memory.at.minutes) / DAY_MINUTES if now and memory.at else 1
    return (memory.similarity or 0) + 0.75 * memory.importance + 0.2 / (1 + days)


def _weight_of(words: str) -> float:
    """A memory's importance. Questions get little, or they would outrank answers in recall."""
    if "?" not in words and "？" not in words and words.endswith(("!", ".")):
        return 0.5
    parts = sentences(words)
    if all(map(_OPEN_QUESTION.match, parts)) and not words.rstrip().endswith(("!", ".")):
        return _IDLE
    return 0.25 if all(part.endswith(("?", "？")) for part in parts) else 0.5


def _only_asks(memory: Memory) -> bool:
    words = memory.text[:1500].partition(' said: "')[2].removesuffix('"')
    return bool(words) and memory.importance <= 0.5 and _weight_of(words) == _IDLE


def _deed(action: Action) -> str:
    details = action.payload.items() if isinstance(action.payload, dict) else ()
    named = ", ".join(f"{key} {value}" for key, value in details)
    parts = [action.type, action.target, named and f"({named})"]
    return f"You did this: {' '.join(filter(None, parts))[:200]}"
