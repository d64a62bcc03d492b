"""What a capable model is told of the present. It follows the dialogue, which stays cached."""

from datetime import datetime, timedelta

from pydantic_core import to_json

from app.conversations.planning import sections
from app.conversations.planning.situation import Situation
from app.conversations.progress import Cause
from app.conversations.store.message import Message
from app.memory.models import Kind
from app.schedules.timetable import end_of, outcome_of
from app.text.dates.wording import WEEKDAYS, say_date, say_day, say_duration, say_moment
from app.text.strings import one_line, quoted, share_out

_WORTH_MENTIONING = timedelta(minutes=10)
_SOON = timedelta(minutes=90)
_MOST_OUTCOMES = 4
_IN_A_ROOM: dict[Cause, str] = {
    "addressed": "What follows was for you.{since} Answer as {name}, once for all of it.",
    "goes_on": "What follows is from someone you were talking with.{since} Answer as {name} if it"
    " was meant for you, and else be silent.",
    "joins_in": "Nobody has asked you, but what follows caught your eye.{since} Join in as {name}"
    " if you have something of your own to add, and else be silent.",
}
_SINCE = " The chat has gone on since, as shown above, so take that in, and repeat nobody."
_BETWEEN_PERSONAS = " Unless it needs an answer, let it rest, and leave room for the others."
_OPENER = (
    "Write to {user} first. Share something from your day, or pick up something that they told you."
    " Never ask again what you have asked and they have not answered. Do not mention their silence,"
    " say that you miss them, or make them feel that they owe you a reply."
)


def story(situation: Situation, tokens: int) -> str:
    if not (summary := situation.relationship.summary):
        return ""
    met = say_date(summary.occurred_at.astimezone(situation.user_zone))
    return f"You and {situation.user_name}, since {met}: {one_line(summary.statement, tokens // 2)}"


def relationship(situation: Situation, tokens: int) -> list[str]:
    """What is open between them, and her promises."""
    user, zone, found = situation.user_name, situation.user_zone, []
    if other := situation.relationship.summary_elsewhere:
        found.append(f"In your other chat with {user}: {one_line(other.statement, tokens // 3)}")
    for thread in situation.relationship.open_threads:
        matter, later = one_line(thread.statement, 60), ""
        if thread.metadata.get("date"):
            matter += f" ({say_day(thread.occurred_at.astimezone(zone))})"
            later = " Do not ask how it went yet."
        if thread in situation.threads_to_raise:
            found.append(f"Unless you have asked or been told, ask how this went: {matter}.")
        else:
            found.append(f"{user} has this coming: {matter}.{later}")
    for turn in situation.promised:
        then = _when(situation, turn.arrived_at) + (f", repeat {turn.repeat}" * bool(turn.repeat))
        found.append(f"You promised to text on {then}: {one_line(turn.context or '', 150)}")
    for event in situation.days.appointments(situation.now):
        then = _when(situation, event.occurred_at)
        found.append(f"You two have an appointment on {then}: {one_line(event.statement, 100)}")
    if situation.is_paused:
        found.append(f"{user} has asked you not to text first.")
    return found


def present(situation: Situation, context_tokens: int) -> list[str]:
    """Both clocks, her day, and why she is writing."""
    user, progress = situation.user_name, situation.turn.progress
    own_time, user_time = situation.clocks
    lines = [f"It is {say_moment(own_time)} for you and for {user}."]
    if user_time.utcoffset() != own_time.utcoffset():
        lines = [f"It is {say_moment(own_time)} for you. For {user} it is {say_moment(user_time)}."]
    lines += _her_day(situation) + _gaps(situation) + _elsewhere(situation, context_tokens)
    lines += sections.gestures(situation, sections.Pronouns("You", "your"))
    if situation.unopened_file:
        lines.append("Say so in your own way, and never guess what is in it.")
    if context := one_line(situation.turn.context or "", context_tokens):
        asked = f"{user} asked you to text now, and you promised to. It is about"
        why = asked if progress.is_asked_for else "You meant to write about this"
        lines.append(f"{why}: {context}")
    if situation.agenda().is_following_up and situation.settings.may_follow_up:
        lines.append("Do not call follow_up in this plan, or promise another text.")
    if progress.hint:
        lines.append(f"{user} would like this answer to be: {quoted(one_line(progress.hint, 150))}")
    for made in (fact for fact in situation.replaced if fact.kind == Kind.TOOL_CALL):
        if (arguments := made.metadata.get("arguments")) is not None:
            call = to_json({"name": made.statement, "arguments": arguments}).decode()
            lines.append(f"This call is under way. To keep it, make it again unchanged: {call}")
    if situation.is_crisis:
        lines.append(sections.CRISIS.format(user=situation.in_danger))
    return [*lines, *sections.corrections(situation), _cue(situation)]


