"""What the persona has in front of it when it starts on a turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from typing import Self
from zoneinfo import ZoneInfo

from app.adapters.ports import ServerTool
from app.conversations.agenda import Agenda
from app.conversations.models import ClaimedTurn, Turn
from app.conversations.plan import ToolCall
from app.conversations.store import messages, queries, tool_results
from app.conversations.store.message import Message, is_refused, name_of
from app.conversations.store.tool_results import CallRecord
from app.kit.fields import MAX_TEXT_LENGTH
from app.kit.tasks import SMALL
from app.memory import relationship
from app.memory.identity import Identity, read_identity
from app.memory.lately import Lately, read_lately
from app.memory.lore import entries as lore
from app.memory.models import Fact
from app.memory.relationship import Relationship, time_to_ask
from app.memory.scope import Scope
from app.memory.search.query import Asker, needs_earlier_messages
from app.memory.sources import Sources
from app.registry.spaces import Space
from app.schedules.friends.reading import Friend
from app.text.strings import is_plain_name

MOST_MESSAGES = 600

_LEARNED_FACTS = 60
_LEANED_ON = 200
_MOST_ELSEWHERE, _LATELY = 8, timedelta(days=1)
_ONE_EXCHANGE = timedelta(minutes=30)


@dataclass(frozen=True)
class Situation(ClaimedTurn):
    """The turn, with all that was read for it. Its `persona` is the one in `identity`."""

    scope: Scope
    identity: Identity
    new_messages: list[Message]
    quoted: list[Message]
    """What the new messages reply to."""
    history: list[Message]
    """From the dialogue's start, oldest first. It has the new ones only if a room has moved on."""
    elsewhere: list[Message]
    """The latest messages of the person's other conversations with her, oldest first."""
    in_rooms: list[Message]
    """Likewise of the rooms that they are both in."""
    past_calls: dict[str, list[ToolCall]]
    """The tool calls of her replies in `history`, by the id of each reply's first bubble."""
    tool_results: list[CallRecord]
    """From the dialogue's start, oldest first."""
    relationship: Relationship
    lately: Lately
    lore: list[Fact]
    follows_a_refusal: bool
    """A provider's content filter refused the messages before the new ones."""
    can_draw: bool
    can_speak: bool
    """The server has an endpoint for it."""
    may_recall: bool = True
    server_tools: Sequence[ServerTool] = ()
    """Her MCP tools. `with_server_tools` asks their servers afterwards."""
    replaced: Sequence[Fact] = ()
    """For a regeneration: the old reply, what was learned from it, and its calls to the app."""
    stranger: str = "the user"
    """What the prompt calls a user who has no name."""
    friends: Sequence[Friend] = ()
    """They are in other spaces, so `with_friends` reads them afterwards."""

    @property
    def activities(self) -> list[Fact]:
        return self.days.activities(self.now)

    @cached_property
    def user_name(self) -> str:
        """It stands among the instructions, so anything but a plain name is left out."""
        name = " ".join((self.settings.user_name or "").split())
        return name if is_plain_name(name) else self.stranger

    @property
    def clocks(self) -> tuple[datetime, datetime]:
        """The time for her, and for the user."""
        return self.now.astimezone(self.persona.zone), self.now.astimezone(self.user_zone)

    @property
    def user_zone(self) -> ZoneInfo:
        return self.settings.zone

    @cached_property
    def said(self) -> str:
        """The end of it, if messages have piled up beyond any prompt."""
        return "\n".join(message.text for message in self.new_messages)[-MAX_TEXT_LENGTH:]

    @property
    def speaker(self) -> str:
        """Whom she answers: in a room, whoever wrote the last of the new messages."""
        return (self.new_messages and self.new_messages[-1].speaker) or self.user_name

    @property
    def unopened_file(self) -> str | None:
        sent = (one for message in self.new_messages for one in message.attachments)
        return next((name_of(one) for one in sent if one.description is None), None)

    @property
    def is_opener(self) -> bool:
        """She writes first, and nobody has given her a subject."""
        return not (self.turn.message_ids or self.turn.context)

    @cached_property
    def is_crisis(self) -> bool:
        return any(message.has_notice("crisis") for message in self.new_messages)

    @property
    def in_danger(self) -> str:
        names = (one.speaker for one in self.new_messages if one.has_notice("crisis"))
        return " and ".join(dict.fromkeys(filter(None, names))) or self.user_name

    @property
    def size(self) -> int:
        """For `off_loop`. Texts are only measured, but lore has keys that may be slow to find."""
        said = sum(len(message.text) for message in (*self.history, *self.new_messages))
        return said // 20 + SMALL * len(self.lore)

    @property
    def last_reply(self) -> list[str]:
        """Her bubbles since the user last wrote, before the new messages."""
        hers = takewhile(lambda message: message.role == "persona", reversed(self.history))
        return [message.text for message in hers][::-1]

    @cached_property
    def subject(self) -> str:
        """What the turn is about, as a query for recall."""
        if not self.may_recall:
            return ""
        said = [message.text for message in self.new_messages or self.history[-2:]]
        if self.new_messages and needs_earlier_messages(self.said):
            before = self.history[-3:]
            together = (m for m in before if before[-1].occurred_at - m.occurred_at < _ONE_EXCHANGE)
            said[:0] = [message.text[-_LEANED_ON:] for message in together]
        said[:0] = [message.text[-_LEANED_ON:] for message in self.quoted]
        return "\n".join([*said, self.turn.context or ""]).strip()[-MAX_TEXT_LENGTH:]

    @cached_property
    def own_results(self) -> list[CallRecord]:
        """Of the calls for this reply, by this turn or by one whose place it has taken."""
        last_reply = max((one.seq for one in self.history if one.role == "persona"), default=0)
        return [
            result
            for result in self.tool_results
            if (causes := {*Sources.of(result).message_ids}) & {*self.turn.message_ids}
            or (not causes and result.seq > last_reply)
        ]

    @property
    def promised(self) -> list[Turn]:
        return [turn for turn in self.follow_ups if turn.is_promised]

    def agenda(self, *, is_minor: bool = False) -> Agenda:
        """A copy on which to try a plan's calls."""
        settings = self.settings.model_copy(update={"minor": True}) if is_minor else self.settings
        return Agenda(self.turn, settings, self.follow_ups, self.days.appointments(self.now))

    def without_the_past(self) -> Self:
        return replace(
            self,
            history=[],
            elsewhere=[],
            in_rooms=[],
            tool_results=[],
            relationship=Relationship(None, [], []),
            may_recall=False,
        )

    @property
    def asker(self) -> Asker:
        return Asker(self.settings.user_name, self.persona.display_name, self.user_zone, self.now)

    @cached_property
    def threads_to_raise(self) -> list[Fact]:
        """What the user had coming, and she has yet to ask about."""
        own = {*self.turn.progress.subject_ids, *self.turn.progress.raised_ids}
        for_later = {id_ for turn in self.promised for id_ in turn.progress.raised_ids}
        return [
            thread
            for thread in self.relationship.open_threads
            if not self.is_crisis
            and thread.id not in for_later
            and (thread.id in own or ((at := time_to_ask(thread)) and at <= self.now))
        ]


