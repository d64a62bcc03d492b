from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from app.archives.schemas import ConversationExport
from app.kit.fields import Input, Name, Zone
from app.registry.people import Person
from app.registry.settings import Budget
from app.rooms.export import MembershipExport


class PersonChange(Input):
    """A field left out keeps its value, and `null` clears it."""

    name: Name | None = None
    timezone: Zone | None = None
    language: Name | None = Field(None, description="A tag such as `pt-BR`.")
    minor: bool | None = None
    budget: Budget | None = Field(None, description="For all their conversations together.")


class PersonView(BaseModel):
    id: str
    name: str | None
    timezone: str | None
    language: str | None
    minor: bool
    budget: Budget | None
    created_at: datetime
    is_being_erased: bool

    @classmethod
    def of(cls, person: Person) -> Self:
        return cls(**vars(person), is_being_erased=person.erasing is not None)


class PersonExport(BaseModel):
    """Everything that is stored about one person."""

    format: Literal["offhours.person"] = "offhours.person"
    version: Literal[1] = 1
    exported_at: datetime
    person: PersonView
    conversations: list[ConversationExport]
    rooms: list[MembershipExport] = []


class LinkCode(BaseModel):
    code: str
    expires_at: datetime


class Link(Input):
    code: Name
