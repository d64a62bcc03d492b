from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, field_validator
from pydantic_core import to_json

from app.kit.fields import Id, Input, Instant, Prose, Text
from app.text.emoji import Emoji
from app.web.paging import Page

Role = Literal["user", "persona"]
AttachmentKind = Literal["image", "audio"]

_LARGEST_METADATA = 16_384


def _check_size(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(metadata)) > _LARGEST_METADATA:
        raise ValueError(f"may take {_LARGEST_METADATA} bytes at most")
    return metadata


class AttachmentCreate(Input):
    kind: AttachmentKind
    id: Id | None = Field(None, description="Of an uploaded file.")
    description: Text | None = Field(
        None, description="What it shows or says. Without one, a model supplies it."
    )


class Attachment(BaseModel):
    kind: AttachmentKind
    id: str | None = None
    description: str | None = None
    status: Literal["describing", "ready", "unreadable"]
    source: Literal["album", "generated"] | None = Field(
        None,
        exclude_if=lambda source: source is None,
        description="Only for one that she sent: from her album, or made by a model.",
    )


class UploadedFile(BaseModel):
    id: str
    kind: AttachmentKind
    media_type: str


class MessageCreate(Input):
    external_id: Id | None = Field(None, description="Makes a repeated request harmless.")
    reply_to: Id | None = Field(None, description="The id of the message that it quotes.")
    metadata: Annotated[dict[str, Any], AfterValidator(_check_size)] = Field(
        {}, description="Your own. No model sees it."
    )
    attachments: Annotated[list[AttachmentCreate], Field(max_length=10)] = []
    text: Prose | None = Field(
        None, validate_default=True, description="It may be left out if there is an attachment."
    )

    @field_validator("text")
    @classmethod
    def _holds_something(cls, text: str | None, fields: ValidationInfo) -> str | None:
        if fields.data.get("attachments") == [] and not (text or "").strip():
            raise ValueError("must not be blank, unless there are `attachments`")
        return text

    @property
    def words(self) -> str:
        """Its text, with what its voice notes say."""
        spoken = (one.description for one in self.attachments if one.kind == "audio")
        return "\n".join(filter(None, [self.text, *spoken]))


class MessageEdit(Input):
    text: Prose = Field(description="It may be blank if the message has an attachment.")


class ReactionChange(Input):
    emoji: Emoji


class Author(BaseModel):
    kind: Literal["person", "persona"]
    id: str
    name: str | None


AuthorInRoom = Annotated[
    Author | None, Field(exclude_if=lambda author: author is None, description="Only in a room.")
]


class Reaction(BaseModel):
    by: Role
    emoji: str
    at: datetime
    author: AuthorInRoom = None


class MessageView(BaseModel):
    id: str
    role: Role
    text: str
    sent_at: datetime
    external_id: str | None
    turn_id: str | None
    due_at: datetime | None
    ai_generated: bool
    reply_to: str | None = None
    metadata: dict[str, Any] = {}
    attachments: list[Attachment] = []
    reactions: list[Reaction] = []
    edited_at: datetime | None = None
    author: AuthorInRoom = None


class ReadMark(Input):
    up_to: Id = Field(description="The id of the last message that the user has seen.")


class Unread(BaseModel):
    unread: int


class PastMessage(Input):
    role: Role
    text: Text
    sent_at: Instant
    external_id: Id | None = None


class HistoryImport(Input):
    messages: Annotated[list[PastMessage], Field(max_length=1000)]
    learn: bool = Field(False, description="Also draw facts from them, which costs model calls.")


class HistoryResult(BaseModel):
    imported: int
    skipped: int = Field(description="Rows whose `external_id` was already there.")
    searchable: bool = Field(description="Whether they all have their vectors.")
    warnings: list[str] = []


NoticeKind = Literal["ai_disclosure", "crisis", "reminder_missed"]


class Notice(BaseModel):
    """Words from the service itself, to be shown apart from the persona's."""

    kind: NoticeKind
    text: str
    at: datetime


class MessagePage(Page[MessageView]):
    notices: list[Notice] = []
    last_event_id: int = Field(description="Resume a stream after this to miss nothing.")
