"""What a capable model is shown of its tools' answers. Pure."""

from collections.abc import Sequence

from pydantic_core import to_json

from app.conversations.store.tool_results import CallRecord, Status
from app.text.strings import one_line, share_out

_TOKENS_OF_ARGUMENTS = 150
_MAY_HAVE_RUN = "No answer came, so you do not know whether it took effect."
_ENDINGS: dict[Status, str] = {
    "answered": "It answered:",
    "error": "It gave an error:",
    "started": _MAY_HAVE_RUN,
    "unanswered": _MAY_HAVE_RUN,
    "unsent": "It could not be reached, and did nothing.",
}


def describe(results: Sequence[CallRecord], tokens: int) -> str:
    """No line of an answer can pass for a note, or for the user's."""
    answers = share_out([result.statement for result in results], tokens * 3 // 4)
    lines = []
    for result, answer in zip(results, answers, strict=True):
        notes = result.notes
        if notes.arguments is None:
            lines.append(f"You called {notes.tool}, for a message that has changed since.")
            continue
        arguments = one_line(to_json(notes.arguments).decode(), _TOKENS_OF_ARGUMENTS)
        lines.append(f"You called {notes.tool} with {arguments}. {_ENDINGS[notes.status]}")
        lines += [f"| {line}" for line in answer.splitlines() if line.strip()]
    return "\n".join(lines)
