"""What the REST API takes and gives. Times come back as RFC 3339 text, in UTC.

`make types` writes this file from the OpenAPI document. Do not edit it.
"""

from datetime import datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Mode: TypeAlias = Literal["online", "do_not_disturb", "offline"]


Role: TypeAlias = Literal["user", "persona"]


DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


KeyScope: TypeAlias = Literal["chat", "read", "manage"]


TokenScope: TypeAlias = Literal["chat", "settings", "export", "erase", "renew"]


class AlbumPicture(TypedDict):
    id: str
    description: str
    media_type: str
    created_at: str


class Attachment(TypedDict):
    kind: Literal["image", "audio"]
    id: str | None
    description: str | None
    status: Literal["describing", "ready", "unreadable"]
    source: Literal["album", "generated"] | None
    """Only for one that she sent: from her album, or made by a model."""


class Author(TypedDict):
    kind: Literal["person", "persona"]
    id: str
    name: str | None


class Block(TypedDict):
    title: str
    description: NotRequired[str | None]
    availability_mode: NotRequired[Literal["online", "do_not_disturb", "offline"]]
    availability_reason: NotRequired[str | None]
    """The title, if left out."""
    topics: NotRequired[list[str]]
    metadata: NotRequired[dict[str, Any]]
    days: list[str]
    start: str
    end: str


class Budget(TypedDict):
    tokens_per_day: int


class Channel(TypedDict):
    id: str
    kind: Literal["telegram", "discord", "matrix"]
    persona_id: str
    open_to: Literal["anyone"] | list[str]
    base_url: str | None
    status: Literal["connecting", "connected", "limited", "failed", "disabled"]
    reason: str | None
    """What is wrong, and what to do about it."""
    account: str | None
    """Its name on the network, once it has connected."""
    created_at: str


class ChannelChange(TypedDict):
    token: NotRequired[str | None]
    open_to: NotRequired[Literal["anyone"] | list[str | int] | None]
    enabled: NotRequired[bool]


class Current(TypedDict):
    mode: Literal["online", "do_not_disturb", "offline"]
    source: Literal["schedule", "manual", "tool", "default"]
    reason: str | None
    until: str | None
    """When the mode changes."""


class DayOfInsights(TypedDict):
    cost: float | None
    """In US dollars. Null unless all of it has a price."""
    priced_cost: float
    """Of the part that has a price."""
    unpriced_tokens: int
    day: str
    active_people: int
    """Those who wrote. A conversation with no person is one."""
    new_people: int
    """Those who wrote for the first time."""
    messages: int
    """The users' and the personas' together."""
    user_messages: int
    persona_messages: int
    retention_1: float | None
    """The share of the day's new people who wrote one day later, once that is known."""
    retention_7: float | None
    """The share of the day's new people who wrote seven days later, once that is known."""
    retention_30: float | None
    """The share of the day's new people who wrote thirty days later, once that is known."""
    openers: int
    """The times that a persona wrote first."""
    openers_answered: int
    """Those that were answered that day or the next."""
    notices: int
    crisis_notices: int
    """A part of `notices`."""
    failed_turns: int


class Delivery(TypedDict):
    event_id: int
    type: str
    persona_id: str | None
    conversation_id: str | None
    room_id: str | None
    status: Literal["pending", "delivered", "failed"]
    attempts: int
    queued_at: str
    attempted_at: str | None
    retry_at: str | None
    response_status: int | None
    error: str | None


class Event(TypedDict):
    id: int
    type: str
    persona_id: str | None
    conversation_id: str | None
    at: str
    data: dict[str, Any]
    room_id: NotRequired[str | None]


class Fact(TypedDict):
    id: str
    kind: str
    statement: str
    topics: list[str]
    source: str
    confidence: float
    importance: float
    occurred_at: str
    ends_at: str | None
    conversation_id: str | None
    external_id: str | None
    supersedes: str | None
    superseded_by: str | None
    """The fact or marker that made it history."""
    metadata: dict[str, Any]
    created_at: str


class Flagged(TypedDict):
    flag: Literal["user_is_minor"]
    """The user said so, and `minor` is now set."""


Friendship = TypedDict(
    "Friendship",
    {
        "persona_id": str,
        "as": str,
    },
)


class HintsInput(TypedDict):
    personality: NotRequired[str | list[str] | None]
    history: NotRequired[str | list[str] | None]
    values: NotRequired[str | list[str] | None]
    likes: NotRequired[str | list[str] | None]
    dislikes: NotRequired[str | list[str] | None]
    relationships: NotRequired[str | list[str] | None]


