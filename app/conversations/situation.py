"""What the persona has in front of it when it starts on a turn."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from app.availability.outlook import Days
from app.conversations import messages
from app.conversations.lease import Lease
from app.conversations.models import Turn
from app.memory import facts as fact_store
from app.memory import lore
from app.memory.models import Fact
from app.registry.models import Persona
from app.registry.settings import Settings
from app.registry.spaces import read_space
from app.runtime import Runtime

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
    days: Days

    @property
    def activities(self) -> list[Fact]:
        return self.days.activities(self.now)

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


async def read_situation(runtime: Runtime, lease: Lease) -> Situation:
    turn, scope = lease.turn, lease.turn.conversation_id
    new_ids = set() if turn.progress.sent else set(turn.message_ids)
    async with read_space(runtime, lease.persona) as space:
        recent = await messages.latest(space, scope, _RECENT_MESSAGES)
        new = [message for message in recent if message.id in new_ids]
        if len(new) < len(new_ids):
            new = await messages.by_ids(space, scope, turn.message_ids)
        return Situation(
            persona=lease.persona,
            settings=lease.settings,
            turn=turn,
            now=lease.taken_at,
            new_messages=new,
            history=[message for message in recent if message.id not in new_ids],
            stable_facts=await fact_store.stable(space, scope, _STABLE_FACTS),
            lore=await lore.read_entries(space),
            days=lease.days,
        )
