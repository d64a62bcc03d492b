"""What stage D decides."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, Discriminator, Field, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from app.adapters.ports import Salvageable
from app.kit.emoji import is_emoji
from app.kit.text import whole_sentences
from app.registry.tools import BUILT_IN

MOST_BUBBLES = 6
MOST_CALLS = 5

_MOST_CALLS_READ = 20

# Any text is taken, so that a bad time costs the promise and not the reply.
WallMoment = Annotated[
    str, Field(json_schema_extra={"pattern": r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}$"})
]


class SetAvailability(BaseModel):
    name: Literal["set_availability"] = "set_availability"
    mode: Literal["offline", "do_not_disturb"]
    minutes: int = Field(ge=1)
    reason: str = Field(max_length=120)


class FollowUp(BaseModel):
    name: Literal["follow_up"]
    at: WallMoment
    about: str
    user_asked: bool = False
    replaces: WallMoment | None = None


class MakeAppointment(BaseModel):
    name: Literal["make_appointment"]
    title: str
    start: WallMoment
    end: WallMoment
    replaces: WallMoment | None = None


class DropPromise(BaseModel):
    name: Literal["drop_promise"]
    at: WallMoment


class PauseOpeners(BaseModel):
    name: Literal["pause_openers"]
    until: WallMoment | None = None


class ResumeOpeners(BaseModel):
    name: Literal["resume_openers"]


class AppCall(BaseModel):
    """To one of the app's own tools."""

    name: str
    arguments: Any = None


def _name_of(call: Any) -> Any:
    name = (
        call.get("name", "set_availability")
        if isinstance(call, dict)
        else getattr(call, "name", None)
    )
    return name if name in BUILT_IN else "app"


ToolCall = Annotated[
    Annotated[SetAvailability, Tag("set_availability")]
    | Annotated[FollowUp, Tag("follow_up")]
    | Annotated[MakeAppointment, Tag("make_appointment")]
    | Annotated[DropPromise, Tag("drop_promise")]
    | Annotated[PauseOpeners, Tag("pause_openers")]
    | Annotated[ResumeOpeners, Tag("resume_openers")]
    | Annotated[AppCall, Tag("app")],
    Discriminator(_name_of),
]


class ToolResult(BaseModel):
    name: str
    status: Literal["done", "refused"]
    reason: str | None = None


class Plan(Salvageable):
    # First, so that a model weighs it before it writes.
    crisis: bool = False
    mode: Literal["reply", "refuse"]
    # A grammar would enforce a length by cutting a word in half, so the texts have none.
    messages: list[str] = Field(
        description="Your own reply, as you type it.", json_schema_extra={"maxItems": MOST_BUBBLES}
    )
    reaction: str | None = Field(None, description="One emoji.")
    quote: str | None = None
    """As the model writes it, a few words of a message. Once the plan is made, that one's id."""
    tool_calls: list[ToolCall] = Field([], json_schema_extra={"maxItems": MOST_CALLS})
    refusals: SkipJsonSchema[list[ToolResult]] = []
    is_stopped: SkipJsonSchema[bool] = False
    """By the reply reviewer."""

    app_calls: ClassVar[list[dict[str, Any]]] = []
    """The schema of a call to each of the persona's own tools."""

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        schema = super().model_json_schema(*args, **kwargs)
        calls = schema["properties"]["tool_calls"]["items"]
        calls["oneOf"] = [*calls["oneOf"][:-1], *cls.app_calls]
        return schema

    @model_validator(mode="after")
    def _tidy(self) -> Self:
        self.messages = [text.strip() for text in self.messages if text.strip()]
        del self.tool_calls[_MOST_CALLS_READ:]
        self.refusals, self.is_stopped = [], False
        if not is_emoji(emoji := (self.reaction or "").strip()):
            emoji = ""
        self.reaction = emoji or None
        return self

    @classmethod
    def from_beginning(cls, partial: dict[str, Any]) -> Self:
        """A tool call that may be half written is left out."""
        plan = cls.model_validate(partial | {"tool_calls": []})
        if list(partial)[-1] == "messages" and plan.messages:
            plan.messages[-1] = whole_sentences(plan.messages[-1])
        if not any(plan.messages) and plan.mode == "reply" and not plan.crisis:
            raise ValueError("It was cut off before its first sentence ended.")
        return cls.model_validate(dict(plan))
