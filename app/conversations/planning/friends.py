"""What a prompt says of the personas that she knows."""

from dataclasses import dataclass, replace
from datetime import date

from app.conversations.planning.situation import Situation
from app.runtime import Runtime
from app.schedules.friends.reading import Friend, is_named, read_friends
from app.schedules.friends.wording import hours_of
from app.schedules.timetable import end_of, is_sleep, outcome_of, with_description
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.dates.wording import say_day
from app.text.macros import name_user
from app.text.strings import estimate_tokens, one_line, quoted, share_out

_TOO_FEW_TOKENS = 40
_MOST_OUTCOMES = 3
_MOST_ASKED_ABOUT = 2


@dataclass(frozen=True)
class FriendNote:
    id: str
    """The name of the friend's space. Her words are taken out of a trace by it."""
    daily: str
    """It reads the same all day, unless the friend's plans or diary change."""
    present: str


async def with_friends(runtime: Runtime, situation: Situation) -> Situation:
    persona, today = situation.persona, situation.days.today
    if not persona.knows:
        return situation
    span = instant_at(today, 0, persona.zone), instant_at(today, DAY_MINUTES, persona.zone)
    return replace(situation, friends=await read_friends(runtime, persona, *span))


def friend_notes(situation: Situation, tokens: int, *, repeats: bool) -> list[FriendNote]:
    """Her friends share the tokens. If that cuts one short, a message that names her gets more.

    With `repeats`, such a message always has that friend's day beside it.
    """
    share, said = tokens // max(len(situation.friends), 1), situation.said[-2000:]
    notes, asked_about = [], 0
    for friend in situation.friends:
        daily, present = _daily(situation, friend, share), _present(situation, friend, share // 2)
        is_asked = is_named(friend.persona, f"{said}\n{said.title()}")
        if is_asked and (asked_about := asked_about + 1) <= _MOST_ASKED_ABOUT:
            fuller = _daily(situation, friend, tokens // 2) if share < tokens // 2 else daily
            present = _present(situation, friend, tokens // 2)
            present = f"{fuller} {present}".strip() if repeats or fuller != daily else present
        notes.append(FriendNote(friend.persona.space_name, daily, present))
    return notes


def _daily(situation: Situation, friend: Friend, tokens: int) -> str:
    her, name, zone = situation.persona.display_name, _name(friend), situation.persona.zone
    relation = one_line(name_user(friend.relation or "", situation.user_name), 30)
    who = f"{her} knows {name} ({relation})."
    if (tokens := tokens - estimate_tokens(who)) < _TOO_FEW_TOKENS:
        return who
    waking = [event for event in friend.events if not is_sleep(event)]
    plans = "; ".join(f"{hours_of(e, zone)} {one_line(e.statement, 30)}" for e in waking)
    is_elsewhere = situation.now.astimezone(friend.persona.zone).utcoffset() != (
        situation.clocks[0].utcoffset()
    )
    clock = f", on {her}'s clock" * is_elsewhere
    entry = friend.diary.statement if friend.diary else ""
    plans, entry = share_out([_as_told(situation, text) for text in (plans, entry)], tokens - 25)
    parts = [who, f"{name}'s day today{clock}: {plans or 'not known'}."]
    if friend.diary:
        day = say_day(date.fromisoformat(friend.diary.metadata["date"]))
        parts.append(f"{name}'s own words on {day}: {quoted(entry)}")
    return " ".join(parts)


def _present(situation: Situation, friend: Friend, tokens: int) -> str:
    name, now = _name(friend), situation.now
    under_way = [event for event in friend.events if event.occurred_at <= now < end_of(event)]
    lines = [f"{name} right now: {one_line(with_description(e), 50)}." for e in under_way[-1:]]
    outcomes = [
        f"How it went for {name} today: {one_line(event.statement, 30)}. {one_line(outcome, 100)}"
        for event in reversed(friend.events)
        if (outcome := outcome_of(event, now))
    ]
    for line in outcomes[:_MOST_OUTCOMES]:
        if estimate_tokens(" ".join([*lines, line])) <= tokens:
            lines.append(line)
    return _as_told(situation, one_line(" ".join(lines), max(tokens, 20)))


def _name(friend: Friend) -> str:
    return one_line(friend.persona.display_name, 30)


def _as_told(situation: Situation, text: str) -> str:
    """A friend calls her by her own name, which this user may have changed."""
    return " ".join(situation.identity.rename(text).split())
