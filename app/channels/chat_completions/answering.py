"""Her side of one request, a paragraph at a time: what was waiting, her reply, and any notice."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import timedelta

from app.channels.chat_completions.intake import Exchange
from app.channels.chat_completions.responses import as_notice
from app.channels.chat_completions.schemas import CompletionUsage, Handover
from app.conversations import service
from app.conversations.care.notices import notices_for
from app.conversations.schemas import TurnView
from app.conversations.store import messages, queries, traces
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message
from app.conversations.turns.admission import OVER_BUDGET
from app.events.hub import Hub
from app.events.schemas import Audience
from app.kit.errors import WorkFailedError
from app.text.dates.wording import say_duration

_MOST_HANDED_OVER = 50
_LOOK_AGAIN_SECONDS = 2
# Unstreamed, a crisis notice has to wait for the end of the answer.
_PATIENCE_IN_A_CRISIS = 2
_LATER = "Write again afterwards to see the reply."


class Answer:
    def __init__(
        self, ref: ConversationRef, hub: Hub, exchange: Exchange, name: str, *, is_streamed: bool
    ) -> None:
        self._ref, self._hub, self._exchange = ref, hub, exchange
        self._turn, self._is_streamed = exchange.turn, is_streamed
        self._deadline = asyncio.get_running_loop().time() + (900 if is_streamed else 240)
        self._through = exchange.handed_over_through
        self._marked: str | None = None
        self._name = name
        self.handover = Handover()

    async def paragraphs(self, check_access: Callable[[], Awaitable[None]]) -> AsyncIterator[str]:
        with self._hub.subscribe(Audience(self._ref.persona_id, self._ref.id)) as subscription:
            while True:
                said, hers = await asyncio.shield(self._look())
                await asyncio.shield(check_access())
                for text in self._news(said, hers):
                    yield text
                if self._is_streamed:
                    await asyncio.shield(self.mark_handed_over())
                if self._is_over():
                    break
                await subscription.take(min(self._seconds_left, _LOOK_AGAIN_SECONDS))
        if closing := self._closing(said):
            yield closing

    async def mark_handed_over(self) -> None:
        if (sent := self.handover.messages) and sent[-1].id != self._marked:
            self._marked = sent[-1].id
            async with self._ref.lock() as held:
                if await held.messages([self._marked]):
                    await service.mark_read(held, self._marked)

    async def usage(self) -> CompletionUsage:
        async with self._ref.space() as space:
            used = (await traces.load(space, self._turn)).tokens or {}
        return CompletionUsage.of(used.get("prompt_tokens", 0), used.get("completion_tokens", 0))

    async def _look(self) -> tuple[list[Message], list[Message]]:
        scope = self._ref.id
        async with self._ref.space() as space:
            # The turn is read first, so that one seen to have ended has no bubble left unseen.
            self._turn = await queries.get_turn(space, scope, self._turn.id)
            self.handover.turn = TurnView.of(self._turn)
            said = await messages.by_ids(space, scope, self._exchange.message_ids)
            recent = await messages.since(space, scope, (self._through, 0), _MOST_HANDED_OVER)
        hers = [
            m for m in recent if m.role == "persona" and m.turn_id and m.occurred_at > self._through
        ]
        # A burst has one reply, which goes to its last message.
        return said, [m for m in hers if not (self._is_outrun and m.turn_id == self._turn.id)]

    def _news(self, said: list[Message], hers: list[Message]) -> Iterator[str]:
        for notice in notices_for(self._ref.runtime, self._turn, [*said, *hers]):
            if notice not in self.handover.notices:
                self.handover.notices.append(notice)
                yield as_notice(notice.text)
            if notice.kind == "crisis" and not self._is_streamed:
                soon = asyncio.get_running_loop().time() + _PATIENCE_IN_A_CRISIS
                self._deadline = min(self._deadline, soon)
        for message in hers:
            self.handover.messages.append(message.view())
            self._through = message.occurred_at
            yield message.text

    @property
    def _is_outrun(self) -> bool:
        """The user has written again, and that request gets the reply."""
        was_last = self._exchange.message_ids[-1:] or self._exchange.turn.message_ids[-1:]
        return self._turn.message_ids[-1:] != was_last

    @property
    def _seconds_left(self) -> float:
        return self._deadline - asyncio.get_running_loop().time()

    def _is_over(self) -> bool:
        turn = self._turn
        is_far = turn.status == "waiting" and self._time_to_go.total_seconds() > self._seconds_left
        is_put_off = turn.status in ("deferred", "scheduled") or is_far
        return bool(turn.ended_at) or is_put_off or self._is_outrun or self._seconds_left <= 0

    @property
    def _time_to_go(self) -> timedelta:
        now = self._ref.runtime.clocks.story.now()
        return (self._turn.expected_at or now) - now

    def _closing(self, said: list[Message]) -> str | None:
        turn, name = self._turn, self._name
        if turn.status == "completed":
            emoji = (one.emoji for m in said for one in m.reactions if one.by == "persona")
            return None if turn.progress.sent else next(emoji, None)
        if turn.status == "failed" and not turn.progress.retry_at:
            if not (self.handover.messages or self.handover.notices):
                raise WorkFailedError("turn_failed", f"The turn failed: {turn.reason}")
            return as_notice("The reply failed. Send your message again.")
        if self._is_outrun or turn.status in ("interrupted", "cancelled"):
            return None
        if turn.status == "blocked":
            return as_notice(f"{name} will not answer this. {turn.reason}")
        back = f" for {say_duration(self._time_to_go)}" if turn.expected_at else ""
        if turn.reason == OVER_BUDGET:
            return as_notice(f"{turn.reason} Your message is kept{back}. {_LATER}")
        if turn.status == "deferred":
            why = turn.progress.availability and turn.progress.availability.reason
            return as_notice(f"{name} is away{back}{f' ({why})' if why else ''}. {_LATER}")
        return as_notice(f"{name} will answer later. {_LATER}")
