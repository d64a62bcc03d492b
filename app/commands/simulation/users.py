"""The people's side of a simulation."""

import heapq
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

from app.adapters.ports import ChatMessage, ChatModel
from app.commands.simulation.inputs import Person
from app.conversations.message_schemas import MessageView
from app.conversations.store.message import in_words
from app.text.dates.wall_time import instant_at, to_minutes
from app.text.dates.wording import say_moment
from app.text.strings import one_line, whole_sentences

_AWAKE = (8 * 60, 22 * 60)
_ANSWERS_IN_A_CHAT = (1, 3)
_SHOWN = 16


class Player:
    """When one person writes next, and what."""

    def __init__(self, user: Person, zone: ZoneInfo, days: Sequence[date], random: Random) -> None:
        self._user, self._zone, self._random = user, zone, random
        self.name, self._answers_left = user.name, 0
        if user.messages is None:
            times = [
                (d, random.randrange(*_AWAKE), "") for d in days for _ in range(user.chats_a_day)
            ]
        else:
            within = (one for one in user.messages if one.day <= len(days))
            times = [(days[one.day - 1], to_minutes(one.at), one.text) for one in within]
        self._agenda = sorted(
            (instant_at(day, minutes, zone), place, text)
            for place, (day, minutes, text) in enumerate(times)
        )

    @property
    def next_at(self) -> datetime | None:
        return self._agenda[0][0] if self._agenda else None

    @property
    def begins_a_chat(self) -> bool:
        """With the next message."""
        return self._agenda[0][1] >= 0

    def join_a_chat(self) -> None:
        self._answers_left = self._random.randint(*_ANSWERS_IN_A_CHAT)

    def would_answer(self, *, is_reply: bool) -> bool:
        return self._user.messages is None and (self._answers_left > 0 or not is_reply)

    def hear(self, at: datetime, *, is_reply: bool) -> None:
        """Someone has finished writing. A played user answers a few times, and then has to go."""
        if self.would_answer(is_reply=is_reply):
            self._answers_left -= 1
            seconds = self._random.uniform(15, 90) if is_reply else self._random.uniform(60, 3600)
            heapq.heappush(self._agenda, (at + timedelta(seconds=seconds), -1, ""))

    async def say(self, model: ChatModel, others: list[str], chat: Sequence[MessageView]) -> str:
        at, place, text = heapq.heappop(self._agenda)
        if text:
            return text
        name, names = self.name, {"user": self.name, "persona": others[0]}
        script = "".join(
            f"{said.author.name if said.author else names[said.role]}: {_words_of(said)}\n"
            for said in chat[-_SHOWN:]
        )
        whom, aim = f"a friend, {others[0]}", f"answers {others[0]}"
        if others[1:]:
            whom, aim = f"in a group chat with {', '.join(others)}", "follows on from the last ones"
        if place >= 0:
            aim = f"brings up something new from {name}'s day"
        about = one_line(self._user.about or "", 400)
        prompt: list[ChatMessage] = [
            {"role": "system", "content": "You write realistic text messages."},
            {
                "role": "user",
                "content": f"{about} {name} texts {whom}."
                f"\n\n{script}\nIt is {say_moment(at.astimezone(self._zone))}. Write only {name}'s"
                f" next text, in under twenty words. It {aim}.",
            },
        ]
        answer = await model.write(prompt, max_tokens=80)
        written = whole_sentences(answer.value) if answer.is_cut_off else answer.value
        return written.strip().removeprefix(f"{name}:").strip().partition("\n")[0].strip(' "')


def _words_of(said: MessageView) -> str:
    return one_line(said.text or " ".join(map(in_words, said.attachments)), 100)
