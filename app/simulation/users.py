"""The user's side of a simulation."""

import heapq
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

from app.adapters.ports import ChatMessage, ChatModel
from app.conversations.message_schemas import MessageView
from app.kit.text import one_line, whole_sentences
from app.kit.wall_time import instant_at, to_minutes
from app.kit.words import say_moment
from app.simulation.inputs import User

_AWAKE = (8 * 60, 22 * 60)
_ANSWERS_IN_A_CHAT = (1, 3)
_SHOWN = 16


class Player:
    """When the user writes next, and what."""

    def __init__(self, user: User, zone: ZoneInfo, days: Sequence[date], random: Random) -> None:
        self._user, self._zone, self._random = user, zone, random
        self._answers_left = 0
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

    def hear(self, at: datetime, *, is_reply: bool) -> None:
        """She has finished writing. A played user answers a few times, and then has to go."""
        if self._user.messages is None and (self._answers_left > 0 or not is_reply):
            self._answers_left -= 1
            seconds = self._random.uniform(15, 90) if is_reply else self._random.uniform(60, 3600)
            heapq.heappush(self._agenda, (at + timedelta(seconds=seconds), -1, ""))

    async def say(self, model: ChatModel, her_name: str, chat: Sequence[MessageView]) -> str:
        at, place, text = heapq.heappop(self._agenda)
        if text:
            return text
        if place >= 0:
            self._answers_left = self._random.randint(*_ANSWERS_IN_A_CHAT)
        name = self._user.name
        script = "".join(
            f"{name if said.role == 'user' else her_name}: {one_line(said.text, 100)}\n"
            for said in chat[-_SHOWN:]
        )
        aim = f"brings up something new from {name}'s day" if place >= 0 else f"answers {her_name}"
        prompt: list[ChatMessage] = [
            {"role": "system", "content": "You write realistic text messages."},
            {
                "role": "user",
                "content": f"{one_line(self._user.about, 400)} {name} texts a friend, {her_name}."
                f"\n\n{script}\nIt is {say_moment(at.astimezone(self._zone))}. Write only {name}'s"
                f" next text, in under twenty words. It {aim}.",
            },
        ]
        answer = await model.write(prompt, max_tokens=80)
        written = whole_sentences(answer.value) if answer.is_cut_off else answer.value
        return written.strip().removeprefix(f"{name}:").strip().partition("\n")[0].strip(' "')
