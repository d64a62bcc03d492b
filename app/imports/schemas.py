from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import AfterValidator, BaseModel, Field

from app.events.schemas import EventType
from app.kit.fields import Line, Zone

Format = Literal["whatsapp", "telegram", "discord", "sillytavern", "chatgpt"]
DateOrder = Literal["dmy", "mdy", "ymd"]
_Names = Annotated[
    list[Line] | None, AfterValidator(lambda names: [one for one in names or () if one.strip()])
]
"""A form sends a blank for a field that was left empty."""


@dataclass(frozen=True)
class ImportOptions:
    persona_speaker: Annotated[
        _Names, Query(description="Who in the export she is: a name or an id.")
    ] = None
    user_speaker: Annotated[
        _Names, Query(description="Who the user is, in a group. Others' messages are left out.")
    ] = None
    chat: Annotated[_Names, Query(description="Which chat of several: a name or an id.")] = None
    timezone: Annotated[
        Zone | None, Query(description="For times with no zone. By default, the conversation's.")
    ] = None
    date_order: Annotated[
        DateOrder | None, Query(description="For WhatsApp, where the dates do not show it.")
    ] = None
    learn: Annotated[
        bool, Query(description="Also draw facts from them, which costs model calls.")
    ] = False


class Choice(BaseModel):
    """One answer to a question that a 422 asks."""

    value: str
    label: str


class ImportView(BaseModel):
    id: str
    status: Literal["importing", "completed"]
    format: Format
    total: int = Field(description="It is completed when this many are imported or skipped.")
    imported: int
    skipped: int = Field(description="Messages that were there already, or had been deleted.")
    left_out: int = Field(description="Notices, calls, files with no caption and others' messages.")
    searchable: bool = Field(description="It is completed, and no message here lacks its vector.")
    timezone: str = Field(description="The zone of those times that the file gives without one.")
    date_order: DateOrder | None = Field(description="How a WhatsApp export's dates were read.")
    first_sent_at: datetime
    last_sent_at: datetime
    warnings: list[str]


class Imported(BaseModel):
    id: str
    imported: int


IMPORTED = EventType("history.imported", Imported)
