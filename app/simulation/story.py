"""Living through the days. The clock stands still while there is work, and then jumps."""

import asyncio
from dataclasses import dataclass, field
from datetime import date, datetime

from app.adapters.ports import ModelError
from app.conversations import service as conversations
from app.conversations.configuring import change_settings
from app.conversations.message_schemas import MessageCreate, MessageView
from app.conversations.store.holding import ConversationRef
from app.definitions import service as definitions
from app.definitions.schemas import Definition
from app.events import log as event_log
from app.events.hub import Hub
from app.events.schemas import Audience, Event
from app.kit.errors import OffhoursError
from app.registry import usage_reports
from app.registry.settings import SettingsChange
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.simulation.users import Player

PERSONA, CONVERSATION = "simulated", "user"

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
class Story:
    runtime: Runtime
    clock: StoryClock
    player: Player
    events: list[Event] = field(default_factory=list)
    chat: list[MessageView] = field(default_factory=list)
    tokens_by_day: dict[date, int] = field(default_factory=dict)
    _failures: int = 0

    async def begin(self, definition: Definition, settings: SettingsChange) -> None:
        async with self.runtime.database.transaction() as transaction:
            await transaction.take_its_time()
            as_ours = definition.model_copy(update={"id": PERSONA, "ruleset_id": None, "knows": []})
            await definitions.create(self.runtime, transaction, as_ours)
        async with ConversationRef(self.runtime, PERSONA, CONVERSATION).lock(create=True) as held:
            await change_settings(held, settings)

    async def live_through(self, day: date, end: datetime, her_name: str) -> None:
        while True:
            due, writes_at = await self._settle(), self.player.next_at
            coming = min(filter(None, [due, writes_at, end]))
            if self.clock.time >= end:
                break
            self.clock.time = max(self.clock.time, coming)
            if coming == writes_at and coming != due:
                await self._write(her_name)
        async with open_space(self.runtime, PERSONA, "read") as space:
            used = await usage_reports.total(space, None)
        before = sum(self.tokens_by_day.values())
        self.tokens_by_day[day] = used.prompt_tokens + used.completion_tokens - before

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
                    self.player.hear(event.at, is_reply=bool(event.data["message_ids"]))
            case "turn.failed":
                self._failures += 1
                if self._failures == _MOST_FAILURES_IN_A_ROW:
                    raise StoppedError(f"Several turns in a row failed: {event.data['reason']}")
            case "persona.failed":
                raise StoppedError(f"The persona could not be created: {event.data['reason']}")

    async def _write(self, her_name: str) -> None:
        try:
            if text := await self.player.say(self.runtime.models.chat, her_name, self.chat):
                ref, hub = ConversationRef(self.runtime, PERSONA, CONVERSATION), Hub(self.runtime)
                await conversations.send_message(ref, hub, MessageCreate(text=text), 0)
        except (ModelError, OffhoursError) as error:
            raise StoppedError(f"The user could not write: {error}") from None
