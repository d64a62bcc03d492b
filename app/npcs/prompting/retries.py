"""What the model is told when it is asked a second time. Pure."""

from typing import NamedTuple

from app.npcs.schemas import Retry, Verdict

NOTES = {
    "refused": "You must refuse. Tell them no, and give this reason:",
    "repeat": "You have given your last answer too often. Answer this in new words.",
    "echo": "Do not say their words back to them. Answer in your own words.",
}


class RetryNote(NamedTuple):
    text: str
    refusal: str | None
    """The ruleset's line, if the action was refused."""


def retry_note(retry: Retry, verdict: Verdict) -> RetryNote:
    """It never quotes the first output, which a small model would only say again."""
    if retry.cause == "refused":
        return RetryNote(f"({NOTES['refused']} {verdict.speech})", verdict.speech)
    return RetryNote(f"({NOTES[retry.cause]})", None)