class Import(TypedDict):
    id: str
    status: Literal["importing", "completed"]
    format: Literal["whatsapp", "telegram", "discord", "sillytavern", "chatgpt"]
    total: int
    """It is completed when this many are imported or skipped."""
    imported: int
    skipped: int
    """Messages that were there already, or had been deleted."""
    left_out: int
    """Notices, calls, files with no caption and others' messages."""
    searchable: bool
    """It is completed, and no message here lacks its vector."""
    timezone: str
    """The zone of those times that the file gives without one."""
    date_order: Literal["dmy", "mdy", "ymd"] | None
    """How a WhatsApp export's dates were read."""
    first_sent_at: str
    last_sent_at: str
    warnings: list[str]


class Key(TypedDict):
    id: str
    name: str
    scopes: list[Literal["chat", "read", "manage"]]
    persona_ids: list[str] | None
    created_at: str
    key: NotRequired[str]
    """It is shown only this once."""


class LinkCode(TypedDict):
    code: str
    expires_at: str


class ListedTurn(TypedDict):
    id: str
    kind: Literal["reply", "initiated", "proactive", "follow_up"]
    status: (
        Literal["scheduled", "waiting", "deferred", "planning", "delivering"]
        | Literal["completed", "interrupted", "blocked", "cancelled", "expired", "failed"]
    )
    reason: str | None
    expected_at: str | None
    """When its next step is expected: the waking, the typing or the next bubble."""
    message_ids: list[str]
    """The user's messages that it answers."""
    superseded_by: str | None
    external_id: str | None
    created_at: str
    ended_at: str | None
    retry_at: str | None
    """For a failed turn: when the server starts the next, if it will."""
    replaces: str | None
    """For a regeneration that has sent nothing: the turn whose reply stands."""
    context: str | None
    """Why she writes. For a follow-up, what it is about."""
    is_asked_for: bool
    """A follow-up that the user asked for."""
    repeat: Literal["daily", "weekdays", "weekly", "monthly"] | None
    """How a reminder that has yet to come repeats."""


class McpTool(TypedDict):
    name: str
    description: str
    is_repeatable: bool
    """Its server marks it as read-only or idempotent."""


class McpTools(TypedDict):
    server: str
    """Its name in the file of OFFHOURS_MCP_CONFIG."""
    tools: list[str]


class MediaCaps(TypedDict):
    photos_per_day: NotRequired[int]
    voice_notes_per_day: NotRequired[int]


class Member(TypedDict):
    person_id: str
    name: str | None
    joined_at: str


class NewAttachment(TypedDict):
    kind: Literal["image", "audio"]
    id: NotRequired[str | None]
    """Of an uploaded file."""
    description: NotRequired[str | None]
    """What it shows or says. Without one, a model supplies it."""


class NewChannel(TypedDict):
    kind: Literal["telegram", "discord", "matrix"]
    persona_id: str
    token: str
    open_to: Literal["anyone"] | list[str | int]
    """`anyone`, or that network's ids of the users and chats that she talks in."""
    base_url: NotRequired[str | None]
    """The API's origin, or the homeserver."""


class Next(TypedDict):
    at: str
    mode: Literal["online", "do_not_disturb", "offline"]
    source: Literal["schedule", "manual", "tool", "default"]


class Notice(TypedDict):
    kind: Literal["ai_disclosure", "crisis", "reminder_missed"]
    text: str
    at: str


class OpenThread(TypedDict):
    id: str
    text: str
    date: str | None
    """The user's day on which it happens."""


class Override(TypedDict):
    id: str
    mode: Literal["online", "do_not_disturb", "offline"]
    source: Literal["schedule", "manual", "tool", "default"]
    reason: str | None
    start_at: str
    end_at: str | None
    conversation_id: str | None


class Pace(TypedDict):
    first_reply_seconds: NotRequired[float]
    busy_reply_seconds: NotRequired[float]
    exchange_reply_seconds: NotRequired[float | None]
    """The wait in a live exchange. Without it, that is `settle_seconds`."""
    settle_seconds: NotRequired[float]
    chars_per_second: NotRequired[float | None]
    jitter: NotRequired[float]


class PastMessage(TypedDict):
    role: Literal["user", "persona"]
    text: str
    sent_at: datetime | str
    external_id: NotRequired[str | None]


