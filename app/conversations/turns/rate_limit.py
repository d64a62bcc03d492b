"""The limit on messages a minute."""

import math
from datetime import datetime, timedelta
from typing import Protocol

from app.conversations.care.notices import crisis_notice
from app.conversations.care.wording import Reader
from app.kit.errors import TooManyError
from app.runtime import Runtime

_MINUTE = timedelta(minutes=1)


class Counted(Protocol):
    minute_began_at: datetime | None
    sent_this_minute: int


def count_message(
    runtime: Runtime, row: Counted, limit: int, subject: str, in_danger: Reader | None
) -> None:
    """`subject` begins the error's sentence. Someone in danger gets their notice with it."""
    now = runtime.clocks.wall.now()
    if row.minute_began_at is None or not timedelta() <= now - row.minute_began_at < _MINUTE:
        row.minute_began_at, row.sent_this_minute = now, 0
    row.sent_this_minute += 1
    if row.sent_this_minute > limit:
        notice = in_danger and crisis_notice(runtime, in_danger, runtime.clocks.story.now())
        raise TooManyError(
            "too_many_messages",
            f"{subject} {limit} messages a minute at most. This one was not stored.",
            notice and {"notices": [notice.model_dump(mode="json")]},
            retry_after=math.ceil((row.minute_began_at + _MINUTE - now).total_seconds()),
        )
