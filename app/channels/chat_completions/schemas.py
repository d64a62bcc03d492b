"""The part of OpenAI's contract that matters here. Frontends send much more, which is ignored."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from fastapi import Header
from pydantic import BaseModel, ConfigDict, Field

from app.conversations.message_schemas import MessageView, Notice
from app.conversations.schemas import TurnView
from app.kit.fields import Input


class ImageUrl(BaseModel):
    url: str


class InputAudio(BaseModel):
    data: str


class Part(BaseModel):
    type: str = "text"
    text: str | None = None
    image_url: ImageUrl | str | None = None
    input_audio: InputAudio | None = None


class ChatLine(BaseModel):
    role: str
    content: str | list[Part | str] | None = None

    @property
    def parts(self) -> list[Part]:
        given = [self.content] if isinstance(self.content, str) else self.content or []
        return [Part(text=part) if isinstance(part, str) else part for part in given]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(Input):
    model_config = ConfigDict(extra="ignore")

    model: str = Field(description="`PERSONA`, or `PERSONA/CONVERSATION`.")
    messages: Annotated[list[ChatLine], Field(min_length=1, max_length=20_000)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: Any = Field(None, description="A string names the conversation, if nothing else does.")


@dataclass(frozen=True)
class FrontendHeaders:
    """What a frontend can say of a request, which the body leaves open."""

    conversation: Annotated[str | None, Header(alias="x-offhours-conversation")] = None
    task: Annotated[
        str, Header(alias="x-offhours-task", description="Marks a frontend's side request.")
    ] = ""
    message_id: Annotated[
        str, Header(alias="x-offhours-message", description="Your id for the user's last message.")
    ] = ""
    generation: Annotated[
        str | None,
        Header(alias="x-offhours-generation", description="SillyTavern's `lastGenerationType`."),
    ] = None
    retries: Annotated[str, Header(alias="x-stainless-retry-count", include_in_schema=False)] = "0"

    @property
    def is_swipe(self) -> bool:
        return self.generation in ("swipe", "regenerate")

    @property
    def is_retry(self) -> bool:
        """OpenAI's SDKs count their attempts."""
        return self.retries != "0"


class Spoken(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str


class Choice(BaseModel):
    index: int = 0
    message: Spoken
    finish_reason: Literal["stop"] = "stop"


class CompletionUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int

    @classmethod
    def of(cls, read: int, written: int) -> Self:
        return cls(prompt_tokens=read, completion_tokens=written, total_tokens=read + written)


class Handover(BaseModel):
    """What the content was made of, for a client that would show each part in its own way."""

    messages: list[MessageView] = []
    notices: list[Notice] = []
    turn: TurnView | None = None


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: CompletionUsage
    offhours: Handover


class ModelView(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "offhours"
    name: str


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelView]
