"""Answers for the scripted model, by the shape that is asked for."""

import json
import re
import threading
from contextlib import contextmanager

from tests.support.media.samples import recording


def reply(*messages, calls=()):
    return {"mode": "reply", "messages": list(messages), "tool_calls": list(calls)}


def send_photo(about):
    return {"name": "send_photo", "about": about}


def send_voice_note(text):
    return {"name": "send_voice_note", "text": text}


def in_order(*answers):
    """Each answer once, and the last from then on."""
    left = list(answers)
    return lambda _call: left.pop(0) if len(left) > 1 else left[0]


def rewording(**changes):
    """A model that puts a new word for each old one, and removes the sentence if that is empty."""

    def answer(call):
        rewrites = []
        for number, text in re.findall(r"(?m)^(\d+)\. (.*)", call.text):
            for old, new in changes.items():
                if old in text:
                    text = text.replace(old, new) if new else '""'
                    rewrites.append({"number": number, "text": json.loads(text)})
        return {"rewrites": rewrites}

    return answer


DEFAULTS = {
    "Plan": reply("hello!"),
    "Screening": {"flags": []},
    "Outline": {"days": [f"outline {number}" for number in range(7)]},
    "Day": {
        "blocks": [
            {"start": "09:00", "end": "17:00", "title": "Work", "availability_mode": "online"},
            {"start": "23:00", "end": "07:00", "title": "Sleep", "availability_mode": "offline"},
        ]
    },
    "Diary": {"days": [{"text": "A quiet day.", "mood": "calm"}]},
    "Description": "A ginger cat on a blue sofa.",
    "Transcript": "I passed my driving test.",
    "Speech": lambda _call: recording("audio/wav"),
    "Lessons": {"facts": []},
    "Rewording": {"rewrites": []},
    "Revision": {"verdict": "keep"},
    "Selection": {"indexes": [0, 1, 2]},
    "Biography": {
        "history": "Mira grew up by the sea.",
        "personality": "She is patient.",
        "daily_life": "She mends books.",
    },
    "Facts": {
        "facts": [
            {
                "statement": "Mira plays the cello.",
                "topics": [{"name": "Music", "category": "interest"}],
            }
        ]
    },
}


class Script(dict):
    """`script["Plan"] = answer`, where an answer may be a function of the call."""

    def __init__(self, model):
        super().__init__(DEFAULTS)
        self._model = model
        model.calls.clear()
        model.fail_embeddings = False
        model.respond = self._respond

    def _respond(self, call):
        answer = self[call.shape]
        return answer(call) if callable(answer) else answer

    def calls(self, shape=None):
        return [call for call in self._model.calls if shape in (None, call.shape)]

    def last_prompt(self, shape="Plan"):
        return self.calls(shape)[-1].text

    @contextmanager
    def holding(self, shape="Plan"):
        """Calls made inside the block get no answer until it ends. Gives an event: one has come."""
        asked, release, before = threading.Event(), threading.Event(), self[shape]

        def hold(call):
            asked.set()
            release.wait(120)
            return before(call) if callable(before) else before

        self[shape] = hold
        try:
            yield asked
        finally:
            if self[shape] is hold:
                self[shape] = before
            release.set()
