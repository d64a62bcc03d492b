"""Promises read from words, since a small model calls no tools.

They are settled before it writes, and she confirms each in a fixed line. So she names the time that
was booked, and asks when only part of a time could be read.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from app.conversations.agenda import Promise, RefusedError
from app.conversations.plan import (
    DropPromise,
    FollowUp,
    MakeAppointment,
    PauseOpeners,
    Repeat,
    ResumeOpeners,
    ToolCall,
)
from app.conversations.planning.situation import Situation
from app.runtime import Runtime
from app.small.examples import by_example
from app.small.replies import phrases
from app.small.times import is_read_whole, mentions_moment, moment_named
from app.text.dates.phrases import phrases_in
from app.text.dates.wording import MONTHS, WEEKDAYS
from app.text.strings import plain_letters

REMINDER = "Remind "

_ASKS_WHEN = "When exactly? Give me a time, like 6:30pm."
CANNOT = "Sorry, I can't promise that."
_USUAL_APPOINTMENT = timedelta(hours=1)
_CLAUSE_END = re.compile(r"(?<=[a-z0-9]{2}[.!?,]) |(?<=\d[.!?,]) |\n")
_REQUESTS = (phrases.ASKS_FOR_A_TEXT, phrases.MEETS, phrases.MOVES)
_REPEATS = {"daily": "day", "weekdays": "weekday", "weekly": "week", "monthly": "month"}


class Wish(BaseModel):
    wants: Literal["a text later", "to meet", "to cancel", "no more texts", "nothing"]


_TASK = "You say what a text message asks its reader for, as JSON."
_EXAMPLES = (
    ("remind me at 5 to buy milk", "a text later"),
    ("my mum will text me at 6", "nothing"),
    ("let's talk on friday at 8", "to meet"),
    ("never mind, don't text me at 5", "to cancel"),
    ("can you message me in an hour?", "a text later"),
    ("why didn't you text me yesterday at 9", "nothing"),
    ("don't message me until monday", "no more texts"),
    ("actually make it 7", "a text later"),
)


@dataclass(frozen=True)
class Decision:
    calls: list[ToolCall] = field(default_factory=list)
    line: str = ""
    """What she says of it."""


async def decide(runtime: Runtime, situation: Situation) -> Decision:
    """The model is asked what the user wants, but only if their words suggest a promise."""
    text = situation.said[-phrases.MOST_READ :]
    said, has_promised = plain_letters(text), bool(_promises(situation))
    if any(map(phrases.ASKS_TO_STOP.fullmatch, _CLAUSE_END.split(said))):
        return Decision([PauseOpeners(name="pause_openers")])
    if situation.is_paused and phrases.ASKS_TO_RESUME.search(said):
        return Decision([ResumeOpeners(name="resume_openers")])
    if request := _request_awaiting_a_time(situation):
        answer = re.sub(r"^(?=\d{1,4}\b)", "at ", said)
        if mentions_moment(answer):
            return await asyncio.to_thread(_book, situation, request, answer)
    is_request = any(p.search(said) for p in _REQUESTS if has_promised or p is not phrases.MOVES)
    calls_off = phrases.CALLS_OFF.search(said)
    is_timed = (is_request or calls_off) and mentions_moment(said)
    is_foreign = phrases.ASKS_IN_ANOTHER_LANGUAGE.search(said)
    is_called_off = has_promised and calls_off
    if not (is_timed or is_foreign or is_called_off or phrases.NEEDS_A_TIME.search(said)):
        return Decision()
    match await _ask(runtime, text):
        case "to cancel" | "no more texts" if calls_off:
            return await asyncio.to_thread(_call_off, situation, said)
        case "a text later" if is_foreign:
            # Its time cannot be read. The call is refused, and a notice tells the user.
            return Decision([FollowUp(name="follow_up", at="", about="", user_asked=True)])
        case "a text later" | "to meet" if is_request:
            return await asyncio.to_thread(_book, situation, text, "")
    return Decision()


def book_her_own(situation: Situation, lines: Sequence[str]) -> tuple[list[str], list[ToolCall]]:
    """An "I'll text you at six" of her own is booked, or else it is not said."""
    kept, calls = [], list[ToolCall]()
    for line in lines:
        if phrases.HER_PROMISE.search(plain := plain_letters(line)) and mentions_moment(plain):
            at = moment_named(plain, situation.now, situation.user_zone)
            when = _wall_time(situation, at) if at else ""
            call = FollowUp(name="follow_up", at=when, about=f'Having said "{line}"')
            is_new = at not in [promise.at for promise in _promises(situation)]
            if is_new and not (is_read_whole(plain) and _is_allowed(situation, call)):
                continue
            calls += [call] * is_new
        kept.append(line)
    return kept, calls


def says_more(situation: Situation) -> bool:
    """The message holds something besides its request."""
    patterns = (*_REQUESTS, phrases.CALLS_OFF)
    clauses = _CLAUSE_END.split(plain_letters(situation.said[-phrases.MOST_READ :]))
    rest = [one for one in clauses if not any(pattern.search(one) for pattern in patterns)]
    return len(" ".join(rest).split()) > 3 and not _request_awaiting_a_time(situation)


def speaks_of_it(line: str) -> bool:
    """The model's own word on the promise may differ from what was decided."""
    plain = plain_letters(line)
    return mentions_moment(plain) or any(
        p.search(plain) for p in (phrases.AGREES, phrases.HER_PROMISE)
    )


