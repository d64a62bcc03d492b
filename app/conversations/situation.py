"""What the persona has in front of it when it starts on a turn."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from app.conversations import messages
from app.conversations.locked import LockedConversation
from app.conversations.models import Turn
from app.kit.wall_time import DAY_MINUTES, instant_at
from app.memory import facts as fact_store
from app.memory import lore
from app.memory.models import Fact
from app.registry.models import Persona
from app.registry.settings import Settings
from app.schedules.timetable import end_of, events_between

_RECENT_MESSAGES = 40
_STABLE_FACTS = 40


@dataclass(frozen=True)
class Situation:
    persona: Persona
    settings: Settings
    turn: Turn
    now: datetime
    new_messages: list[Fact]
    history: list[Fact]
    """The recent messages besides the new ones, oldest first."""
    stable_facts: list[Fact]
    lore: list[Fact]
    schedule: list[Fact]
    """Yesterday, today and tomorrow."""

    @property
    def activities(self) -> list[Fact]:
        """What the schedule has for this moment, the one that began last first."""
        return [e for e in reversed(self.schedule) if e.occurred_at <= self.now < end_of(e)]

    @property
    def triggered_lore(self) -> list[Fact]:
        if not self.lore:
            return []
        said = [message.statement for message in (*self.history, *self.new_messages)]
        said += filter(None, [self.turn.context])
        return lore.triggered(lore.Book.model_validate(self.persona.lorebook), self.lore, said)

    @property
    def user_name(self) -> str:
        return self.settings.user_name or "the user"

    @property
    def user_zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.timezone)

    @property
    def subject(self) -> str:
        """What the turn is about, as a query for recall."""
        said = [message.statement for message in self.new_messages or self.history[-2:]]
        return "\n".join([*said, self.turn.context or ""]).strip()


async def read_situation(conversation: LockedConversation, turn: Turn) -> Situation:
    space, zone = conversation.space, conversation.space.persona.zone

    def midnight(days_ahead: int) -> datetime:
        return instant_at(space.now.astimezone(zone).date(), days_ahead * DAY_MINUTES, zone)

    recent = await messages.latest(space, conversation.id, _RECENT_MESSAGES)
    new_ids = set() if turn.progress.sent else set(turn.message_ids)
    new = [message for message in recent if message.id in new_ids]
    if len(new) < len(new_ids):
        new = await messages.by_ids(space, conversation.id, turn.message_ids)
    return Situation(
        persona=space.persona,
        settings=conversation.settings,
        turn=turn,
        now=conversation.now,
        new_messages=new,
        history=[message for message in recent if message.id not in new_ids],
        stable_facts=await fact_store.stable(space, conversation.id, _STABLE_FACTS),
        lore=await lore.read_entries(space),
        schedule=await events_between(space, midnight(-1), midnight(2)),
    )
