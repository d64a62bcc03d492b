"""What the model says. Its bubbles are numbered, and all else repeats the words of the messages."""

import itertools
import re
import time
import zlib
from datetime import UTC, datetime, timedelta

from benchmarks.chaos.notes import NO_BOOKING, Note, notes_in, words_in
from benchmarks.chaos.record import Json, Label, Plan
from tests.support.life import follow_up
from tests.support.memory import lesson
from tests.support.script import DEFAULTS, reply, rewording
from tests.support.scripted_model import Call

_THINKING_SECONDS = 0.2
_SHORTEST_NOTICE = timedelta(seconds=2)
_WORDS_IN_A_SUMMARY = 8
_WHY_SHE_WRITES = re.compile(r"(?:It is about|You meant to write about this): (.*)")
_WALL_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?")
_NUMBERED_MESSAGE = re.compile(r"(?m)^(\d+)\. \[.*?\] user(?: \"\w+\")?: (.*)")


class Answers:
    def __init__(self) -> None:
        self.plans: dict[int, Plan] = {}
        self.asked_too_late: set[str] = set()
        self._numbers = itertools.count(1)

    def answer(self, call: Call) -> Json:
        match call.shape:
            case "Plan":
                time.sleep(_THINKING_SECONDS)
                return self._plan(call.messages[-1]["content"])
            case "Lessons":
                return _lessons(call.messages[-1]["content"])
            case "Revision":
                return _revision(call.messages[-1]["content"])
            case "Rewording":
                return _rewording(call)
        return DEFAULTS[call.shape]

    def _plan(self, request: str) -> Json:
        notes = notes_in(request.partition("says next.")[2])
        booked = [n.word for n in notes if n.verb == "Book" and NO_BOOKING not in request]
        calls: list[Json] = [{"name": "book", "arguments": {"what": word}} for word in booked]
        calls += [_follow_up(note) for note in notes if self._will_remind(note)]
        number, reminded_of = (
            next(self._numbers),
            words_in(" ".join(_WHY_SHE_WRITES.findall(request))),
        )
        self.plans[number] = Plan(booked, reminded_of)
        size = 1 + number % 3
        labels = (str(Label(number, place, size)) for place in range(1, size + 1))
        return dict(reply(*labels), tool_calls=calls)

    def _will_remind(self, note: Note) -> bool:
        if note.at and note.at < datetime.now(UTC) + _SHORTEST_NOTICE:
            self.asked_too_late.add(note.word)
            return False
        return note.verb == "Remind"


def _follow_up(note: Note) -> Json:
    return follow_up(f"{note.at:%FT%T}", _subject(note), user_asked=True)


def _subject(note: Note) -> str:
    return f"{note.word}, due at {note.at:%T.%f}"


def _revision(request: str) -> Json:
    """The promise follows the message that names its time, if that is still there."""
    messages, _, promise = request.partition("What she was answering:")[2].rpartition("Her promise")
    due_at = datetime.fromisoformat(_WALL_TIME.findall(promise)[0])
    for note in notes_in(messages):
        if note.at and note.at.replace(microsecond=0, tzinfo=None) == due_at:
            is_right = f'"{_subject(note)}"' in promise
            return {"verdict": "keep" if is_right else "change", "about": _subject(note)}
    return {"verdict": "drop"}


def _rewording(call: Call) -> Json:
    """The new word takes the old one's place. With no new one, the sentence goes."""
    old, new, *_ = call.messages[-1]["content"].splitlines()
    return dict(rewording(**dict.fromkeys(words_in(old), "".join(words_in(new))))(call))


def _lessons(request: str) -> Json:
    """One fact in three also comes of the message before it."""
    said = [
        (int(n), note) for n, text in _NUMBERED_MESSAGE.findall(request) for note in notes_in(text)
    ]
    facts = []
    for place, (_, note) in enumerate(said):
        if note.verb == "Learn":
            is_shared = place and zlib.crc32(note.word.encode()) % 3 == 0
            sources = said[place - 1 : place + 1] if is_shared else said[place : place + 1]
            statement = f"The user keeps {' and '.join(one.word for _, one in sources)}."
            facts.append(lesson(statement, *(number for number, _ in sources)))
    so_far = request.partition("Summary so far:\n")[2].partition("\n")[0]
    words = [*words_in(so_far), *(note.word for _, note in said)][-_WORDS_IN_A_SUMMARY:]
    return {"facts": facts, "summary": f"They have spoken of {', '.join(words) or 'nothing'}."}
