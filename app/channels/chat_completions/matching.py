"""Comparing a frontend's history with the stored one, to find new lines and resends."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple, Self

from app.channels.chat_completions.history import History, Line, digest
from app.channels.chat_completions.schemas import FrontendHeaders
from app.conversations.store import messages
from app.conversations.store.message import Message
from app.kit.errors import GoneError
from app.kit.ids import new_id
from app.registry.spaces import Space
from app.schedules.service import FAR_PAST

_OURS = "openai"
_LOOKED_BACK = 100
_ONE_SITTING = timedelta(minutes=20)


class Origin(NamedTuple):
    """Where in a frontend's history a message stood. It is kept as its `external_id`."""

    place: str
    tag: str
    """For the frontend's own id of the message, if it sent one."""

    @classmethod
    def of(cls, message: Message) -> Self:
        route, place, tag, *_ = f"{message.external_id}::".split(":")
        return cls(place, tag) if route == _OURS else cls("", "")

    @property
    def external_id(self) -> str:
        return f"{_OURS}:{self.place}:{self.tag}"


@dataclass(frozen=True)
class Match:
    space: Space
    conversation_id: str
    history: History
    headers: FrontendHeaders
    recent: list[Message]

    @classmethod
    async def read(
        cls, space: Space, conversation_id: str, history: History, headers: FrontendHeaders
    ) -> Self:
        recent = await messages.since(space, conversation_id, None, _LOOKED_BACK)
        return cls(space, conversation_id, history, headers, recent)

    @property
    def last(self) -> Message | None:
        """The user's last stored message."""
        return next((one for one in reversed(self.recent) if one.role == "user"), None)

    async def unread(self) -> list[Line]:
        """A line that ends the history is always among them: it may be a resend, or said again."""
        history = self.history
        if not (history.ends_with_the_user or self._is_prefilled):
            return []
        # With nothing before it, a line may be an old one said again, unless it has just been sent.
        stored = (
            self._stored_places if history.earlier else {self.last and Origin.of(self.last).place}
        )
        read_up_to = (at + 1 for at, line in enumerate(history.latest[:-1]) if line.place in stored)
        lines = history.latest[max(read_up_to, default=0) :]
        if self._tag and len(lines) > 1:
            # A deleted message is known by its own id, which only the last line comes with.
            since = self.last.occurred_at if self.last else FAR_PAST
            if await messages.any_deleted_since(self.space, self.conversation_id, since):
                lines = lines[-1:]

        markers = [messages.as_deleted(self._origin(line).external_id) for line in lines]
        deleted = await self._taken(markers)
        kept = [line for line, marker in zip(lines, markers, strict=True) if marker not in deleted]
        if markers[-1] not in deleted or not history.ends_with_the_user:
            return kept
        if self._tag or self.headers.is_swipe or self.headers.is_retry or self._sends_full_history:
            raise GoneError("message_deleted", "This message was sent, and has since been deleted.")
        return [*kept, lines[-1]]

    def passed_over(self, unread: list[Line]) -> list[Line]:
        """The user's other lines since the last stored one, such as those that another answered."""
        places, texts = self._stored_places, {message.typed for message in self.recent}
        taken = {line.place for line in unread}
        newest_first = reversed([*self.history.earlier, *self.history.latest])
        others = (line for line in newest_first if line.is_users and line.place not in taken)
        return [
            *takewhile(lambda line: line.place not in places and line.text not in texts, others)
        ]

    async def external_id_for(self, line: Line) -> str:
        """The same words at the same position, as in a new chat, get a new id."""
        plain = self._origin(line).external_id
        is_taken = await self._taken([plain, messages.as_deleted(plain)])
        return f"{plain}:{new_id('')}" if is_taken else plain

    @property
    def is_resend(self) -> bool:
        """The history ends with the user's last stored message, or with the same words."""
        last, line = self.last, self.history.last
        if not (last and line and self.history.ends_with_the_user):
            return False
        if self._tag and Origin.of(last).tag:
            if Origin.of(last).tag != self._tag:
                return False
            return last.typed == line.text or Origin.of(last).place == line.place
        is_reworded = last.typed != line.text or bool(last.attachments) != bool(line.files)
        return Origin.of(last).place == line.place or (self.headers.is_swipe and not is_reworded)

    @property
    def proves_a_swipe(self) -> bool:
        """For a resend: the user has dropped her reply, and has not just said the same again."""
        assert self.last
        if self.headers.is_swipe or (self._sends_full_history and not self._may_go_on):
            return True
        return bool(self._tag) and Origin.of(self.last).tag == self._tag

    @property
    def is_fresh(self) -> bool:
        return bool(self.last and self.space.now - self.last.occurred_at < _ONE_SITTING)

    @property
    def ends_with_a_hint(self) -> bool:
        """Open WebUI's guided regeneration: one more line, under the id of the message before."""
        if not (self.last and self._tag and self.history.ends_with_the_user):
            return False
        users = [line for line in (*self.history.earlier, *self.history.latest) if line.is_users]
        return len(users) > 1 and Origin.of(self.last) == (users[-2].place, self._tag)

    @property
    def _sends_full_history(self) -> bool:
        """This client sends back what was really said, so her reply would be there if it stood."""
        earlier = self.history.earlier
        if self._stored_places & {line.place for line in earlier if line.is_users}:
            return True
        before = self.recent[: self.recent.index(self.last)] if self.last else []
        hers = next((one.text for one in reversed(before) if one.role == "persona"), None)
        return bool(hers and earlier) and f"\n\n{earlier[-1].text}".endswith(f"\n\n{hers}")

    @property
    def _may_go_on(self) -> bool:
        """A client that sends only the last few lines would send these for the same words again."""
        assert self.last
        after = self.recent[self.recent.index(self.last) + 1 :]
        stored = [self.last.typed, "\n\n".join(one.text for one in after)]
        sent = [line.text for line in self.history.earlier[-2:]]
        return bool(sent) and sent == stored[-len(sent) :]

    @property
    def _is_prefilled(self) -> bool:
        """What follows the user's line is the start of an answer, since the line is not stored."""
        if not (latest := self.history.latest) or latest[-1].place in self._stored_places:
            return False
        if self.last is None or self.last.typed != latest[-1].text:
            return True
        earlier = {line.place for line in self.history.earlier if line.is_users}
        return Origin.of(self.last).place in earlier

    @property
    def _stored_places(self) -> set[str]:
        return {Origin.of(message).place for message in self.recent}

    @property
    def _tag(self) -> str:
        given = self.headers.message_id.strip()
        return digest(given)[:16] if given and "{{" not in given else ""

    def _origin(self, line: Line) -> Origin:
        return Origin(line.place, self._tag if line is self.history.latest[-1] else "")

    async def _taken(self, external_ids: list[str]) -> set[str | None]:
        found = await messages.by_external_ids(self.space, self.conversation_id, external_ids)
        return {one.external_id for one in found}