class Pause(TypedDict):
    until: str | None
    """Null until it is lifted."""


class Person(TypedDict):
    id: str
    name: str | None
    timezone: str | None
    language: str | None
    minor: bool
    budget: Budget | None
    created_at: str
    is_being_erased: bool


class PersonChange(TypedDict):
    name: NotRequired[str | None]
    timezone: NotRequired[str | None]
    language: NotRequired[str | None]
    """A tag such as `pt-BR`."""
    minor: NotRequired[bool | None]
    budget: NotRequired[Budget | None]
    """For all their conversations together."""


class PersonaCard(TypedDict):
    id: str
    display_name: str
    profile_image_url: str | None


class QuietHours(TypedDict):
    start: str
    end: str


class Reaction(TypedDict):
    by: Literal["user", "persona"]
    emoji: str
    at: str
    author: NotRequired[Author | None]
    """Only in a room."""


class Recalled(TypedDict):
    id: str
    kind: str
    statement: str
    external_id: str | None
    score: float
    source: str
    """For a message, its speaker: `user` or `persona`."""
    occurred_at: str
    conversation_id: str | None


class RelatedTopic(TypedDict):
    name: str
    shared_facts: int


class Relationship(TypedDict):
    met_at: str | None
    summary: str | None
    open_threads: list[OpenThread]


class RoomMessage(TypedDict):
    id: str
    role: Literal["user", "persona"]
    text: str
    sent_at: str
    external_id: str | None
    turn_id: str | None
    due_at: str | None
    ai_generated: bool
    reply_to: str | None
    metadata: dict[str, Any]
    attachments: list[Attachment]
    reactions: list[Reaction]
    edited_at: str | None
    author: Author
    mentions: list[str]


class RoomMessagePage(TypedDict):
    items: list[RoomMessage]
    next_cursor: str | None
    notices: list[Notice]
    last_event_id: int
    """Resume a stream after this to miss nothing."""


class RoomSettings(TypedDict):
    talkativeness: NotRequired[float | None]
    """From 0, only when addressed, to 1. The default is 0.5."""
    timezone: NotRequired[str | None]
    language: NotRequired[str | None]
    instructions: NotRequired[str | None]
    filters: NotRequired[list[Literal["stage_directions", "markdown"]] | None]
    pace: NotRequired[Literal["instant", "brisk", "realistic", "lifelike"] | Pace | None]
    when_unavailable: NotRequired[Literal["defer", "drop"] | None]
    max_wait_seconds: NotRequired[float | None]
    busy_reply_probability: NotRequired[float | None]
    minor: NotRequired[bool | None]
    """The rules also hold while any member is one."""
    follow_ups: NotRequired[bool | None]
    media: NotRequired[MediaCaps | None]
    """For each persona."""
    model: NotRequired[str | None]
    budget: NotRequired[Budget | None]
    """For all its personas together."""


class RoomSummary(TypedDict):
    id: str
    title: str
    persona_ids: list[str]
    created_at: str


class RoomTurn(TypedDict):
    id: str
    kind: Literal["reply", "initiated", "proactive", "follow_up"]
    status: (
        Literal["scheduled", "waiting", "deferred", "planning", "delivering"]
        | Literal["completed", "interrupted", "blocked", "cancelled", "expired", "failed"]
    )
    reason: str | None
    expected_at: str | None
    """When its next step is expected: the waking, the typing or the next bubble."""
    message_ids: list[str]
    """The user's messages that it answers."""
    superseded_by: str | None
    external_id: str | None
    created_at: str
    ended_at: str | None
    retry_at: str | None
    """For a failed turn: when the server starts the next, if it will."""
    replaces: str | None
    """For a regeneration that has sent nothing: the turn whose reply stands."""
    persona_id: str


class RoomTurnResult(TypedDict):
    turn: RoomTurn
    replies: list[RoomMessage]
    notices: list[Notice]


class ScheduleEvent(TypedDict):
    id: str
    title: str
    description: str | None
    start_at: str
    end_at: str
    availability_mode: Literal["online", "do_not_disturb", "offline"]
    availability_reason: str | None
    kind: Literal["routine", "special"]
    topics: list[str]
    metadata: dict[str, Any]
    source: str
    """`api`, `generated`, `routine` or `tool`."""
    conversation_id: str | None


class Thread(TypedDict):
    id: str
    title: str
    text: str
    """Where it stood after that day."""
    status: Literal["open", "ended"]