def _request_awaiting_a_time(situation: Situation) -> str:
    """What the user had asked for, if she has just asked when."""
    if [text.lower() for text in situation.last_reply[-1:]] != [_ASKS_WHEN.lower()]:
        return ""
    theirs = (
        one.text[-phrases.MOST_READ :] for one in situation.history[:-9:-1] if one.role == "user"
    )
    return next((text for text in theirs if request_in(text)), "")


def request_in(text: str) -> str:
    clauses = reversed(_CLAUSE_END.split(text))
    return next(
        (one for one in clauses if any(p.search(plain_letters(one)) for p in _REQUESTS)), ""
    )


def _book(situation: Situation, text: str, answer: str) -> Decision:
    """`answer` is the time, if she had to ask for it."""
    request = request_in(text) or text
    plain, subject = plain_letters(request), phrases.SUBJECT.search(request)
    promises, is_move = _promises(situation), bool(phrases.MOVES.search(plain_letters(text)))
    moved = promises[-1] if promises and is_move and not subject else None
    when = plain_letters(phrases.SUBJECT.sub(" ", request if mentions_moment(plain) else text))
    if answer:
        days = [] if phrases_in(answer) or not phrases_in(when) else phrases_in(when)
        when = " ".join([answer, *(day.words for day in days)])
    said = f"{plain_letters(text)} {answer}"
    repeat = next((name for name, words in phrases.REPEATS.items() if words.search(said)), None)
    when = phrases.REPEATS[repeat].sub("", when) if repeat else when
    # In "my exam is tomorrow, text me at six", the day is anyone's guess.
    lacks_its_day = (
        not answer and phrases_in(text) and not phrases_in(plain) and " in " not in plain
    )
    is_unsure = not is_read_whole(when) or (lacks_its_day and mentions_moment(plain))
    at = moment_named(when, situation.new_messages[-1].occurred_at, situation.user_zone)
    is_a_length_of_time = re.search(r"\bin |\d ?[hm]\w*\b(?<![ap]m)", when)
    if moved and at and not phrases_in(when) and not is_a_length_of_time:
        at = _on_the_same_day(situation, when, moved.at) or at

    agenda, replaces = situation.agenda(), moved and _wall_time(situation, moved.at)
    is_meeting = (
        moved in agenda.appointments if moved else not phrases.ASKS_FOR_A_TEXT.search(plain)
    )
    if not moved and agenda.why_not("make_appointment" if is_meeting else "follow_up"):
        return Decision(line=CANNOT)
    if at is None or is_unsure:
        return Decision(line=_ASKS_WHEN)
    start = _wall_time(situation, at)
    call: FollowUp | MakeAppointment
    if is_meeting:
        title = (
            moved.about if moved else f"Chatting with {situation.settings.user_name or 'a friend'}"
        )
        end = _wall_time(situation, at + _USUAL_APPOINTMENT)
        call = MakeAppointment(
            name="make_appointment", title=title, start=start, end=end, replaces=replaces
        )
        line = f"Ok, talk to you {_in_words(situation, at)}."
    else:
        repeat = repeat or next(
            (t.repeat for t in situation.promised if moved and t.id == moved.id), None
        )
        about = moved.about if moved else about_of(situation.speaker, subject and subject[0], plain)
        call = FollowUp(
            name="follow_up",
            at=start,
            about=about,
            user_asked=True,
            repeat=repeat,
            replaces=replaces,
        )
        line = f"Ok, I'll text you {_in_words(situation, at, repeat)}."
    return Decision([call], line) if _is_allowed(situation, call) else Decision(line=_ASKS_WHEN)


