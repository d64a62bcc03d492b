from datetime import date

from pydantic import BaseModel, Field

from app.registry.usage_reports import Cost

_RETAINED = "The share of the day's new people who wrote {} later, once that is known."


class DayOfInsights(Cost):
    day: date
    active_people: int = Field(description="Those who wrote. A conversation with no person is one.")
    new_people: int = Field(description="Those who wrote for the first time.")
    messages: int = Field(description="The users' and the personas' together.")
    user_messages: int
    persona_messages: int
    retention_1: float | None = Field(description=_RETAINED.format("one day"))
    retention_7: float | None = Field(description=_RETAINED.format("seven days"))
    retention_30: float | None = Field(description=_RETAINED.format("thirty days"))
    openers: int = Field(description="The times that a persona wrote first.")
    openers_answered: int = Field(description="Those that were answered that day or the next.")
    notices: int
    crisis_notices: int = Field(description="A part of `notices`.")
    failed_turns: int


class Insights(BaseModel):
    items: list[DayOfInsights] = Field(description="One for every day, the oldest first.")
    next_cursor: None = None


class ActiveDays(BaseModel):
    """All that insights keep of one conversation."""

    first: date | None = Field(description="Null if the user wrote before this server counted.")
    last: date
