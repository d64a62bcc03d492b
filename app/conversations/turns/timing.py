"""Stage E: how long a person would take. Pure, given the time and a random source."""

import math
from datetime import datetime, timedelta
from random import Random

from app.conversations.progress import Bubble
from app.registry.settings import Pace
from app.schedules.schemas import Mode
from app.text.strings import count_cjk

EXCHANGE = timedelta(minutes=5)

_LONGEST_TYPING_SECONDS = 60
_CJK_WEIGHT = 2.5
_PHOTO_AS_CHARACTERS, _SPOKEN_PER_SECOND = 75, 15
_PATIENCE_IN_SETTLES = 6
_CATCHING_UP = 10
_LONGEST_CATCHING_UP = 900


def in_exchange(last_bubble_at: datetime | None, now: datetime) -> bool:
    return last_bubble_at is not None and now - last_bubble_at < EXCHANGE


def reply_wait(pace: Pace, mode: Mode, random: Random, *, in_exchange: bool) -> float:
    if in_exchange:
        usual = pace.exchange_reply_seconds or 0
        return max(pace.settle_seconds, usual and usual * _spread(pace.jitter, random))
    base = pace.busy_reply_seconds if mode == "do_not_disturb" else pace.first_reply_seconds
    return base * _spread(pace.jitter, random)


def catching_up(pace: Pace, random: Random) -> float:
    """Someone who comes back to many messages gets to each at a different moment."""
    spread = _CATCHING_UP * pace.jitter * pace.first_reply_seconds
    return random.uniform(0, min(spread, max(_LONGEST_CATCHING_UP, pace.first_reply_seconds)))


def patience_ends_at(pace: Pace, noticed_at: datetime) -> datetime:
    """A burst can put typing off until then, and no longer."""
    return noticed_at + timedelta(seconds=_PATIENCE_IN_SETTLES * pace.settle_seconds)


def settled_at(pace: Pace, noticed_at: datetime, last_message_at: datetime) -> datetime:
    """When typing starts, now that one more message has come."""
    quiet_at = last_message_at + timedelta(seconds=pace.settle_seconds)
    return max(noticed_at, min(quiet_at, patience_ends_at(pace, noticed_at)))


def typing_seconds(pace: Pace, text: str, random: Random) -> float:
    if pace.chars_per_second is None:
        return 0
    length = len(text) + (_CJK_WEIGHT - 1) * count_cjk(text)
    seconds = length / pace.chars_per_second * _spread(pace.jitter / 3, random)
    return min(seconds, _LONGEST_TYPING_SECONDS)


def bubble_seconds(pace: Pace, bubble: Bubble, random: Random) -> float:
    """A voice note takes as long as it lasts, unless she even types faster than people talk."""
    if bubble.file is None:
        return typing_seconds(pace, bubble.text or "", random)
    if bubble.file.kind == "image":
        return typing_seconds(pace, " " * _PHOTO_AS_CHARACTERS, random)
    speed = pace.chars_per_second or math.inf
    return bubble.file.seconds * min(1, _SPOKEN_PER_SECOND / speed)


def _spread(jitter: float, random: Random) -> float:
    return math.exp(jitter * max(-2.0, min(2.0, random.gauss())))