def _her_day(situation: Situation) -> list[str]:
    now, days, progress = situation.now, situation.days, situation.turn.progress
    lines = [
        f"How it went today: {one_line(event.statement, 40)}. {one_line(outcome, 100)}"
        for event in days.events
        if end_of(event).astimezone(days.zone).date() == days.today
        and (outcome := outcome_of(event, now))
    ][-_MOST_OUTCOMES:]
    if situation.is_staying_up:
        return [*lines, f"You have put all else aside for {situation.user_name}, and you stay."]
    if doing := sections.doing(situation):
        lines.append(f"What you are doing right now: {'; '.join(doing)}.")
    if progress.availability and progress.availability.mode != "online":
        is_owed = progress.is_asked_for
        lines.append("You have stopped for this." if is_owed else "You have little time to text.")
    upcoming = (event for event in days.events if now < event.occurred_at <= now + _SOON)
    if event := next(upcoming, None):
        away = ", away from your phone" * (event.metadata["availability_mode"] == "offline")
        start = event.occurred_at.astimezone(days.zone)
        lines.append(f"Next for you, at {start:%H:%M}{away}: {one_line(event.statement, 40)}.")
    if mood := situation.lately.mood:
        lines.append(f"Your mood lately: {one_line(mood, 30)}.")
    return lines


def _gaps(situation: Situation) -> list[str]:
    user, new = situation.speaker, situation.new_messages
    written_at = new[0].occurred_at if new else situation.now
    earlier = [message for message in situation.history[-20:] if message.occurred_at <= written_at]
    lines = []
    silence = written_at - earlier[-1].occurred_at if earlier else timedelta()
    if silence > _WORTH_MENTIONING and not situation.turn.is_unprompted:
        lines.append(f"Before this, the chat was silent for {say_duration(silence)}.")
    if (delay := situation.now - written_at) > _WORTH_MENTIONING:
        # What "tomorrow" or "in an hour" means depends on when it was written.
        times = dict.fromkeys(_when(situation, one.occurred_at) for one in (new[0], new[-1]))
        lines.append(f"{user} wrote {say_duration(delay)} ago, and you are only answering now.")
        lines.append(f"Count any time that they name from when they wrote: {' to '.join(times)}.")
        if held_up_by := situation.turn.progress.held_up_by:
            lines.append(f"What kept you: {one_line(held_up_by, 40)}.")
    lateness = situation.now - situation.turn.arrived_at
    if situation.turn.progress.is_asked_for and lateness > _WORTH_MENTIONING:
        lines.append(f"The text that you promised is {say_duration(lateness)} late.")
    return lines


def _elsewhere(situation: Situation, tokens: int) -> list[str]:
    both, seat = f"You and {situation.user_name}", situation.in_rooms[-1:]
    in_room = [one for one in situation.in_rooms if one.conversation_id == seat[0].conversation_id]
    return [
        *_end_of_chat(situation, f"{both} are also in a group chat.", in_room, tokens),
        *_end_of_chat(situation, f"{both} also text on another app.", situation.elsewhere, tokens),
    ]


def _end_of_chat(situation: Situation, lead: str, lines: list[Message], tokens: int) -> list[str]:
    """Until this chat has moved on from it."""
    recent = situation.history[-sections.LOOKED_BACK // 2 :]
    has_moved_on = len(recent) < len(situation.history)
    said = [one for one in lines if not has_moved_on or one.occurred_at > recent[0].occurred_at]
    if not said:
        return []
    ago = say_duration(max(situation.now - said[-1].occurred_at, timedelta(minutes=1)))
    names = {"user": situation.user_name, "persona": "You"}
    texts = share_out([" ".join(one.text.split()) for one in said], tokens)
    shown = zip(said, map(quoted, texts), strict=True)
    heading = f"{lead} That chat's end, {ago} ago:"
    return [heading, *(f"- {one.speaker or names[one.role]}: {text}" for one, text in shown)]


def _cue(situation: Situation) -> str:
    """What to do now."""
    user = situation.user_name
    if situation.room and situation.new_messages:
        return _cue_in_a_room(situation)
    if situation.new_messages:
        # A model drifts from what it was told pages ago.
        return f"Answer as {situation.persona.display_name} to what {user} says next."
    if situation.turn.progress.sent:
        return "You were cut off in the middle of your reply. Finish it without repeating it."
    has_met = (
        situation.history
        or situation.elsewhere
        or situation.in_rooms
        or situation.relationship.summaries
    )
    if not (has_met or situation.has_spoken):
        return f"You and {user} have never spoken. Write the very first message."
    if situation.turn.is_unprompted:
        return _OPENER.format(user=user)
    if situation.history and situation.history[-1].role == "user":
        return f"Write to {user} about that alone. This is not your answer to their last message."
    return f"{user} has not written. You are the one who starts. Write to them."


def _cue_in_a_room(situation: Situation) -> str:
    notes, first = situation.turn.progress.in_room, situation.new_messages[0]
    has_moved_on = any(one.seq > first.seq for one in situation.history[-1:])
    cue = _IN_A_ROOM[notes.cause if notes else "addressed"]
    cue += _BETWEEN_PERSONAS if notes and notes.is_between_personas else ""
    return cue.format(name=situation.persona.display_name, since=_SINCE * has_moved_on)


def _when(situation: Situation, at: datetime) -> str:
    """With the time as a tool call has it."""
    local = at.astimezone(situation.user_zone)
    return f"{WEEKDAYS[local.weekday()]} {local:%Y-%m-%dT%H:%M}"
