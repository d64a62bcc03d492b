"""A small model reports no open threads, so the plainest are read from the words, in English."""

import re

from app.memory.learning.prompts import Lessons, Material, Upcoming
from app.small.times import moment_named
from app.text.dates.phrases import phrases_in
from app.text.strings import sentences

_OCCASION = re.compile(
    r"(?i)\b(?:exam|(?:driving |maths? |blood )test|interview|audition|presentation|surgery"
    r"|operation|scan|viva|(?:thesis )defen[cs]e|first date|first day|recital|marathon|hearing"
    r"|(?:dentist|doctor|hospital)(?:['’]s)?(?: appointment)?|funeral|wedding|gig)s?\b"
)
_OWN = re.compile(
    r"(?i)\b(?:i(?:['’]ve| have)(?: got)?|my|got|we have)\b(?: (?!has\b|have\b|got\b)\w+){0,3} $"
)
_IS_OVER = re.compile(r"(?i)\b(?:went|was|had|passed|failed|aced|cancel\w+|called off|no longer)\b")
_IS_MOVED = re.compile(r"(?i)\b(?:moved|pushed|postponed|rescheduled)\b")
_IS_DOUBTFUL = re.compile(r"(?i)\b(?:don['’]?t|no|not|if|might|maybe|last)\b|\?")


def read_upcoming(material: Material) -> Lessons:
    """It reads dates, so it runs in a thread."""
    upcoming: dict[str, Upcoming] = {}
    settled: list[int] = []
    threads = [thread.statement.lower() for thread in material.known.open_threads]
    for place, message in enumerate(material.messages):
        for sentence in sentences(message.statement) if message.source == "user" else []:
            if not (occasion := _OCCASION.search(sentence)):
                continue
            name, before = occasion[0].lower(), sentence[: occasion.start()]
            same = [number for number, thread in enumerate(threads) if name in thread]
            is_moved = _IS_MOVED.search(sentence) and (same or name in upcoming)
            is_own = is_moved or not before or _OWN.search(before)
            if _IS_OVER.search(sentence) and not is_moved:
                settled += same
                upcoming.pop(name, None)
            elif is_own and phrases_in(sentence) and not _IS_DOUBTFUL.search(sentence):
                at = moment_named(sentence, message.occurred_at, material.zone)
                if at and at > message.occurred_at:
                    day, time = f"{at.astimezone(material.zone):%Y-%m-%d %H:%M}".split()
                    upcoming[name] = Upcoming(
                        about=f"the {name}", message=place, date=day, time=time
                    )
                    settled += same if is_moved else []
    return Lessons(facts=[], upcoming=[*upcoming.values()], settled=settled)
