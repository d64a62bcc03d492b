"""What a conversation publishes."""

from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

from app.conversations.message_schemas import AuthorInRoom, MessageView, Notice, Role
from app.conversations.models import EndStatus
from app.conversations.schemas import TurnView
from app.events.schemas import EventType, Gone


class Read(BaseModel):
    message_ids: list[str]


class Reacted(BaseModel):
    id: str
    by: Role
    emoji: str | None = Field(description="Null if it was taken back.")
    author: AuthorInRoom = None


class MarkedRead(BaseModel):
    up_to: str
    unread: int


class ToolCalled(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any]
    turn_id: str
    message_ids: list[str] = Field(description="The user's messages that its turn answered.")


class Flagged(BaseModel):
    flag: Literal["user_is_minor"] = Field(description="The user said so, and `minor` is now set.")


class Typing(BaseModel):
    until: datetime
    turn_id: str


RECEIVED = EventType("message.received", MessageView)
SENT = EventType("message.sent", MessageView)
EDITED = EventType("message.edited", MessageView)
DESCRIBED = EventType("message.described", MessageView)
DELETED = EventType("message.deleted", Gone)
REACTED = EventType("message.reacted", Reacted)
MARKED_READ = EventType("conversation.read", MarkedRead)
ERASED = EventType("conversation.erased", Gone)
FLAGGED = EventType("conversation.flagged", Flagged)
READ = EventType("message.read", Read)
TYPING = EventType("typing", Typing)
TOOL_CALLED = EventType("tool.called", ToolCalled)
TOOL_WITHDRAWN = EventType("tool.withdrawn", Gone)
NOTICE = EventType("notice", Notice)
TURN = {name: EventType(f"turn.{name}", TurnView) for name in ("deferred", *get_args(EndStatus))}

CONVERSATION_EVENTS: list[EventType[Any]] = [
    *(RECEIVED, SENT, EDITED, DESCRIBED, DELETED, REACTED, READ, TYPING, NOTICE),
    *(MARKED_READ, ERASED, FLAGGED, TOOL_CALLED, TOOL_WITHDRAWN),
    *TURN.values(),
]
