from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator
from yarl import URL

from app.channels.courier.leases import DeliveryStatus
from app.kit.fields import Id, Input, Line, Name
from app.web.paging import Serial


def _check_url(text: str) -> str:
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.raw_host or url.port == 0:
        raise ValueError("must look like https://example.com/hooks")
    if url.raw_user or url.raw_password:
        raise ValueError("must hold no user or password. Check the signature instead")
    return str(url)


Url = Annotated[Line, AfterValidator(_check_url)]
Types = Annotated[
    list[Name],
    Field(min_length=1, max_length=100, description="Such as `message.sent` or `turn.*`."),
]


class WebhookCreate(Input):
    url: Url
    types: Types | None = None
    persona_id: Id | None = None


class WebhookChange(Input):
    """A field left out keeps its value."""

    url: Url | None = None
    types: Types | None = None
    persona_id: Id | None = None
    enabled: bool | None = None

    @model_validator(mode="after")
    def _keeps_what_is_required(self) -> Self:
        for name in self.model_fields_set & {"url", "enabled"}:
            if getattr(self, name) is None:
                raise ValueError(f"`{name}` cannot be null")
        return self


class WebhookView(BaseModel):
    id: str
    url: str
    types: list[str] | None
    persona_id: str | None
    enabled: bool
    reason: str | None = Field(description="Why the server turned it off.")
    created_at: datetime


class WebhookWithSecret(WebhookView):
    secret: str = Field(description="It is shown only this once.")


class Rotation(Input):
    grace_seconds: Annotated[int, Field(ge=0, le=30 * 86_400)] = Field(
        86_400, description="How long the old secret signs too."
    )


class Replay(Input):
    after: Serial = Field(description="An event's id. 0 is everything retained.")


class DeliveryView(BaseModel):
    event_id: int
    type: str
    persona_id: str | None
    conversation_id: str | None
    room_id: str | None = None
    status: DeliveryStatus
    attempts: int
    queued_at: datetime
    attempted_at: datetime | None
    retry_at: datetime | None
    response_status: int | None
    error: str | None
