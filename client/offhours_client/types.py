"""What the REST API takes and gives. Times come back as RFC 3339 text, in UTC."""

from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
Mode = Literal["online", "do_not_disturb", "offline"]
Role = Literal["user", "persona"]
KeyScope = Literal["chat", "read", "manage"]
TokenScope = Literal["settings", "export", "erase", "renew"]
When = datetime | str


class Settings(TypedDict, total=False):
    user_name: str | None
    timezone: str | None
    instructions: str | None
    form: Literal["chat", "letter"] | None
    pace: Literal["instant", "brisk", "realistic", "lifelike"] | Json | None
    when_unavailable: Literal["defer", "drop"] | None
    max_wait_seconds: float | None
    busy_reply_probability: float | None
    minor: bool | None
    proactive: Json | None
    follow_ups: bool | None
    model: str | None
    budget: Json | None


class Voice(TypedDict, total=False):
    style: str
    samples: list[str]


class Tool(TypedDict):
    name: str
    description: NotRequired[str]
    parameters: NotRequired[Json]


class PersonaFields(TypedDict, total=False):
    seed: str
    biography: str
    voice: Voice | None
    rules: str | None
    greeting: str | None
    tools: list[Tool]
    timezone: str
    country: str | None
    language: str | None
    auto_schedule: bool
    tool_scope: Literal["conversation", "persona"]
    ruleset_id: str | None
    settings: Settings


class NewPersona(PersonaFields, total=False):
    id: str
    hints: dict[str, list[str]]
    facts: list[str]
    generate_image: bool


class PersonaChange(PersonaFields, total=False):
    display_name: str


class Persona(TypedDict):
    id: str
    space_name: str
    display_name: str
    seed: str | None
    biography: str | None
    voice: Voice
    rules: str | None
    greeting: str | None
    tools: list[Tool]
    left_out: NotRequired[list[str]]
    """After the import of a card, its parts that have no effect."""
    profile_image_url: str | None
    timezone: str
    status: Literal["creating", "ready", "failed"]
    reason: str | None
    settings: Settings


class Current(TypedDict):
    mode: Mode
    source: str
    reason: str | None
    until: str | None


class Next(TypedDict):
    at: str
    mode: Mode
    source: str


class Availability(TypedDict):
    current: Current
    next: Next | None


class Override(TypedDict):
    id: str
    mode: Mode
    source: str
    reason: str | None
    start_at: str
    end_at: str | None


class ScheduleEvent(TypedDict):
    id: str
    title: str
    description: str | None
    start_at: str
    end_at: str
    availability_mode: Mode
    availability_reason: str | None
    kind: Literal["routine", "special"]
    topics: list[str]
    metadata: Json
    conversation_id: str | None


class Thread(TypedDict):
    id: str
    title: str
    text: str
    status: Literal["open", "ended"]


class DiaryEntry(TypedDict):
    id: str
    date: str
    text: str
    mood: str
    threads: list[Thread]


class OpenThread(TypedDict):
    id: str
    text: str
    date: str | None


class Relationship(TypedDict):
    met_at: str | None
    summary: str | None
    open_threads: list[OpenThread]


class Block(TypedDict):
    title: str
    days: list[str]
    start: str
    end: str
    availability_mode: NotRequired[Mode]


class Generation(TypedDict):
    id: str
    status: Literal["generating", "completed", "failed"]
    reason: str | None
    days: int
    days_done: int
    items: list[ScheduleEvent]


class Fact(TypedDict):
    id: str
    kind: str
    statement: str
    topics: list[str]
    source: str
    confidence: float
    importance: float
    occurred_at: str
    conversation_id: str | None
    supersedes: str | None
    superseded_by: str | None
    metadata: Json


class Recalled(TypedDict):
    id: str
    kind: str
    statement: str
    external_id: str | None
    score: float


class Topic(TypedDict):
    name: str
    category: str | None
    aliases: list[str]
    parent: str | None
    fact_count: int
    children: NotRequired[list[str]]
    related: NotRequired[list[Json]]


class NewAttachment(TypedDict):
    kind: Literal["image", "audio"]
    id: NotRequired[str | None]
    description: NotRequired[str | None]


class Attachment(NewAttachment):
    status: Literal["describing", "ready", "unreadable"]


class Reaction(TypedDict):
    by: Role
    emoji: str
    at: str


class Message(TypedDict):
    id: str
    role: Role
    text: str
    sent_at: str
    due_at: str | None
    external_id: str | None
    turn_id: str | None
    ai_generated: bool
    reply_to: str | None
    metadata: Json
    attachments: list[Attachment]
    reactions: list[Reaction]
    edited_at: str | None


class PastMessage(TypedDict):
    role: Role
    text: str
    sent_at: When
    external_id: NotRequired[str]


class Notice(TypedDict):
    kind: Literal["ai_disclosure", "crisis"]
    text: str
    at: str


class Turn(TypedDict):
    id: str
    kind: Literal["reply", "initiated", "proactive", "follow_up"]
    status: str
    reason: str | None
    expected_at: str | None
    message_ids: list[str]
    superseded_by: str | None
    retry_at: str | None


class ListedTurn(Turn):
    context: str | None
    is_asked_for: bool


class TurnResult(TypedDict):
    turn: Turn
    replies: list[Message]
    notices: list[Notice]


class MessageResult(TurnResult):
    message: Message


class MessagePage(TypedDict):
    items: list[Message]
    next_cursor: str | None
    notices: list[Notice]
    last_event_id: int


class PersonaCard(TypedDict):
    id: str
    display_name: str
    profile_image_url: str | None


class Pause(TypedDict):
    until: str | None


class Conversation(TypedDict):
    persona: PersonaCard
    availability: Availability
    active_turn: Turn | None
    unread: int
    pause: Pause | None
    settings: NotRequired[Settings]


class Token(TypedDict):
    token: str
    expires_at: str


class Usage(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    cache_write_tokens: int


class UsageRow(Usage):
    day: str | None
    persona_id: str | None
    conversation_id: str | None


class Key(TypedDict):
    id: str
    name: str
    scopes: list[KeyScope]
    persona_ids: list[str] | None
    key: NotRequired[str]
    """Only when it is made."""


class Webhook(TypedDict):
    id: str
    url: str
    types: list[str] | None
    persona_id: str | None
    enabled: bool
    reason: str | None
    secret: NotRequired[str]
    """Only when it is made or rotated."""


class WebhookChange(TypedDict, total=False):
    url: str
    types: list[str] | None
    persona_id: str | None
    enabled: bool


class Delivery(TypedDict):
    event_id: int
    type: str
    conversation_id: str | None
    status: Literal["pending", "delivered", "failed"]
    attempts: int
    retry_at: str | None
    response_status: int | None
    error: str | None


class Event(TypedDict):
    id: int
    type: str
    persona_id: str | None
    conversation_id: str | None
    at: str
    data: Json
