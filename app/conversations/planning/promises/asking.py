"""Promises read from words. A small model, which calls no tools, is asked what the user wants."""

import asyncio
import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from app.adapters.ports import ChatMessage
from app.conversations.plan import (
    DropPromise,
    FollowUp,
    MakeAppointment,
    PauseOpeners,
    ToolCall,
)
from app.conversations.planning.between_them import wall_time
from app.conversations.planning.promises import phrases
from app.conversations.planning.prompts import user_of
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.kit.text import plain_letters, sentences
from app.runtime import Runtime
from app.spoken.phrases import phrases_in
from app.spoken.times import mentions_moment, moment_named

REMINDER = "Remind "

_USUAL_APPOINTMENT = timedelta(hours=1)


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


async def ask_for_calls(
    runtime: Runtime, situation: Situation, recorder: Recorder
) -> list[ToolCall]:
    """Only if the user's words suggest one."""
    text, has_promised = _request_in(situation), bool(_promised_times(situation))
    said = plain_letters(text)
    patterns = [phrases.ASKS_FOR_A_TEXT, phrases.MEETS, phrases.CALLS_OFF]
    patterns += [phrases.CHANGES] if has_promised else []
    is_timed = any(pattern.search(said) for pattern in patterns) and mentions_moment(said)
    if not (is_timed or (has_promised and phrases.CALLS_OFF.search(said))):
        return []
    wish = "to cancel" if phrases.calls_off_a_text(said) else await _ask(runtime, text, recorder)
    at = await _moment(situation, said, situation.new_messages[-1].occurred_at)
    return _calls_for(situation, wish, text, at)


async def calls_in_reply(situation: Situation, reply: Sequence[str]) -> list[ToolCall]:
    """Any model may say "I'll text you at six", or "seven it is", and call nothing."""
    text = _request_in(situation)
    said = plain_letters(text)
    is_moving = bool(situation.promised and phrases.MOVES_TO.search(said))
    for hers in (sentence for bubble in reply for sentence in sentences(bubble)):
        plain = plain_letters(hers)
        if is_moving and phrases.AGREES.search(plain) and mentions_moment(said):
            at = await _moment(situation, said, situation.now)
            return [_promise(situation, "a text later", text, at)] if at else []
        if phrases.HER_PROMISE.search(plain) and mentions_moment(plain):
            is_asked = phrases.ASKS_FOR_A_TEXT.search(said)
            # She may leave out the day that the user gave.
            timed = said if is_asked and phrases_in(said) and not phrases_in(plain) else ""
            at = await _moment(situation, f"{timed} {plain}", situation.now)
            if at is None or at in _promised_times(situation):
                continue
            about = _about(situation, text) if is_asked else f'Having said "{hers}"'
            return [FollowUp(name="follow_up", at=_exactly(situation, at), about=about)]
    return []


def _request_in(situation: Situation) -> str:
    """The sentence that asks for a text, if it has its own time, and else all that was said."""
    text = situation.said[-phrases.MOST_READ :]
    for part in reversed(re.split(r"(?<=[a-z0-9]{2}[.!?]) |(?<=\d[.!?]) |\n", text)):
        if phrases.ASKS_FOR_A_TEXT.search(plain := plain_letters(part)) and mentions_moment(plain):
            return (
                part if not phrases.CHANGES.search(plain_letters(text)) else " ".join(text.split())
            )
    return " ".join(text.split())


def _calls_for(situation: Situation, wish: str, text: str, at: datetime | None) -> list[ToolCall]:
    promised = _promised_times(situation)
    match wish:
        case "to cancel" | "no more texts" if at and re.search(r"(?i)\b(?:until|till)\b", text):
            return [PauseOpeners(name="pause_openers", until=wall_time(situation, at))]
        case "to cancel" | "no more texts" if promised:
            return [
                DropPromise(
                    name="drop_promise",
                    at=wall_time(situation, at if at in promised else promised[-1]),
                )
            ]
        case "a text later" | "to meet" if at:
            return [_promise(situation, wish, text, at)]
    return []


def _promise(situation: Situation, wish: str, text: str, at: datetime) -> ToolCall:
    said = plain_letters(text)
    is_change = phrases.changes_a_plan(said)
    latest = max(situation.promised, key=lambda turn: turn.created_at, default=None)
    made = situation.days.appointments(situation.now)
    if is_change and (latest or made) and not phrases_in(said) and " in " not in f" {said}":
        # "make it 7" keeps the day.
        old = latest.arrived_at if latest else made[-1].occurred_at
        day = wall_time(situation, old)[:10]
        at = _nearest_reading(situation, day, at, old)
    if (wish == "to meet" and not phrases.ASKS_FOR_A_TEXT.search(said)) or (
        is_change and made and not latest
    ):
        start, end = (wall_time(situation, one) for one in (at, at + _USUAL_APPOINTMENT))
        replaces = wall_time(situation, made[-1].occurred_at) if is_change and made else None
        title = f"Chatting with {situation.settings.user_name or 'a friend'}"
        return MakeAppointment(
            name="make_appointment", title=title, start=start, end=end, replaces=replaces
        )
    about = latest.context if is_change and latest and latest.context else _about(situation, text)
    return FollowUp(name="follow_up", at=_exactly(situation, at), about=about, user_asked=True)


def _about(situation: Situation, text: str) -> str:
    user = user_of(situation, small=True)
    if subject := phrases.SUBJECT.search(text):
        return f"{REMINDER}{user} " + re.sub(r"(?i)\bmy\b", "their", subject[0])
    return (
        f"Waking {user} up" if "wake" in text.lower() else f"{user} asked for a text at this time"
    )


def _nearest_reading(situation: Situation, day: str, at: datetime, old: datetime) -> datetime:
    same_day = datetime.fromisoformat(day + wall_time(situation, at)[10:])
    readings = (same_day + timedelta(hours=hours) for hours in (-12, 0, 12))
    moments = (one.replace(tzinfo=situation.user_zone) for one in readings)
    return min(
        (one for one in moments if one > situation.now), key=lambda one: abs(one - old), default=at
    )


def _promised_times(situation: Situation) -> list[datetime]:
    """The one made last comes last."""
    made = [(turn.created_at, turn.arrived_at) for turn in situation.promised]
    made += [
        (event.created_at or situation.now, event.occurred_at)
        for event in situation.days.appointments(situation.now)
    ]
    return [at for _, at in sorted(made)]


async def _moment(situation: Situation, text: str, said_at: datetime) -> datetime | None:
    return await asyncio.to_thread(moment_named, text, said_at, situation.user_zone)


def _exactly(situation: Situation, at: datetime) -> str:
    return at.astimezone(situation.user_zone).isoformat(timespec="seconds")


async def _ask(runtime: Runtime, text: str, recorder: Recorder) -> str:
    """In the background's slot, where a local model keeps the conversation that it has read."""
    prompt: list[ChatMessage] = [{"role": "system", "content": _TASK}]
    for example, wants in _EXAMPLES:
        prompt.append({"role": "user", "content": example})
        prompt.append({"role": "assistant", "content": json.dumps({"wants": wants})})
    prompt.append({"role": "user", "content": text})
    answer = await runtime.models.chat.generate(prompt, Wish, max_tokens=20, background=True)
    recorder.usage += answer.usage
    return answer.value.wants
