"""Real people's conversations, played through a server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby
from operator import attrgetter

from benchmarks.cost.billing import Charge
from benchmarks.cost.stage import Stage
from benchmarks.evidence import share_in_prompt
from benchmarks.locomo import Conversation, Message
from benchmarks.searchers import import_history
from tests.support.api import Chat, Persona

QUICK, UNHURRIED = timedelta(seconds=40), timedelta(seconds=90)
"""The time from one of a user's messages to the next, within a sitting."""

_TURNS_A_DAY = 20
# Each sitting's hour, and the day's turns that it has. One with no turns is her opener.
_DAY = ((8, slice(0, 7)), (13, slice(7, 14)), (17, slice(0)), (20, slice(14, 20)))
_OPENER = "Just got out of the workshop, my hands smell of glue. How has your afternoon been?"
_LULL = timedelta(hours=1)
_BIOGRAPHY = (
    "{name} restores old books in a small workshop, and has done so for nine years. {name} grew up"
    " by the sea, swims most evenings and lives with a grey cat. Friends find {name} warm, dry and"
    " a little stubborn, quick to ask about their news and slow to give advice."
)
_FACTS = ("{name}'s younger sister studies medicine.", "{name} hates coriander.")
_ROUTINE = (("Mending books", "09:00", "17:00"), ("Swimming", "18:30", "19:30"))


@dataclass
class Turn:
    """With nothing said, she writes first."""

    said: str = ""
    reply: list[str] = field(default_factory=list)


def play_whole(stage: Stage, talk: Conversation) -> tuple[list[Charge], int, list[float]]:
    """Every sitting on its own date, and then the questions.

    Gives the chat's charges, its number of turns, and each question's evidence in the prompt.
    """
    stage.clock.set(talk.messages[0].sent_at - _LULL)
    with _chat(stage, talk) as chat:
        count = 0
        for at, sitting in groupby(talk.messages, attrgetter("sent_at")):
            stage.wait_until(max(at, stage.clock.now()))
            _sit(stage, chat, turns := _turns_of([*sitting]), QUICK)
            count += len(turns)
        charges, stage.actor.reply = [*stage.actor.ledger.charges], ["ok"]
        shares = [
            share_in_prompt(chat, talk, question, lambda: stage.actor.last_prompt)
            for question in talk.questions
        ]
    return charges, count, shares


def play_day(stage: Stage, talk: Conversation, pause: timedelta, *, is_new: bool) -> list[Charge]:
    """The conversation's last twenty turns, in three sittings, with one opener between them."""
    theirs = [place for place, one in enumerate(talk.messages) if one.role == "user"]
    start = next(
        place
        for place in reversed(theirs)
        if len(_exchanges(talk.messages[place:])) == _TURNS_A_DAY or place == theirs[0]
    )
    midnight = talk.messages[start].sent_at.replace(hour=0, minute=0) + timedelta(days=1)
    stage.clock.set(midnight)
    with _chat(stage, talk) as chat:
        if not is_new:
            import_history(chat, talk.messages[:start], learn=True)
        stage.wait(_LULL)
        stage.actor.ledger.charges.clear()
        turns = _exchanges(talk.messages[start:])
        for hour, part in _DAY:
            stage.wait_until(midnight + timedelta(hours=hour))
            _sit(stage, chat, turns[part] or [Turn(reply=[_OPENER])], pause)
        return [*stage.actor.ledger.charges]


@contextmanager
def _chat(stage: Stage, talk: Conversation) -> Iterator[Chat]:
    stage.actor.begin(talk.user)
    persona = Persona.create(
        stage.server,
        display_name=talk.persona,
        biography=_BIOGRAPHY.format(name=talk.persona),
        facts=[fact.format(name=talk.persona) for fact in _FACTS],
    )
    blocks = [
        {"title": title, "start": start, "end": end, "availability_mode": "online"}
        for title, start, end in _ROUTINE
    ]
    persona.put("/routine", {"blocks": [block | {"days": ["daily"]} for block in blocks]})
    yield persona.chat(user_name=talk.user)
    persona.delete()


def _sit(stage: Stage, chat: Chat, turns: Sequence[Turn], pause: timedelta) -> None:
    for turn in turns:
        stage.actor.reply = turn.reply or ["Bye!"]
        sent = chat.send(turn.said, wait=120) if turn.said else chat.post("/turns", {}, wait=120)
        assert sent["turn"]["status"] == "completed", sent["turn"]
        stage.wait(pause)
    # A step at a time, so that a call made after the sitting still finds the cache as it would be.
    for time in (timedelta(minutes=1), timedelta(minutes=4), _LULL):
        stage.wait(time)


def _turns_of(messages: Sequence[Message]) -> list[Turn]:
    turns: list[Turn] = []
    for role, run in groupby(messages, attrgetter("role")):
        texts = [message.text for message in run]
        if role == "user":
            turns.append(Turn("\n".join(texts)))
        elif turns:
            turns[-1].reply = texts
        else:
            turns.append(Turn(reply=texts))
    return turns


def _exchanges(messages: Sequence[Message]) -> list[Turn]:
    return [turn for turn in _turns_of(messages) if turn.said]
