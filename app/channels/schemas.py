from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from app.channels.models import ChannelKind, ChannelStatus
from app.channels.webhooks.schemas import Url
from app.kit.fields import Id, Input

# Each network's goes into a header or a path.
Token = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9_.:~+=-]{1,1000}$")
]
NetworkId = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
OpenTo = Annotated[
    Literal["anyone"] | Annotated[list[NetworkId | int], Field(max_length=10_000)],
    Field(description="`anyone`, or that network's ids of the users and chats that she talks in."),
]


class ChannelCreate(Input):
    kind: ChannelKind
    persona_id: Id
    token: Token
    open_to: OpenTo
    base_url: Url | None = Field(None, description="The API's origin, or the homeserver.")

    @model_validator(mode="after")
    def _names_its_homeserver(self) -> Self:
        if self.kind == "matrix" and self.base_url is None:
            raise ValueError(
                "a Matrix channel needs `base_url`, such as https://matrix.example.org"
            )
        return self


class ChannelChange(Input):
    """A field left out keeps its value. Any change, even an empty one, connects it again."""

    token: Token | None = None
    open_to: OpenTo | None = None
    enabled: bool = True


class ChannelView(BaseModel):
    id: str
    kind: ChannelKind
    persona_id: str
    open_to: Literal["anyone"] | list[str]
    base_url: str | None
    status: ChannelStatus
    reason: str | None = Field(description="What is wrong, and what to do about it.")
    account: str | None = Field(description="Its name on the network, once it has connected.")
    created_at: datetime
