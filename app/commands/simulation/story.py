"""Living through the days. The clock stands still while there is work, and then jumps."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import date, datetime

from app.adapters.ports import ModelError
from app.commands.simulation.users import Player
from app.conversations.message_schemas import MessageView
from app.definitions import service as definitions
from app.definitions.schemas import Definition
from app.events import log as event_log
from app.events.schemas import Audience, Event
from app.kit.errors import OffhoursError
from app.personas import knowing
from app.registry import usage_reports
from app.registry.spaces import open_space
from app.runtime import Runtime

_PAGE = 500
_MOST_FAILURES_IN_A_ROW = 3


class StoppedError(Exception):
    """The story cannot go on. Its text says why."""


class StoryClock:
    def __init__(self, start: datetime) -> None:
        self.time = start

    def now(self) -> datetime:
        return self.time


@dataclass
class Story(ABC):
    runtime: Runtime
    clock: StoryClock
    personas: dict[str, Definition]
    """By the ids that they have here."""
    players: list[Player]
    events: list[Event] = field(default_factory=list)
    chat: list[MessageView] = field(default_factory=list)
    tokens_by_day: dict[date, int] = field(default_factory=dict)
    _failures: int = 0

    @property
    @abstractmethod
    def conversation_id(self) -> str:
        """The same for each persona."""

    @abstractmethod
    async def _open_the_chat(self) -> None: ...

    @abstractmethod
    async def _send(self, player: Player, text: str) -> None: ...

    @abstractmethod
    def _invite_an_answer(self, at: datetime, writer: Player | None, *, is_reply: bool) -> None:
        """A person has written, or with no `writer`, a persona has finished."""

    async def begin(self) -> None:
        async with self.runtime.database.transaction() as transaction:
            await transaction.allow_long_pauses()
            spaces = []
            for id_, definition in self.personas.items():
                as_ours = definition.model_copy(update={"id": id_, "ruleset_id": None, "knows": []})
                spaces.append(await definitions.create(self.runtime, transaction, as_ours))
            # Only now do they all exist. A friend who is not in the story is left out.
            for space, definition in zip(spaces, self.personas.values(), strict=True):
                transaction.enter_space(space.persona.space_name)
                await knowing.restore(space, definition.knows)
        await self._open_the_chat()

    async def live_through(self, day: date, end: datetime) -> None:
        while True:
            due = await self._settle()
            writes_at = min(filter(None, (one.next_at for one in self.players)), default=None)
            coming = min(filter(None, [due, writes_at, end]))
            if self.clock.time >= end:
                break
            self.clock.time = max(self.clock.time, coming)
            if coming == writes_at and coming != due:
                await self._write(next(one for one in self.players if one.next_at == writes_at))
        tokens = -sum(self.tokens_by_day.values())
        for persona_id in self.personas:
            async with open_space(self.runtime, persona_id, "read") as space:
                used = await usage_reports.total(space, None)
            tokens += used.prompt_tokens + used.completion_tokens
        self.tokens_by_day[day] = tokens

    async def _settle(self) -> datetime | None:
        """Do all that is due, and give the time of what comes next."""
        alarms = self.runtime.alarms
        while (due := await alarms.sweeper.next_due()) and due <= self.clock.time:
            if not await alarms.ring_at_once():
                raise StoppedError("A job failed. The log above has its cause.")
            await asyncio.sleep(0.002)
        after = self.events[-1].id if self.events else 0
        while new := await event_log.read(self.runtime.database, Audience(), after, _PAGE):
            self.events += new
            after = new[-1].id
            for event in new:
                self._note(event)
        return due

    def _note(self, event: Event) -> None:
        match event.type:
            case "message.received" | "message.sent":
                self.chat.append(MessageView.model_validate(event.data))
            case "turn.completed":
                self._failures = 0
                if self.chat and self.chat[-1].role == "persona":
                    self._invite_an_answer(event.at, None, is_reply=bool(event.data["message_ids"]))
            case "turn.failed":
                self._failures += 1
                if self._failures == _MOST_FAILURES_IN_A_ROW:
                    raise StoppedError(f"Several turns in a row failed: {event.data['reason']}")
            case "persona.failed":
                raise StoppedError(f"The persona could not be created: {event.data['reason']}")

    async def _write(self, player: Player) -> None:
        others = [definition.display_name for definition in self.personas.values()]
        others += [one.name for one in self.players if one is not player]
        for one in self.players if player.begins_a_chat else ():
            one.join_a_chat()
        try:
            if text := await player.say(self.runtime.models.chat, others, self.chat):
                await self._send(player, text)
                self._invite_an_answer(self.clock.time, player, is_reply=True)
        except (ModelError, OffhoursError) as error:
            raise StoppedError(f"{player.name} could not write: {error}") from None
