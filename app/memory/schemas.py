from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from app.kit.fields import Id, Input, Instant, Name, Text
from app.memory.models import Topic


class TopicChange(Input):
    category: Name | None = None
    aliases: Annotated[list[Name], Field(max_length=50)] = []
    parent: Name | None = None

    def named(self, name: str) -> Topic:
        return Topic(name, self.category, tuple(self.aliases), self.parent)


class TopicCreate(TopicChange):
    name: Name


class FactCreate(Input):
    statement: Text
    kind: Literal["persona.biography", "persona.memory"] | None = Field(
        None, description="By default a memory inside a conversation, and biography outside."
    )
    topics: Annotated[list[Name | TopicCreate], Field(max_length=50)] = []
    conversation_id: Id | None = None
    supersedes: Id | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] = 1
    importance: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="If left out, that of the fact it supersedes, or judged by its words."
    )
    occurred_at: Instant | None = Field(None, description="The time that it is about.")
    metadata: dict[str, Any] = {}


class FactView(BaseModel):
    id: str
    kind: str
    statement: str
    topics: list[str]
    source: str
    confidence: float
    importance: float
    occurred_at: datetime
    ends_at: datetime | None
    conversation_id: str | None
    external_id: str | None
    supersedes: str | None
    superseded_by: str | None = Field(description="The fact or marker that made it history.")
    metadata: dict[str, Any]
    created_at: datetime


class TopicView(BaseModel):
    name: str
    category: str | None
    aliases: list[str]
    parent: str | None
    fact_count: int


class RelatedTopic(BaseModel):
    name: str
    shared_facts: int


class TopicDetail(TopicView):
    children: list[str]
    related: list[RelatedTopic]


class RecallRequest(Input):
    query: Text
    conversation_id: Id | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 10


class RecallItem(BaseModel):
    id: str
    kind: str
    statement: str
    external_id: str | None
    score: float
    source: str = Field(description="For a message, its speaker: `user` or `persona`.")
    occurred_at: datetime
    conversation_id: str | None


class RecallResult(BaseModel):
    items: list[RecallItem]
