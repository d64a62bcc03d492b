"""What the model answers with in stage D."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator


class ToolCall(BaseModel):
    name: Literal["set_availability"] = "set_availability"
    mode: Literal["offline", "do_not_disturb"]
    minutes: int = Field(ge=1)
    reason: str = Field(max_length=120)


class Plan(BaseModel):
    mode: Literal["reply", "refuse"]
    messages: Annotated[list[Annotated[str, Field(max_length=2000)]], Field(max_length=6)]
    tool_calls: Annotated[list[ToolCall], Field(max_length=1)] = []

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        self.messages = [text.strip() for text in self.messages if text.strip()]
        if self.mode == "reply" and not self.messages:
            raise ValueError("a reply needs at least one message")
        return self


class ShortPlan(Plan):
    """Tight bounds, which a grammar enforces on a small model that would otherwise ramble."""

    messages: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=200)]], Field(min_length=1, max_length=2)
    ]
