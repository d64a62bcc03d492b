"""What the features ask of models, with no word of who provides it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from operator import add
from typing import Any, Generic, Literal, NotRequired, Protocol, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Shape = TypeVar("Shape", bound=BaseModel)
Output = TypeVar("Output")
Vectors = NDArray[np.float32]
CrisisClassifier = Callable[[str], Awaitable[bool]]
Flag = Literal["crisis", "asked_if_human", "says_is_ai", "user_is_minor"]
Screener = Callable[[str], Awaitable[set[Flag]]]
"""Reads one message with no chat model. It is quick, and never raises."""


@dataclass(frozen=True)
class Reply:
    """What a reply reviewer is shown."""

    persona_id: str
    conversation_id: str
    said: list[str]
    """The user's messages that it answers."""
    messages: list[str]
    """Her texts, and then a line for each file: a voice note's words, or what a photo shows."""
    tool_calls: list[dict[str, Any]]
    minor: bool
    is_crisis: bool
    attachments: list[dict[str, Any]] = field(default_factory=list)
    """Her photos and voice notes, each with its `kind`, `description` and `content`."""


ReplyReviewer = Callable[[Reply], Awaitable[list[str] | None] | list[str] | None]
"""None passes a reply, a list takes the place of all its bubbles, and an empty one stops it."""


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that the provider says it had read before."""
    cache_write_tokens: int = 0
    """The part of `prompt_tokens` that it stored for later calls, which may cost extra."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, vars(self).values(), vars(other).values()))


class ModelError(Exception):
    """A model call failed. The message holds no prompt, output or key, so it is safe to show."""

    cause = "other"
    """Its label in the metrics."""
    usage = Usage()
    """The tokens that the call took before it failed."""

    def __init__(self, message: str, *, retryable: bool = True, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after

    @property
    def is_passing(self) -> bool:
        """Time alone is likely to mend it, since nothing was wrong with the call itself."""
        return self.retryable and not isinstance(self, BadOutputError | ContextOverflowError)


class RateLimitError(ModelError):
    """The endpoint asks all of its callers to slow down."""

    cause = "rate_limit"


class OutOfCreditError(ModelError):
    """The account has no credit, or has reached a spend limit. It passes once someone pays."""

    cause = "out_of_credit"


class BadOutputError(ModelError):
    """The model answered, but with nothing usable."""


class ContextOverflowError(ModelError):
    """The endpoint refused the prompt as too long."""


class ContentRefusedError(ModelError):
    """The provider's content filter refused the prompt or the answer. It would do so again."""

    cause = "content_refused"

    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=False)


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str
    ends_prefix: NotRequired[bool]
    """The prompt up to here will begin the next one too, so a provider may cache it."""
    image_url: NotRequired[str]


def prompt_of(task: str, request: str) -> list[ChatMessage]:
    return [{"role": "system", "content": task}, {"role": "user", "content": request}]


@dataclass(frozen=True)
class Answer(Generic[Output]):
    value: Output
    usage: Usage
    is_cut_off: bool = False
    """The model was still writing when it reached its limit."""


class Salvageable(BaseModel):
    """A shape whose beginning is of use, when a model reaches its limit before the end."""

    @classmethod
    def from_beginning(cls, partial: dict[str, Any]) -> Self:
        """Raises ValueError if too little was written."""
        raise NotImplementedError


class ChatModel(Protocol):
    def prompt_budget(self, shape: type[BaseModel] | None, max_tokens: int) -> int:
        """How many tokens the caller's messages may take, by `estimate_tokens`."""

    async def write(
        self,
        messages: Sequence[ChatMessage],
        *,
        max_tokens: int,
        stop: Sequence[str] = (),
        temperature: float | None = None,
        background: bool = False,
    ) -> Answer[str]:
        """Plain text with no reasoning in it. It may be empty."""

    async def generate(
        self,
        messages: Sequence[ChatMessage],
        shape: type[Shape],
        *,
        max_tokens: int,
        background: bool = False,
    ) -> Answer[Shape]:
        """A cleaned and validated object. Bad output is sent back for repair once.

        Background calls give way to the others.
        """


class Embedder(Protocol):
    @property
    def model_id(self) -> str:
        """Stored beside each vector. Vectors with different ids are never compared."""

    async def embed(self, texts: Sequence[str], *, background: bool = False) -> Vectors:
        """One finite row of unit length for each text."""


class ImageModel(Protocol):
    async def __call__(self, prompt: str, portrait: tuple[str, bytes] | None = None) -> bytes:
        """An image file, not yet checked. `portrait` is a media type and a picture to follow."""


class ToolError(Exception):
    """A tool server gave no answer. The message is safe to show."""

    def __init__(self, message: str, *, may_have_run: bool = False) -> None:
        super().__init__(message)
        self.may_have_run = may_have_run


@dataclass(frozen=True)
class ServerTool:
    name: str
    description: str
    parameters: dict[str, Any]
    is_repeatable: bool
    """Its server says that a second call with the same arguments does no harm."""


@dataclass(frozen=True)
class ToolAnswer:
    text: str
    is_error: bool


class ToolServer(Protocol):
    """Each method keeps to a time limit, and raises ToolError."""

    async def tools(self) -> Sequence[ServerTool]:
        """As last listed, so that a turn seldom waits."""

    async def list_tools(self) -> Sequence[ServerTool]:
        """As the server lists them now."""

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolAnswer: ...


Synthesizer = Callable[[str, str], Awaitable[bytes]]
"""From words and the name of a voice to a recording, not yet checked."""
VisionModel = Callable[[bytes, str], Awaitable[Answer[str]]]
"""From a picture and its media type to what it shows, in a few sentences."""
Transcriber = Callable[[bytes, str], Awaitable[str]]
"""From a recording and its media type to what is said, which may be nothing."""
SpecialDates = Callable[[Sequence[date], str | None], dict[date, str]]
"""The occasion of each of these days that has one in a country."""