def _call_off(situation: Situation, said: str) -> Decision:
    at = moment_named(said, situation.now, situation.user_zone)
    if at and re.search(r"\b(?:until|till)\b", said):
        pause = PauseOpeners(name="pause_openers", until=_wall_time(situation, at))
        return Decision([pause] if _is_allowed(situation, pause) else [])
    promises = _promises(situation)
    if at:
        day = at.astimezone(situation.user_zone).date()
        that_day = [one for one in promises if one.at.astimezone(situation.user_zone).date() == day]
        promises = [one for one in promises if one.at == at] or that_day * (not is_read_whole(said))
    if len(promises) > 1 and (words := {word for word in said.split() if len(word) > 3}):
        promises = [one for one in promises if words & {*one.about.lower().split()}] or promises
    if not promises:
        return Decision()
    last = promises[-1]
    call = DropPromise(name="drop_promise", at=_wall_time(situation, last.at), about=last.about)
    return Decision([call], f"Ok, not {_in_words(situation, last.at)} then.")


def about_of(user: str, subject: str | None, request: str) -> str:
    if subject:
        return f"{REMINDER}{user} " + re.sub(r"(?i)\bmy\b", "their", subject)
    return f"Waking {user} up" if "wake" in request else f"{user} asked for a text at this time"


def _on_the_same_day(situation: Situation, when: str, old: datetime) -> datetime | None:
    """ "Make it 7" keeps the day, and means the 7 that is nearer to the old time."""
    zone = situation.user_zone
    midnight = old.astimezone(zone).replace(hour=0, minute=0, second=0)
    first = moment_named(when, midnight, zone)
    readings = [at for at in (first, first and moment_named(when, first, zone)) if at]
    return min(
        (at for at in readings if at > situation.now), key=lambda at: abs(at - old), default=None
    )


def _promises(situation: Situation) -> list[Promise]:
    """The one made last comes last."""
    agenda = situation.agenda()
    made_at = {
        e.id: e.created_at or situation.now for e in situation.days.appointments(situation.now)
    }
    made_at |= {turn.id: turn.created_at for turn in situation.promised}
    return sorted([*agenda.follow_ups, *agenda.appointments], key=lambda one: made_at[one.id])


def _is_allowed(situation: Situation, call: FollowUp | MakeAppointment | PauseOpeners) -> bool:
    try:
        situation.agenda().apply(call)
    except RefusedError:
        return False
    return True


def _wall_time(situation: Situation, at: datetime) -> str:
    return at.astimezone(situation.user_zone).isoformat(timespec="seconds")


def _in_words(situation: Situation, at: datetime, repeat: Repeat | None = None) -> str:
    local = at.astimezone(situation.user_zone)
    minutes = f":{local:%M}" if local.minute else ""
    clock = f"at {local.hour % 12 or 12}{minutes}{'am' if local.hour < 12 else 'pm'}"
    day = f"on {WEEKDAYS[local.weekday()]} {local.day} {MONTHS[local.month - 1]} "
    day = {0: "", 1: "tomorrow "}.get((local.date() - situation.clocks[1].date()).days, day)
    return f"{day}{clock}" + (f", and then every {_REPEATS[repeat]}" if repeat else "")


async def _ask(runtime: Runtime, text: str) -> str:
    """In the background's slot, where a local model keeps the conversation that it has read."""
    examples = {example: {"wants": wants} for example, wants in _EXAMPLES}
    prompt = by_example(_TASK, examples, " ".join(text.split()))
    answer = await runtime.models.chat.generate(prompt, Wish, max_tokens=20, background=True)
    return answer.value.wants
