"""What the persona has in front of it when it starts on a turn."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam

from app.conversations import messages
from app.conversations.locked import LockedConversation
from app.conversations.models import Turn
from app.memory import facts as fact_store
from app.memory.models import KNOWLEDGE, Fact, facts
from app.memory.scope import current_facts
from app.registry.models import Persona
from app.registry.settings import Settings

_RECENT_MESSAGES = 40
_STABLE_FACTS = 40

# What is known about the user comes first, newest first; then the persona's surest facts.
_STABLE = (
    current_facts()
    .where(facts.c.kind.in_(KNOWLEDGE))
    .order_by(
        facts.c.conversation_id.is_(None),
        facts.c.confidence.desc(),
        facts.c.occurred_at.desc(),
        facts.c.seq,
    )
    .limit(bindparam("limit"))
)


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
    space = conversation.space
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
        stable_facts=await fact_store.read(space, _STABLE, conversation.id, limit=_STABLE_FACTS),
    )