async def read_situation(space: Space, claimed: ClaimedTurn) -> Situation:
    turn, owner = claimed.turn, claimed.turn.conversation_id
    scope = await queries.scope_for(space, owner, claimed.settings)
    new_ids = set() if turn.progress.sent else set(turn.message_ids)
    (
        recent,
        identity,
        known,
        lately,
        elsewhere,
        in_rooms,
        entries,
        results,
    ) = await space.read_together(
        messages.since(space, owner, claimed.dialogue_start, MOST_MESSAGES),
        read_identity(space, scope, name=claimed.settings.persona_name),
        relationship.read_facts(space, scope, _LEARNED_FACTS, claimed.settings.person_id),
        read_lately(space, scope),
        messages.elsewhere(space, replace(scope, rooms=()), _LATELY, _MOST_ELSEWHERE),
        messages.elsewhere(space, replace(scope, others=()), _LATELY, _MOST_ELSEWHERE),
        lore.read_entries(space),
        tool_results.since(space, owner, claimed.dialogue_start),
    )
    new = [message for message in recent if message.id in new_ids]
    if len(new) < len(new_ids):
        new = await messages.by_ids(space, owner, turn.message_ids)
    earlier = [message for message in recent if message.id not in new_ids]
    if claimed.room and recent[len(earlier) :] != new:
        earlier = recent
    history = [message for message in earlier if not is_refused(message)]
    answered = await messages.by_ids(space, owner, [m.reply_to for m in new if m.reply_to])
    stays_up = claimed.is_staying_up or any(one.has_notice("crisis") for one in new)
    return Situation(
        **vars(replace(claimed, persona=identity.persona, is_staying_up=stays_up)),
        scope=scope,
        identity=identity,
        new_messages=new,
        quoted=[message for message in answered if not is_refused(message)],
        history=history,
        elsewhere=elsewhere,
        in_rooms=in_rooms,
        stranger="the group" if claimed.room else "the user",
        past_calls=await queries.calls_of(space, history),
        tool_results=results,
        can_draw=space.runtime.config.draws_photos,
        can_speak=space.runtime.models.synthesizer is not None,
        relationship=Relationship.of(await identity.all_corrected(known), scope),
        lately=Lately.of(await identity.all_corrected([*lately.entries, *lately.under_way])),
        follows_a_refusal=bool(new and history) and is_refused(earlier[-1]),
        lore=await identity.all_corrected(entries),
    )
