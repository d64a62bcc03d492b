from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from app.events.schemas import EventType, Gone
from app.kit.fields import Id, Input, Name, Prose, Text, Zone
from app.registry.models import ImageStatus, Persona, PersonaStatus, ToolScope
from app.registry.settings import SettingsChange
from app.registry.tools import Mcp, McpTools, Tools
from app.registry.voice import Voice, voice_of

Country = Annotated[
    str,
    StringConstraints(pattern="^[A-Za-z]{2}$", to_upper=True),
    Field(description="An ISO 3166 two-letter code."),
]


def _as_list(value: Any) -> Any:
    return [] if value in (None, "") else [value] if isinstance(value, str) else value


Hint = Annotated[
    list[Text],
    Field(max_length=100),
    BeforeValidator(_as_list, json_schema_input_type=str | list[str] | None),
]


class Hints(Input):
    personality: Hint = []
    history: Hint = []
    values: Hint = []
    likes: Hint = []
    dislikes: Hint = []
    relationships: Hint = []


class Friendship(Input):
    model_config = ConfigDict(serialize_by_alias=True)

    persona_id: Id
    relation: Name = Field(alias="as", description='Such as "her flatmate".')


def _each_once(friendships: list[Friendship]) -> list[Friendship]:
    ids = [one.persona_id for one in friendships]
    if repeated := next((id_ for id_ in ids if ids.count(id_) > 1), None):
        raise ValueError(f"the persona {repeated!r} is named twice")
    return friendships


Knows = Annotated[list[Friendship], Field(max_length=10), AfterValidator(_each_once)]


class PersonaFields(Input):
    id: Id | None = None
    display_name: Name
    seed: Text | None = Field(None, description="Free text that a model grows into a persona.")
    hints: Hints = Hints()
    biography: Text | None = Field(None, description="In place of a seed. No model is called.")
    facts: Annotated[list[Text], Field(max_length=2000)] = []
    voice: Voice | None = Field(None, description="With a seed, a model writes one if left out.")
    rules: Text | None = Field(None, description="They hold in every conversation.")
    greeting: Text | None = Field(None, description="A first message, sent only when asked for.")
    tools: Tools = Field([], description="The app's own, which she may call.")
    mcp: Mcp = Field([], description="The tools of MCP servers, which she may call before a reply.")
    knows: Knows = Field([], description="The personas whose public day and diary she knows.")
    timezone: Zone = "UTC"
    country: Country | None = None
    language: Name | None = None
    auto_schedule: bool = True
    tool_scope: ToolScope = "conversation"
    ruleset_id: Id | None = Field(None, description="The rules that bind it as an NPC.")
    settings: SettingsChange = SettingsChange()

    @model_validator(mode="after")
    def _has_an_origin(self) -> Self:
        if not self.seed and not self.biography:
            raise ValueError("give a `seed`, or a `biography` written by hand")
        return self


class PersonaCreate(PersonaFields):
    generate_image: bool = False

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.seed and self.biography:
            raise ValueError("give a `seed` or a `biography`, not both")
        return self


class PersonaUpdate(Input):
    """A field left out keeps its value."""

    display_name: Name | None = None
    seed: Text | None = None
    biography: Text | None = None
    voice: Voice | None = None
    rules: Prose | None = None
    greeting: Prose | None = None
    tools: Tools | None = None
    mcp: Mcp | None = None
    knows: Knows | None = None
    timezone: Zone | None = None
    country: Country | None = None
    language: Name | None = None
    auto_schedule: bool | None = None
    tool_scope: ToolScope | None = None
    ruleset_id: Id | None = None
    settings: SettingsChange | None = None
    start_afresh: bool = Field(
        False, description="Also remove her diary, voice and past days, and what a model made up."
    )

    @model_validator(mode="after")
    def _keeps_what_is_required(self) -> Self:
        for name in ("display_name", "biography", "timezone", "auto_schedule", "tool_scope"):
            if name in self.model_fields_set and getattr(self, name) is None:
                raise ValueError(f"`{name}` cannot be null")
        return self


class PersonaView(BaseModel):
    id: str
    space_name: str
    display_name: str
    biography: str | None
    profile_image_url: str | None = Field(description="A path on this server.")
    timezone: str
    status: PersonaStatus
    reason: str | None = Field(description="Why the persona is `failed`.")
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
    image_status: ImageStatus | None
    image_reason: str | None
    auto_schedule: bool
    tool_scope: ToolScope
    ruleset_id: str | None
    settings: dict[str, Any]
    created_at: datetime

    @classmethod
    def of(cls, persona: Persona, **more: Any) -> Self:
        derived = {
            "voice": voice_of(persona),
            "profile_image_url": persona.profile_image_url,
            "knows": persona.knows_as_given,
        }
        return cls.model_validate(vars(persona) | derived | more)


PERSONA_EVENTS = {
    name: EventType(name, PersonaView)
    for name in (
        "persona.ready",
        "persona.failed",
        "persona.updated",
        "image.ready",
        "image.failed",
    )
}
PERSONA_DELETED = EventType("persona.deleted", Gone)
