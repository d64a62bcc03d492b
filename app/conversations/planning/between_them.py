"""What stands between her and this user: their story, what is open, and her promises. Pure.

These change after almost every exchange, so they follow the dialogue, where no cache is lost.
"""

from datetime import datetime

from app.conversations.planning.situation import Situation
from app.kit.text import one_line
from app.kit.words import WEEKDAYS, say_date, say_day
from app.memory.models import Fact


def lines(situation: Situation, tokens: int) -> list[str]:
    user, found = situation.user_name, []
    if summary := situation.relationship.summary:
        met = say_date(summary.occurred_at.astimezone(situation.user_zone))
        found.append(f"You and {user}, since {met}: {one_line(summary.statement, tokens // 2)}")
    for thread in situation.relationship.open_threads:
        matter = f"{one_line(thread.statement, 60)}{_day_of(situation, thread)}"
        if thread in situation.threads_to_raise:
            found.append(f"Unless {user} has told you already, ask how this went: {matter}.")
        else:
            found.append(f"{user} has this coming: {matter}.")
    for turn in situation.promised:
        about = one_line(turn.context or "", 30)
        found.append(f"You promised to text on {_when(situation, turn.arrived_at)}: {about}")
    for event in situation.days.appointments(situation.now):
        title = one_line(event.statement, 30)
        found.append(
            f"You two have an appointment on {_when(situation, event.occurred_at)}: {title}"
        )
    if situation.is_paused:
        found.append(f"{user} has asked you not to text first.")
    return found


def wall_time(situation: Situation, at: datetime) -> str:
    """As a tool call has it."""
    return f"{at.astimezone(situation.user_zone):%Y-%m-%dT%H:%M}"


def _day_of(situation: Situation, thread: Fact) -> str:
    day = thread.occurred_at.astimezone(situation.user_zone)
    return f" ({say_day(day)})" if thread.metadata.get("date") else ""


def _when(situation: Situation, at: datetime) -> str:
    return f"{WEEKDAYS[at.astimezone(situation.user_zone).weekday()]} {wall_time(situation, at)}"
