"""Promises and nights as tests use them."""

from tests.support.script import reply

NIGHTS = {
    "blocks": [
        {
            "title": "Asleep",
            "days": "daily",
            "start": "23:00",
            "end": "07:00",
            "availability_mode": "offline",
        }
    ]
}


def calling(*calls, text="will do"):
    return reply(text) | {"tool_calls": list(calls)}


def follow_up(at, about="the parcel", **more):
    return {"name": "follow_up", "at": at, "about": about, **more}


def follow_ups(chat, status="scheduled"):
    """Soonest first."""
    found = [turn for turn in chat.all("/turns", kind="follow_up") if turn["status"] == status]
    return sorted(found, key=lambda turn: turn["expected_at"] or "")
