"""What the persona has in front of it when it starts on a turn."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from zoneinfo import ZoneInfo

from app.availability.outlook import Days
from app.conversations import messages
from app.conversations.care.honesty import asks_if_human
from app.conversations.models import Occasion, Turn
from app.memory import facts as fact_store
from app.memory.lore import entries as lore
from app.memory.models import Fact
from app.memory.truth.reading import Truth, read_truth
from app.registry.models import Persona
from app.registry.settings import Settings
from app.registry.spaces import read_space
from app.runtime import Runtime

MOST_MESSAGES = 600

_LEARNED_FACTS = 60


@dataclass(frozen=True)
class Situation:
    truth: Truth
    settings: Settings
    turn: Turn
    now: datetime
    days: Days
    new_messages: list[Fact]
    history: list[Fact]
    """The messages from the dialogue's start, besides the new ones, oldest first."""
    learned: list[Fact]
    """The facts that this conversation alone knows."""
    lore: list[Fact]

    @property
    def persona(self) -> Persona:
        return self.truth.persona

    @property
    def activities(self) -> list[Fact]:
        return self.days.activities(self.now)

    @property
    def user_name(self) -> str:
        return self.settings.user_name or "the user"

    @property
    def user_zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.timezone)

    @cached_property
    def said(self) -> str:
        return "\n".join(message.statement for message in self.new_messages)

    @cached_property
    def is_crisis(self) -> bool:
        return any(notice.kind == "crisis" for notice in messages.notices_of(self.new_messages))

    @cached_property
    def is_asked_if_human(self) -> bool:
        return asks_if_human(self.said)

    @property
    def last_reply(self) -> list[str]:
        """Her bubbles since the user last wrote, before the new messages."""
        hers = takewhile(lambda message: message.source == "persona", reversed(self.history))
        return [message.statement for message in hers]

    @property
    def subject(self) -> str:
        """What the turn is about, as a query for recall."""
        said = [message.statement for message in self.new_messages or self.history[-2:]]
        return "\n".join([*said, self.turn.context or ""]).strip()


async def read_situation(runtime: Runtime, occasion: Occasion) -> Situation:
    turn, scope = occasion.turn, occasion.turn.conversation_id
    new_ids = set() if turn.progress.sent else set(turn.message_ids)
    async with read_space(runtime, occasion.persona) as space:
        recent = await messages.since(space, scope, occasion.dialogue_start, MOST_MESSAGES)
        new = [message for message in recent if message.id in new_ids]
        if len(new) < len(new_ids):
            new = await messages.by_ids(space, scope, turn.message_ids)
        truth = await read_truth(space, scope)
        learned = await fact_store.of_conversation(space, scope, _LEARNED_FACTS)
        return Situation(
            truth=truth,
            settings=occasion.settings,
            turn=turn,
            now=occasion.now,
            days=occasion.days,
            new_messages=new,
            history=[message for message in recent if message.id not in new_ids],
            learned=[*filter(None, map(truth.mend, learned))],
            lore=[*filter(None, map(truth.mend, await lore.read_entries(space)))],
        )
