"""What a writer is asked, and answers, when a message behind a promise has changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from app.conversations.plan import WallMoment
from app.conversations.store.message import Message
from app.memory.models import Fact


@dataclass(frozen=True)
class PromiseInDoubt:
    promise: Fact
    """A follow-up or an appointment."""
    sources: Sequence[Message]
    """The messages that she was answering when she made it, as they are now."""
    earlier: Sequence[Message]
    user_name: str
    zone: ZoneInfo


class Revision(BaseModel):
    verdict: Literal["keep", "change", "drop"]
    about: str | None = None
    at: WallMoment | None = None
