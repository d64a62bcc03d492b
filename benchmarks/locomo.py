"""Reading a file in the format of LoCoMo (Maharana et al., ACL 2024)."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

# Category 5 asks about things that were never said.
ANSWERABLE = (1, 2, 3, 4)


@dataclass(frozen=True)
class Message:
    id: str
    role: str
    speaker: str
    text: str
    sent_at: datetime


@dataclass(frozen=True)
class Question:
    text: str
    category: int
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    name: str
    user: str
    persona: str
    messages: list[Message]
    questions: list[Question]


def read(path: Path) -> list[Conversation]:
    samples = json.loads(path.read_text(encoding="utf-8"))
    conversations = [_conversation(sample, number) for number, sample in enumerate(samples, 1)]
    if not (usable := [each for each in conversations if each.messages and each.questions]):
        raise ValueError("no conversation has both messages and a question with evidence")
    return usable


def _conversation(sample: dict[str, Any], number: int) -> Conversation:
    talk = sample["conversation"]
    sessions = [key for key in talk if re.fullmatch(r"session_\d+", key)]
    messages = [
        Message(
            said["dia_id"],
            "user" if said["speaker"] == talk["speaker_a"] else "persona",
            said["speaker"],
            said["text"],
            _instant(talk[f"{session}_date_time"]),
        )
        for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_")))
        for said in talk[session]
    ]
    questions = [
        Question(asked["question"], asked["category"], evidence)
        for asked in sample["qa"]
        if asked["category"] in ANSWERABLE and (evidence := _ids(asked["evidence"]))
    ]
    name = str(sample.get("sample_id", number))
    return Conversation(name, talk["speaker_a"], talk["speaker_b"], messages, questions)


def _instant(text: str) -> datetime:
    return datetime.strptime(text, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)


def _ids(evidence: list[str]) -> frozenset[str]:
    """An entry may hold several ids. One that names no message stays, and counts as a miss."""
    return frozenset(re.findall(r"[^\s;,]+", " ".join(evidence)))
