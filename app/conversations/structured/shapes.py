"""The shapes of a capable model's answers. A plan offers only the tools that she may call."""

from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field

from app.adapters.ports import Flag, Salvageable
from app.conversations.plan import MOST_BUBBLES, PlanMode, ToolCall
from app.conversations.planning import media_rules
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import Toolbox, toolbox_of
from app.registry.tools import BUILT_IN, MEDIA_TOOLS
from app.text.strings import whole_sentences

MOST_CALLS = 20


def _known_flags(given: Any) -> Any:
    """A flag that a model makes up is no reason to lose its answer."""
    return (
        [one for one in given if one in get_args(Flag)] if isinstance(given, list) else given or []
    )


Flags = Annotated[list[Flag], BeforeValidator(_known_flags)]


class Screening(BaseModel):
    flags: Flags


class Plan(Salvageable):
    # First, so that a model weighs them before it writes.
    flags: Flags = []
    mode: PlanMode
    # A grammar would enforce a length by cutting a word in half, so the texts have none.
    messages: list[str] = Field(
        [],
        description="Your own reply, as you type it.",
        json_schema_extra={"maxItems": MOST_BUBBLES},
    )
    reaction: str | None = Field(None, description="One emoji.")
    quote: str | None = None
    tool_calls: list[ToolCall] = Field([], json_schema_extra={"maxItems": MOST_CALLS})

    offered: ClassVar[tuple[str, ...]] = BUILT_IN
    app_calls: ClassVar[list[dict[str, Any]]] = []
    """The schema of a call to each of the app's tools, and of her MCP servers'."""

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        schema = super().model_json_schema(*args, **kwargs)
        calls = schema["properties"]["tool_calls"]["items"]
        built_in = zip(BUILT_IN + MEDIA_TOOLS, calls["oneOf"], strict=False)
        calls["oneOf"] = [*(call for name, call in built_in if name in cls.offered), *cls.app_calls]
        return schema

    @classmethod
    def from_beginning(cls, partial: dict[str, Any]) -> Self:
        """One that was cut off in its tool calls is asked for again, as its words rely on them."""
        if partial.get("tool_calls"):
            raise ValueError("It was cut off in a tool call.")
        plan = cls.model_validate(partial)
        if list(partial)[-1] == "messages" and plan.messages:
            plan.messages[-1] = whole_sentences(plan.messages[-1])
        if not any(plan.messages) and plan.mode == "reply" and "crisis" not in plan.flags:
            raise ValueError("It was cut off before its first sentence ended.")
        return plan


def offered_tools(situation: Situation) -> tuple[str, ...]:
    """They begin the prompt, so only a crisis changes them for a single turn."""
    agenda, unsafe = situation.agenda(), ["set_availability"] * situation.is_crisis
    left_out = [*unsafe, "pause_openers", "resume_openers"] if situation.room else unsafe
    built_in = (one for one in BUILT_IN if not agenda.why_withheld(one) and one not in left_out)
    return *built_in, *media_rules.offered(situation)


def plan_shape(situation: Situation) -> type[Plan]:
    return _plan_shape(offered_tools(situation), toolbox_of(situation))


@lru_cache(256)
def _plan_shape(offered: tuple[str, ...], toolbox: Toolbox) -> type[Plan]:
    own = {"offered": offered, "app_calls": toolbox.calls, "__module__": __name__}
    return type("Plan", (Plan,), own)
