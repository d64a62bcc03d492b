"""Conversation settings: a persona's defaults, then the person's, then the conversation's own."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag

from app.kit.fields import Id, Input, Name, Prose, Zone
from app.registry.models import Persona
from app.registry.people import Person
from app.text.dates.wall_time import WallTime
from app.text.strings import is_plain_name

_DAY = 86_400

Seconds = Annotated[float, Field(ge=0, le=_DAY)]
Probability = Annotated[float, Field(ge=0, le=1)]
WhenUnavailable = Literal["defer", "drop"]
Filter = Literal["stage_directions", "markdown"]
Form = Literal["chat", "letter"]
PaceName = Literal["instant", "brisk", "realistic", "lifelike"]


def _check_plain(name: str) -> str:
    if not is_plain_name(name := " ".join(name.split())):
        raise ValueError("must be a plain name, of up to four words and 40 characters")
    return name


PlainName = Annotated[Name, AfterValidator(_check_plain)]


class Pace(Input):
    """How fast the persona answers. A field left out has its value from `brisk`."""

    first_reply_seconds: Seconds = 3
    busy_reply_seconds: Seconds = 30
    exchange_reply_seconds: Seconds | None = Field(
        None,
        exclude_if=lambda seconds: seconds is None,
        description="The wait in a live exchange. Without it, that is `settle_seconds`.",
    )
    settle_seconds: Seconds = 1.5
    chars_per_second: Annotated[float, Field(ge=0.01, le=1e6)] | None = 15
    jitter: Annotated[float, Field(ge=0, le=2)] = 0.3


PACES: dict[PaceName, Pace] = {
    "instant": Pace(
        first_reply_seconds=0,
        busy_reply_seconds=0,
        settle_seconds=0,
        chars_per_second=None,
        jitter=0,
    ),
    "brisk": Pace(),
    "realistic": Pace(
        first_reply_seconds=60,
        busy_reply_seconds=480,
        settle_seconds=5,
        chars_per_second=4,
        jitter=0.8,
    ),
    # The medians of the REALTALK corpus (Lee et al., 2025), in and out of a live exchange.
    "lifelike": Pace(
        first_reply_seconds=512,
        busy_reply_seconds=1200,
        exchange_reply_seconds=74,
        settle_seconds=5,
        chars_per_second=6,
        jitter=1.4,
    ),
}

PaceSetting = Annotated[
    Annotated[PaceName, Tag("preset")] | Annotated[Pace, Tag("custom")],
    Discriminator(lambda value: "preset" if isinstance(value, str) else "custom"),
]


class QuietHours(Input):
    """In the user's zone. An end before the start is on the next day."""

    start: WallTime
    end: WallTime


class Proactive(Input):
    enabled: bool = False
    after_silence_seconds: Annotated[float, Field(gt=0, le=365 * _DAY)] = 7200
    max_per_day: Annotated[int, Field(ge=0, le=1000)] = 3
    max_unanswered: Annotated[int, Field(ge=0, le=100)] = 3
    quiet_hours: QuietHours | None = QuietHours(start="22:00", end="08:00")


class Budget(Input):
    tokens_per_day: Annotated[int, Field(ge=0, le=10**12)]


class MediaCaps(Input):
    """For each person, or room, and each day in UTC."""

    photos_per_day: Annotated[int, Field(ge=0, le=1000)] = 5
    voice_notes_per_day: Annotated[int, Field(ge=0, le=1000)] = 10


class Settings(BaseModel):
    """The settings in force."""

    person_id: str | None = None
    user_name: str | None = None
    persona_name: str | None = None
    former_persona_names: list[str] = Field([], exclude=True)
    timezone: str
    language: str | None = None
    instructions: str | None = None
    form: Form = "chat"
    filters: list[Filter] | None = None
    pace: PaceSetting = "brisk"
    when_unavailable: WhenUnavailable = "defer"
    max_wait_seconds: float | None = None
    busy_reply_probability: float = 0.35
    minor: bool = False
    proactive: Proactive = Proactive()
    follow_ups: bool = True
    media: MediaCaps = MediaCaps()
    model: str | None = None
    budget: Budget | None = None
    shared_budget: Budget | None = Field(None, exclude=True)
    """The person's, for all their conversations together, or the room's, for all its personas."""
    room_id: str | None = Field(None, exclude=True)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def may_follow_up(self) -> bool:
        return self.follow_ups and not self.minor

    @property
    def speeds(self) -> Pace:
        return PACES[self.pace] if isinstance(self.pace, str) else self.pace


class SettingsChange(Input):
    """A field left out keeps its value, and `null` goes back to the default."""

    user_name: Name | None = None
    persona_name: PlainName | None = Field(None, description="What this user calls her.")
    timezone: Zone | None = None
    language: Name | None = Field(None, description="The user's, as a tag such as `pt-BR`.")
    instructions: Prose | None = None
    form: Form | None = None
    filters: Annotated[list[Filter], Field(max_length=10)] | None = None
    pace: PaceSetting | None = None
    when_unavailable: WhenUnavailable | None = None
    max_wait_seconds: Annotated[float, Field(ge=0, le=365 * _DAY)] | None = None
    busy_reply_probability: Probability | None = None
    minor: bool | None = None
    proactive: Proactive | None = None
    follow_ups: bool | None = None
    media: MediaCaps | None = None
    model: Name | None = None
    budget: Budget | None = None

    def apply_to(self, stored: dict[str, Any]) -> dict[str, Any]:
        given = self.model_dump(mode="json", exclude_unset=True, exclude={"person_id"})
        changed = _overlay(stored, given)
        return {name: value for name, value in changed.items() if value is not None}


class ConversationChange(SettingsChange):
    """A field left out keeps its value, and `null` goes back to the default."""

    person_id: Id | None = Field(None, description="Whose it is. An unknown person is added.")


def settings_in_force(persona: Persona, own: dict[str, Any], person: Person | None) -> Settings:
    defaults = {"timezone": persona.timezone} | persona.settings
    if person is None:
        return Settings.model_validate(_overlay(defaults, own))
    merged = _overlay(defaults | person.settings, own)
    is_minor = person.minor or merged.get("minor", False)
    theirs = {"person_id": person.id, "shared_budget": person.budget, "minor": is_minor}
    return Settings.model_validate(merged | theirs)


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """`proactive` and `media` are merged field by field. Any other is replaced whole."""
    merged = under | over
    for name in ("proactive", "media"):
        if merged.get(name) is not None:
            merged[name] = under.get(name, {}) | merged[name]
    return merged