class Token(TypedDict):
    token: str
    expires_at: str


class Tool(TypedDict):
    name: str
    description: NotRequired[str]
    """When she should call it."""
    parameters: NotRequired[dict[str, Any]]
    """A JSON Schema for its arguments."""


class Topic(TypedDict):
    name: str
    category: str | None
    aliases: list[str]
    parent: str | None
    fact_count: int
    children: NotRequired[list[str]]
    related: NotRequired[list[RelatedTopic]]


class Turn(TypedDict):
    id: str
    kind: Literal["reply", "initiated", "proactive", "follow_up"]
    status: (
        Literal["scheduled", "waiting", "deferred", "planning", "delivering"]
        | Literal["completed", "interrupted", "blocked", "cancelled", "expired", "failed"]
    )
    reason: str | None
    expected_at: str | None
    """When its next step is expected: the waking, the typing or the next bubble."""
    message_ids: list[str]
    """The user's messages that it answers."""
    superseded_by: str | None
    external_id: str | None
    created_at: str
    ended_at: str | None
    retry_at: str | None
    """For a failed turn: when the server starts the next, if it will."""
    replaces: str | None
    """For a regeneration that has sent nothing: the turn whose reply stands."""


class Usage(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    cache_write_tokens: int


class UsageRow(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    day: str | None
    """By day, null is what an older release counted."""
    persona_id: str | None
    conversation_id: str | None
    """By conversation, null is the persona's own work, and erased ones'."""
    cost: float | None
    """In US dollars. Null unless all of it has a price."""
    priced_cost: float
    """Of the part that has a price."""
    unpriced_tokens: int
    person_id: str | None
    """By person, null is all that belongs to nobody, or to someone erased."""
    model: str | None
    """By model, null is what an older release counted."""
    purpose: (
        Literal[
            "reply",
            "opener",
            "selection",
            "screening",
            "learning",
            "revision",
            "describing",
            "photo",
            "voice_note",
            "task",
            "persona",
            "schedule",
            "diary",
            "rewording",
        ]
        | None
    )
    """Null as for `model`."""
    calls: int
    failed_calls: int
    """Those with an error, or with an unusable answer."""


class Voice(TypedDict):
    style: NotRequired[str]
    """How the persona texts."""
    samples: NotRequired[list[str]]
    speech: NotRequired[str | None]
    """The name of her voice at the speech endpoint. Voice notes need one."""


class Webhook(TypedDict):
    id: str
    url: str
    types: list[str] | None
    persona_id: str | None
    enabled: bool
    reason: str | None
    """Why the server turned it off."""
    created_at: str
    secret: NotRequired[str]
    """It is shown only this once."""


class WebhookChange(TypedDict):
    url: NotRequired[str | None]
    types: NotRequired[list[str] | None]
    persona_id: NotRequired[str | None]
    enabled: NotRequired[bool | None]


class Availability(TypedDict):
    current: Current
    next: Next | None
    back_at: str | None
    """While the persona is busy or offline: when it is next online, if ever."""


class DiaryEntry(TypedDict):
    id: str
    date: str
    text: str
    mood: str
    threads: list[Thread]
    """Those that began, moved or ended that day."""


class Generation(TypedDict):
    id: str
    status: Literal["generating", "completed", "failed"]
    reason: str | None
    first_day: str
    last_day: str
    timezone: str
    days: int
    days_done: int
    automatic: bool
    items: list[ScheduleEvent]
    """The events made, once it is completed."""


class McpServer(TypedDict):
    name: str
    status: Literal["connected", "unreachable"]
    reason: str | None
    tools: list[McpTool]


class Message(TypedDict):
    id: str
    role: Literal["user", "persona"]
    text: str
    sent_at: str
    external_id: str | None
    turn_id: str | None
    due_at: str | None
    ai_generated: bool
    reply_to: str | None
    metadata: dict[str, Any]
    attachments: list[Attachment]
    reactions: list[Reaction]
    edited_at: str | None
    author: NotRequired[Author | None]
    """Only in a room."""


class MessagePage(TypedDict):
    items: list[Message]
    next_cursor: str | None
    notices: list[Notice]
    last_event_id: int
    """Resume a stream after this to miss nothing."""


class MessageResult(TypedDict):
    message: Message
    turn: Turn | None
    """Null for a message that was imported as history."""
    replies: list[Message]
    notices: list[Notice]


class Persona(TypedDict):
    id: str
    space_name: str
    display_name: str
    biography: str | None
    profile_image_url: str | None
    """A path on this server."""
    timezone: str
    status: Literal["creating", "ready", "failed"]
    reason: str | None
    """Why the persona is `failed`."""
    seed: str | None
    hints: dict[str, list[str]]
    voice: Voice
    rules: str | None
    greeting: str | None
    tools: list[dict[str, Any]]
    mcp: list[McpTools]
    knows: list[Friendship]
    country: str | None
    language: str | None
    image_status: Literal["generating", "ready", "failed"] | None
    image_reason: str | None
    auto_schedule: bool
    tool_scope: Literal["conversation", "persona"]
    ruleset_id: str | None
    settings: dict[str, Any]
    created_at: str
    left_out: NotRequired[list[str]]
    """The parts of the card that have no effect here."""


class PersonaInRoom(TypedDict):
    id: str
    display_name: str
    profile_image_url: str | None
    availability: Availability


class Proactive(TypedDict):
    enabled: NotRequired[bool]
    after_silence_seconds: NotRequired[float]
    max_per_day: NotRequired[int]
    max_unanswered: NotRequired[int]
    quiet_hours: NotRequired[QuietHours | None]


class Room(TypedDict):
    id: str
    title: str
    persona_ids: list[str]
    created_at: str
    personas: list[PersonaInRoom]
    settings: NotRequired[RoomSettings | None]
    """A token sees none."""


class RoomChange(TypedDict):
    title: NotRequired[str | None]
    persona_ids: NotRequired[list[str] | None]
    settings: NotRequired[RoomSettings | None]


class RoomMessageResult(TypedDict):
    message: RoomMessage
    turns: list[RoomTurn]
    """One for each persona who may answer it."""
    replies: list[RoomMessage]
    notices: list[Notice]


class Settings(TypedDict):
    user_name: NotRequired[str | None]
    persona_name: NotRequired[str | None]
    """What this user calls her."""
    timezone: NotRequired[str | None]
    language: NotRequired[str | None]
    """The user's, as a tag such as `pt-BR`."""
    instructions: NotRequired[str | None]
    form: NotRequired[Literal["chat", "letter"] | None]
    filters: NotRequired[list[Literal["stage_directions", "markdown"]] | None]
    pace: NotRequired[Literal["instant", "brisk", "realistic", "lifelike"] | Pace | None]
    when_unavailable: NotRequired[Literal["defer", "drop"] | None]
    max_wait_seconds: NotRequired[float | None]
    busy_reply_probability: NotRequired[float | None]
    minor: NotRequired[bool | None]
    proactive: NotRequired[Proactive | None]
    follow_ups: NotRequired[bool | None]
    media: NotRequired[MediaCaps | None]
    model: NotRequired[str | None]
    budget: NotRequired[Budget | None]


class SettingsInForce(TypedDict):
    person_id: str | None
    user_name: str | None
    persona_name: str | None
    timezone: str
    language: str | None
    instructions: str | None
    form: Literal["chat", "letter"]
    filters: list[Literal["stage_directions", "markdown"]] | None
    pace: Literal["instant", "brisk", "realistic", "lifelike"] | Pace
    when_unavailable: Literal["defer", "drop"]
    max_wait_seconds: float | None
    busy_reply_probability: float
    minor: bool
    proactive: Proactive
    follow_ups: bool
    media: MediaCaps
    model: str | None
    budget: Budget | None


class TurnResult(TypedDict):
    id: str
    kind: Literal["reply", "initiated", "proactive", "follow_up"]
    status: (
        Literal["scheduled", "waiting", "deferred", "planning", "delivering"]
        | Literal["completed", "interrupted", "blocked", "cancelled", "expired", "failed"]
    )
    reason: str | None
    expected_at: str | None
    """When its next step is expected: the waking, the typing or the next bubble."""
    message_ids: list[str]
    """The user's messages that it answers."""
    superseded_by: str | None
    external_id: str | None
    created_at: str
    ended_at: str | None
    retry_at: str | None
    """For a failed turn: when the server starts the next, if it will."""
    replaces: str | None
    """For a regeneration that has sent nothing: the turn whose reply stands."""
    turn: Turn
    replies: list[Message]
    notices: list[Notice]


class UserSettings(TypedDict):
    user_name: str | None
    persona_name: str | None
    timezone: str
    language: str | None
    proactive: Proactive
    follow_ups: bool


class Conversation(TypedDict):
    id: str
    persona: PersonaCard
    availability: Availability
    active_turn: Turn | None
    unread: int
    pause: Pause | None
    """Set while the persona may not write first."""
    settings: NotRequired[SettingsInForce | UserSettings | None]
    """A token sees the user's own with the `settings` scope, and else none."""


class ConversationSettings(TypedDict):
    user_name: NotRequired[str | None]
    persona_name: NotRequired[str | None]
    """What this user calls her."""
    timezone: NotRequired[str | None]
    language: NotRequired[str | None]
    """The user's, as a tag such as `pt-BR`."""
    instructions: NotRequired[str | None]
    form: NotRequired[Literal["chat", "letter"] | None]
    filters: NotRequired[list[Literal["stage_directions", "markdown"]] | None]
    pace: NotRequired[Literal["instant", "brisk", "realistic", "lifelike"] | Pace | None]
    when_unavailable: NotRequired[Literal["defer", "drop"] | None]
    max_wait_seconds: NotRequired[float | None]
    busy_reply_probability: NotRequired[float | None]
    minor: NotRequired[bool | None]
    proactive: NotRequired[Proactive | None]
    follow_ups: NotRequired[bool | None]
    media: NotRequired[MediaCaps | None]
    model: NotRequired[str | None]
    budget: NotRequired[Budget | None]
    person_id: NotRequired[str | None]
    """Whose it is. An unknown person is added."""


class NewPersona(TypedDict):
    id: NotRequired[str | None]
    seed: NotRequired[str | None]
    """Free text that a model grows into a persona."""
    hints: NotRequired[HintsInput]
    biography: NotRequired[str | None]
    """In place of a seed. No model is called."""
    facts: NotRequired[list[str]]
    voice: NotRequired[Voice | None]
    """With a seed, a model writes one if left out."""
    rules: NotRequired[str | None]
    """They hold in every conversation."""
    greeting: NotRequired[str | None]
    """A first message, sent only when asked for."""
    tools: NotRequired[list[Tool]]
    """The app's own, which she may call."""
    mcp: NotRequired[list[McpTools]]
    """The tools of MCP servers, which she may call before a reply."""
    knows: NotRequired[list[Friendship]]
    """The personas whose public day and diary she knows."""
    timezone: NotRequired[str]
    country: NotRequired[str | None]
    language: NotRequired[str | None]
    auto_schedule: NotRequired[bool]
    tool_scope: NotRequired[Literal["conversation", "persona"]]
    ruleset_id: NotRequired[str | None]
    """The rules that bind it as an NPC."""
    settings: NotRequired[Settings]
    generate_image: NotRequired[bool]


class PersonaChange(TypedDict):
    display_name: NotRequired[str | None]
    seed: NotRequired[str | None]
    biography: NotRequired[str | None]
    voice: NotRequired[Voice | None]
    rules: NotRequired[str | None]
    greeting: NotRequired[str | None]
    tools: NotRequired[list[Tool] | None]
    mcp: NotRequired[list[McpTools] | None]
    knows: NotRequired[list[Friendship] | None]
    timezone: NotRequired[str | None]
    country: NotRequired[str | None]
    language: NotRequired[str | None]
    auto_schedule: NotRequired[bool | None]
    tool_scope: NotRequired[Literal["conversation", "persona"] | None]
    ruleset_id: NotRequired[str | None]
    settings: NotRequired[Settings | None]
    start_afresh: NotRequired[bool]
    """Also remove her diary, voice and past days, and what a model made up."""


class PersonaFields(TypedDict):
    seed: NotRequired[str | None]
    biography: NotRequired[str | None]
    voice: NotRequired[Voice | None]
    rules: NotRequired[str | None]
    greeting: NotRequired[str | None]
    tools: NotRequired[list[Tool] | None]
    mcp: NotRequired[list[McpTools] | None]
    knows: NotRequired[list[Friendship] | None]
    timezone: NotRequired[str | None]
    country: NotRequired[str | None]
    language: NotRequired[str | None]
    auto_schedule: NotRequired[bool | None]
    tool_scope: NotRequired[Literal["conversation", "persona"] | None]
    ruleset_id: NotRequired[str | None]
    settings: NotRequired[Settings | None]
    start_afresh: NotRequired[bool]
    """Also remove her diary, voice and past days, and what a model made up."""


Json = dict[str, Any]
When = datetime | str
