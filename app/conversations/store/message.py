"""A message. It is stored as a fact, and only this file knows what its metadata holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Self

from pydantic_core import to_jsonable_python

from app.conversations.message_schemas import Attachment, MessageView, Notice, Reaction, Role
from app.memory.models import Fact, Kind, speaker_of

_SHOWN = ("reply_to", "metadata", "attachments", "reactions", "edited_at")
_NAMES = {"image": "a photo", "audio": "a voice note"}


class Message(Fact):
    """Its statement is what a model reads: the text, with its attachments put into words."""

    @classmethod
    def new(
        cls,
        conversation_id: str,
        role: Role,
        text: str,
        sent_at: datetime,
        *,
        external_id: str | None = None,
        turn_id: str | None = None,
        due_at: datetime | None = None,
        notices: Sequence[Notice] = (),
        skip_learning: bool = False,
        has_calls: bool = False,
        reply_to: str | None = None,
        attachments: Sequence[Attachment] = (),
        album_id: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> Self:
        details = {
            "turn_id": turn_id,
            "due_at": due_at and due_at.isoformat(),
            "notices": [notice.model_dump(mode="json") for notice in notices],
            "skip_learning": skip_learning,
            "has_calls": has_calls,
            "reply_to": reply_to,
            "album_id": album_id,
            "metadata": metadata,
        }
        message = cls(
            kind=Kind.MESSAGE,
            statement=text,
            source=role,
            occurred_at=sent_at,
            conversation_id=conversation_id,
            external_id=external_id,
            metadata={name: value for name, value in details.items() if value},
        )
        return message.saying(text, attachments) if attachments else message

    @property
    def role(self) -> Role:
        return self.source  # type: ignore[return-value]

    @property
    def text(self) -> str:
        return self.statement

    @property
    def typed(self) -> str:
        """Without its attachments."""
        return str(self.metadata.get("text", self.statement))

    @property
    def speaker(self) -> str | None:
        return speaker_of(self)

    @property
    def attachments(self) -> list[Attachment]:
        return [Attachment.model_validate(one) for one in self.metadata.get("attachments", ())]

    @property
    def own_files(self) -> list[Attachment]:
        """The photo or the voice note, if she sent one."""
        return self.attachments if self.role == "persona" and "attachments" in self.metadata else []

    @property
    def album_id(self) -> str | None:
        return self.metadata.get("album_id")

    @property
    def reactions(self) -> list[Reaction]:
        return [Reaction.model_validate(one) for one in self.metadata.get("reactions", ())]

    @property
    def reply_to(self) -> str | None:
        return self.metadata.get("reply_to")

    @property
    def is_edited(self) -> bool:
        return "edited_at" in self.metadata

    @property
    def changed_at(self) -> datetime:
        edited_at = self.metadata.get("edited_at")
        return datetime.fromisoformat(edited_at) if edited_at else self.occurred_at

    @property
    def has_calls(self) -> bool:
        """It begins a reply whose plan called a tool."""
        return "has_calls" in self.metadata

    @property
    def turn_id(self) -> str | None:
        return self.metadata.get("turn_id")

    @property
    def notices(self) -> list[Notice]:
        """A notice is kept with the message that it came with."""
        return [Notice.model_validate(notice) for notice in self.metadata.get("notices", ())]

    def has_notice(self, kind: str) -> bool:
        return any(notice.kind == kind for notice in self.notices)

    def refused(self) -> Self:
        return self._with(is_refused=True)

    def overruled(self) -> Self:
        """A caller has corrected or removed what was learned from it, which must not come back."""
        return self._with(is_overruled=True)

    def saying(self, text: str, attachments: Sequence[Attachment]) -> Self:
        statement = "\n".join(filter(None, [*map(in_words, attachments), text]))
        details = {"text": text, "attachments": attachments} if attachments else {}
        return replace(self._with(**details), statement=statement)

    def edited(self, text: str, at: datetime) -> Self:
        new = self.saying(text, self.attachments)
        return new._with(edited_at=at, is_refused=False, is_overruled=False)

    def with_reaction(self, by: Role, emoji: str | None, at: datetime) -> Self:
        own = [Reaction(by=by, emoji=emoji, at=at)] if emoji else []
        return self._with(reactions=[one for one in self.reactions if one.by != by] + own)

    def with_notices(self, more: Sequence[Notice]) -> Self:
        return self._with(notices=[*self.notices, *more]) if more else self

    def _with(self, **details: Any) -> Self:
        return replace(self, metadata=self.metadata | to_jsonable_python(details))

    def view(self) -> MessageView:
        return MessageView(
            id=self.id,
            role=self.role,
            text=self.typed,
            sent_at=self.occurred_at,
            external_id=self.external_id,
            turn_id=self.turn_id,
            due_at=self.metadata.get("due_at"),
            ai_generated=self.role == "persona",
            **{name: self.metadata[name] for name in _SHOWN if name in self.metadata},
        )


def is_refused(fact: Fact) -> bool:
    """A provider's content filter refused these words, so no later prompt holds them."""
    return fact.kind == Kind.MESSAGE and bool(fact.metadata.get("is_refused"))


def may_be_learned_from(message: Message) -> bool:
    return not (is_refused(message) or message.metadata.get("is_overruled"))


def name_of(attachment: Attachment) -> str:
    return _NAMES[attachment.kind]


def in_words(attachment: Attachment) -> str:
    if attachment.description is None:
        return f"(sends {name_of(attachment)} that won't open)"
    if attachment.kind == "image":
        return photo_in_words(attachment.description)
    said = " ".join(attachment.description.split())
    return f"(in a voice note) {said}" if said else "(sends a silent voice note)"


def photo_in_words(description: str) -> str:
    return f"(sends a photo: {' '.join(description.split())})"


def notices_of(found: Iterable[Message]) -> list[Notice]:
    return [notice for message in found for notice in message.notices]
