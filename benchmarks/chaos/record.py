"""What a run leaves for the checker."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

Json = dict[str, Any]

CHARS_PER_SECOND = 60


def chat_of(event: Json) -> str:
    """Its room or its conversation. No two in a run have the same id."""
    return str(event.get("room_id") or event["conversation_id"])


class Label(NamedTuple):
    """A bubble's whole text, which says where the model meant it to go."""

    plan: int
    place: int
    of: int

    def __str__(self) -> str:
        return f"plan {self.plan}, bubble {self.place} of {self.of}"

    @classmethod
    def read(cls, text: str) -> Self:
        """A reminder that went out in its own words is the one bubble of plan 0."""
        found = re.fullmatch(r"plan (\d+), bubble (\d+) of (\d+)", text)
        return cls(*map(int, found.groups())) if found else cls(0, 1, 1)


class Plan(NamedTuple):
    """The words behind a plan, since its bubbles must not repeat them."""

    booked: list[str]
    reminded_of: list[str]


@dataclass
class Regeneration:
    old_turn_id: str
    new_turn_id: str
    left_no_reply: bool = False
    """Just after it was accepted, the conversation had neither the old reply nor the new."""


@dataclass
class Correction:
    persona_id: str
    old_id: str
    old_statement: str
    statement: str
    began_at: float
    ended_at: float
    is_erased: bool = False
    """The old wording was then erased."""


@dataclass
class Stream:
    """With no conversation or room, the global stream."""

    persona_id: str | None = None
    conversation_id: str | None = None
    events: list[Json] = field(default_factory=list)
    arrivals: dict[int, float] = field(default_factory=dict)
    """When each event first came, by its id, in seconds since the epoch."""
    connections: int = 0
    room_id: str | None = None

    def last(self, type_: str, having: str = "id") -> Json | None:
        found = (event["data"] for event in reversed(self.events) if event["type"] == type_)
        return next((data for data in found if data[having]), None)

    def should_hear(self, event: Json) -> bool:
        if self.room_id:
            return event.get("room_id") == self.room_id
        if self.conversation_id is None:
            return True
        if event["type"] == "availability.changed" and event["conversation_id"] is None:
            return bool(event["persona_id"] == self.persona_id)
        return bool(event["conversation_id"] == self.conversation_id)


@dataclass
class Record:
    rooms: dict[str, list[str]] = field(default_factory=dict)
    """Each room's personas."""

    # What the clients saw as it happened.
    accepted: list[Json] = field(default_factory=list)
    """The message in each 2xx answer, so one that was repeated is here twice."""
    edits: dict[str, str] = field(default_factory=dict)
    """The text of each edit that was confirmed, by its message's id."""
    deletions: set[str] = field(default_factory=set)
    regenerations: list[Regeneration] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    uploads: dict[str, bytes] = field(default_factory=dict)
    streams: list[Stream] = field(default_factory=list)
    delivered: list[Json] = field(default_factory=list)
    """What the webhook's receiver accepted, with any repeats."""
    statuses: Counter[int] = field(default_factory=Counter)
    retries: int = 0

    # What the model did.
    plans: dict[int, Plan] = field(default_factory=dict)
    asked_too_late: set[str] = field(default_factory=set)
    """The words of reminders that it would not promise, since their time had come."""

    # What a poll found at the end.
    log: list[Json] = field(default_factory=list)
    messages: dict[str, list[Json]] = field(default_factory=dict)
    """By conversation or room, oldest first."""
    copies: dict[tuple[str, str], list[Json]] = field(default_factory=dict)
    """What each persona has of a room, by the room's id and hers."""
    turns_in_rooms: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    waiting: list[Json] = field(default_factory=list)
    """The follow-ups that are still to come."""
    facts: list[Json] = field(default_factory=list)
    """What was learned or corrected, with its history."""
    tables_by_word: dict[str, set[str]] = field(default_factory=dict)

    faults: Counter[str] = field(default_factory=Counter)
    crashes: list[str] = field(default_factory=list)
    """Replicas that were found dead when no fault had killed them."""
    seconds_of_load: float = 0

    def stored(self, role: str) -> list[Json]:
        return [m for messages in self.messages.values() for m in messages if m["role"] == role]

    def bubbles_by_turn(self) -> dict[str, list[Json]]:
        by_turn: dict[str, list[Json]] = {}
        for bubble in self.stored("persona"):
            by_turn.setdefault(bubble["turn_id"], []).append(bubble)
        return by_turn

    def all_heard(self) -> list[Json]:
        """Each event once, whether or not it is still in the log."""
        streamed = (event for stream in self.streams for event in stream.events)
        return list(
            {event["id"]: event for event in (*self.log, *self.delivered, *streamed)}.values()
        )

    def answers(self) -> list[tuple[str, str]]:
        """A persona's id and a message's, for each turn that answered it with a bubble."""
        spoke = self.bubbles_by_turn()
        return [
            (turn["persona_id"], message_id)
            for turn in self.endings()
            if turn["id"] in spoke
            for message_id in turn["message_ids"]
        ]

    def endings(self) -> list[Json]:
        """Each turn as its last event shows it."""
        events = (event for event in self.log if event["type"].startswith("turn."))
        turns = (event["data"] | {"persona_id": event["persona_id"]} for event in events)
        return [turn for turn in turns if turn.get("ended_at")]
