"""What a conversation publishes."""

from datetime import datetime
from typing import Any, get_args

from pydantic import BaseModel

from app.conversations.models import EndStatus
from app.conversations.schemas import MessageView, Notice, TurnView
from app.events.schemas import EventType


class Read(BaseModel):
    message_ids: list[str]


class Typing(BaseModel):
    until: datetime
    turn_id: str


RECEIVED = EventType("message.received", MessageView)
SENT = EventType("message.sent", MessageView)
READ = EventType("message.read", Read)
TYPING = EventType("typing", Typing)
NOTICE = EventType("notice", Notice)
TURN = {name: EventType(f"turn.{name}", TurnView) for name in ("deferred", *get_args(EndStatus))}

CONVERSATION_EVENTS: list[EventType[Any]] = [RECEIVED, SENT, READ, TYPING, NOTICE, *TURN.values()]
