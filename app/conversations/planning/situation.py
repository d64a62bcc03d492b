"""What the persona has in front of it when it starts on a turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from zoneinfo import ZoneInfo

from app.availability.outlook import Days
from app.conversations.care.honesty import is_asked_if_human
from app.conversations.models import Occasion, Turn
from app.conversations.store import messages
from app.conversations.store.messages import Message
from app.kit.fields import MAX_TEXT_LENGTH
from app.kit.tasks import SMALL
from app.memory import relationship
from app.memory.lately import Lately, read_lately
from app.memory.lore import entries as lore
from app.memory.models import Fact
from app.memory.relationship import Relationship, time_to_ask
from app.memory.search.query import Asker, leans_on_what_came_before
from app.memory.truth.reading import Truth, read_truth
from app.registry.models import Persona
from app.registry.settings import Settings
from app.registry.spaces import read_space
from app.runtime import Runtime

MOST_MESSAGES = 600

_LEARNED_FACTS = 60
_LEANED_ON = 200
_ONE_EXCHANGE = timedelta(minutes=30)


@dataclass(frozen=True)
class Situation:
    truth: Truth
    settings: Settings
    turn: Turn
    now: datetime
    days: Days
    new_messages: list[Message]
    quoted: list[Message]
    """What the new messages reply to."""
    is_asked_if_human: bool
    history: list[Message]
    """The messages from the dialogue's start, besides the new ones, oldest first."""
    relationship: Relationship
    lately: Lately
    lore: list[Fact]
    follow_ups: list[Turn]
    is_paused: bool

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
        return self.settings.zone

    @cached_property
    def said(self) -> str:
        return _said(self.new_messages)

    @cached_property
    def is_crisis(self) -> bool:
        return any(notice.kind == "crisis" for notice in messages.notices_of(self.new_messages))

    @property
    def size(self) -> int:
        """For `off_loop`. Texts are only measured, but lore has keys that may be slow to find."""
        said = sum(len(message.text) for message in (*self.history, *self.new_messages))
        return said // 20 + SMALL * len(self.lore)

    @property
    def last_reply(self) -> list[str]:
        """Her bubbles since the user last wrote, before the new messages."""
        hers = takewhile(lambda message: message.role == "persona", reversed(self.history))
        return [message.text for message in hers]

    @cached_property
    def subject(self) -> str:
        """What the turn is about, as a query for recall."""
        said = [message.text for message in self.new_messages or self.history[-2:]]
        if self.new_messages and leans_on_what_came_before(self.said):
            before = self.history[-3:]
            together = (m for m in before if before[-1].occurred_at - m.occurred_at < _ONE_EXCHANGE)
            said[:0] = [message.text[-_LEANED_ON:] for message in together]
        said[:0] = [message.text[-_LEANED_ON:] for message in self.quoted]
        return "\n".join([*said, self.turn.context or ""]).strip()[-MAX_TEXT_LENGTH:]

    @property
    def promised(self) -> list[Turn]:
        """The follow-ups that the user knows of, unlike her plans to ask how something went."""
        open_ids = {thread.id for thread in self.relationship.open_threads}
        return [
            turn
            for turn in self.follow_ups
            if turn.progress.is_asked_for or open_ids.isdisjoint(turn.progress.rests_on)
        ]

    @property
    def asker(self) -> Asker:
        return Asker(self.settings.user_name, self.persona.display_name, self.user_zone, self.now)

    @cached_property
    def threads_to_raise(self) -> list[Fact]:
        """What the user had coming, and she has yet to ask about."""
        return [
            thread
            for thread in self.relationship.open_threads
            if thread.id in self.turn.progress.rests_on
            or ((at := time_to_ask(thread)) and at <= self.now and not self.is_crisis)
        ]


async def read_situation(runtime: Runtime, occasion: Occasion) -> Situation:
    turn, scope = occasion.turn, occasion.turn.conversation_id
    new_ids = set() if turn.progress.sent else set(turn.message_ids)
    async with read_space(runtime, occasion.persona) as space:
        recent = await messages.since(space, scope, occasion.dialogue_start, MOST_MESSAGES)
        new = [message for message in recent if message.id in new_ids]
        if len(new) < len(new_ids):
            new = await messages.by_ids(space, scope, turn.message_ids)
        truth = await read_truth(space, scope)
        known = await relationship.read_facts(space, scope, _LEARNED_FACTS)
        lately = await read_lately(space, scope)
        return Situation(
            truth=truth,
            settings=occasion.settings,
            turn=turn,
            now=occasion.now,
            days=occasion.days,
            new_messages=new,
            quoted=await messages.by_ids(space, scope, [m.reply_to for m in new if m.reply_to]),
            is_asked_if_human=await is_asked_if_human(_said(new)),
            history=[message for message in recent if message.id not in new_ids],
            relationship=Relationship.of(await truth.mend_all(known)),
            lately=Lately.of(await truth.mend_all([*lately.entries, *lately.under_way])),
            follow_ups=occasion.follow_ups,
            is_paused=occasion.is_paused,
            lore=await truth.mend_all(await lore.read_entries(space)),
        )


def _said(new_messages: Sequence[Message]) -> str:
    """The end of it, if messages have piled up beyond any prompt."""
    return "\n".join(message.text for message in new_messages)[-MAX_TEXT_LENGTH:]
