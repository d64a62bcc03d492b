"""When the persona may next write unasked. Pure."""

from datetime import datetime, timedelta

from app.conversations.models import Conversation
from app.registry.settings import Settings
from app.text.dates.wall_time import span_on, to_minutes

DAY = timedelta(days=1)

_LONGEST_WAIT_SECONDS = 10 * 365 * 86_400


def next_check_in(conversation: Conversation, settings: Settings, now: datetime) -> datetime | None:
    policy = settings.proactive
    if settings.minor or not policy.enabled or not policy.max_per_day:
        return None
    if conversation.unanswered_openers >= policy.max_unanswered:
        return None
    activity = (conversation.last_user_at, conversation.last_persona_at, *conversation.opener_times)
    silent_since = max(filter(None, activity), default=conversation.created_at)
    wait = policy.after_silence_seconds * 2**conversation.unanswered_openers
    earliest = max(now, silent_since + timedelta(seconds=min(wait, _LONGEST_WAIT_SECONDS)))
    if conversation.is_paused_at(earliest):
        if conversation.paused_until is None:
            return None
        earliest = conversation.paused_until
    if len(conversation.opener_times) >= policy.max_per_day:
        earliest = max(earliest, conversation.opener_times[-policy.max_per_day] + DAY)
    return after_quiet_hours(earliest, settings)


def after_quiet_hours(at: datetime, settings: Settings) -> datetime:
    quiet, zone = settings.proactive.quiet_hours, settings.zone
    if quiet is None or quiet.start == quiet.end:
        return at
    today = at.astimezone(zone).date()
    for day in (today - DAY, today):
        start, end = span_on(day, to_minutes(quiet.start), to_minutes(quiet.end), zone)
        if start <= at < end:
            return end
    return at
