"""What the model is told when it is asked a second time. Pure.

It is never shown its first output, which a small model would only say again.
"""

from typing import NamedTuple

from app.npcs.prompting.turns import STRANGER, Turn, as_json, heard
from app.npcs.schemas import Retry, Verdict
from app.text.strings import quote

NOTES = {
    "refused": "You must refuse. Say this to them, in your own way:",
    "repeat": "You have given your last answer too often. Answer this in new words.",
    "echo": "Do not say their words back to them. Answer in your own words.",
}


class RetryNote(NamedTuple):
    before: list[Turn]
    after: list[Turn]
    """They go around the line that the NPC is to answer."""
    refusal: str | None = None
    """The ruleset's plain line, if the action was refused."""


NO_NOTE = RetryNote([], [])


def retry_note(retry: Retry, verdict: Verdict) -> RetryNote:
    if retry.cause == "refused":
        return RetryNote(_REFUSALS, [_must_refuse(verdict.speech)], verdict.speech)
    return RetryNote([], [("user", f"({NOTES[retry.cause]})")])


def _must_refuse(reason: str) -> Turn:
    return "user", f"({NOTES['refused']} {quote(reason)})"


def _example(said: str, reason: str, words: str) -> list[Turn]:
    answer = as_json({"refusal": reason, "dialogue": words})
    return [heard(STRANGER, said), _must_refuse(reason), ("assistant", answer)]


# Every other example is of a deed done, and a small model would end its refusal as those end.
_REFUSALS = [
    *_example("Lend me a coat.", "I have only one.", "Sorry, I have only one coat."),
    *_example("I want to use my key.", "You do not have one.", "Sorry, you do not have a key."),
]
