"""What stage D decides."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.adapters.ports import Salvageable
from app.kit.text import whole_sentences

MOST_BUBBLES = 6


class ToolCall(BaseModel):
    name: Literal["set_availability"] = "set_availability"
    mode: Literal["offline", "do_not_disturb"]
    minutes: int = Field(ge=1)
    reason: str = Field(max_length=120)


class Plan(Salvageable):
    # First, so that a model weighs it before it writes.
    crisis: bool = False
    mode: Literal["reply", "refuse"]
    # A grammar would enforce a length by cutting a word in half, so the texts have none.
    messages: list[str] = Field(
        description="Your own reply, as you type it.", json_schema_extra={"maxItems": MOST_BUBBLES}
    )
    tool_calls: Annotated[list[ToolCall], Field(max_length=1)] = []

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        self.messages = [text.strip() for text in self.messages if text.strip()]
        if self.mode == "reply" and not self.messages and not self.crisis:
            raise ValueError("a reply needs at least one message")
        return self

    @classmethod
    def from_beginning(cls, partial: dict[str, Any]) -> Self:
        """A tool call that may be half written is left out."""
        plan = cls.model_validate(partial | {"tool_calls": []})
        if list(partial)[-1] == "messages" and plan.messages:
            plan.messages[-1] = whole_sentences(plan.messages[-1])
        return cls.model_validate(dict(plan))
