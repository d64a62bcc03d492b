"""What the model answers with. It writes local wall times, and code does the zones."""

import re
from abc import ABC, abstractmethod
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from app.kit.wall_time import normalize_time, to_minutes
from app.schedules.schemas import Mode
from app.schedules.tidying import Block

_TITLED_AS_SLEEP = re.compile(r"(?i)^(go(es|ing)? to |a)?(sleep|bed)(ing|s|time)?\b")

Clock = Annotated[
    str, Field(pattern=r"^([01][0-9]|2[0-4]):[0-5][0-9]$"), BeforeValidator(normalize_time)
]
Pastime = Annotated[
    str, Field(min_length=6, max_length=60), AfterValidator(lambda text: text.strip() or "Resting")
]


class Outline(BaseModel):
    days: Annotated[list[Annotated[str, Field(max_length=300)]], Field(min_length=1, max_length=7)]


class ShortOutline(Outline):
    days: Annotated[list[Pastime], Field(min_length=7, max_length=7)]


class DraftBlock(BaseModel):
    start: Clock
    end: Clock
    title: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=300)
    kind: Literal["routine", "special", "sleep"] = "routine"
    availability_mode: Mode
    topics: Annotated[list[Annotated[str, Field(max_length=40)]], Field(max_length=3)] = []


class DayShape(BaseModel, ABC):
    @abstractmethod
    def to_blocks(self) -> list[Block]: ...


class Day(DayShape):
    blocks: Annotated[list[DraftBlock], Field(min_length=1, max_length=20)]

    def to_blocks(self) -> list[Block]:
        return [
            Block(
                block.title.strip() or "Busy",
                to_minutes(block.start),
                to_minutes(block.end),
                block.availability_mode,
                is_sleep=block.kind == "sleep" or bool(_TITLED_AS_SLEEP.match(block.title)),
                kind="special" if block.kind == "special" else "routine",
                description=block.description.strip() or None,
                topics=tuple(topic for topic in block.topics if topic.strip()),
            )
            for block in self.blocks
        ]


class ShortDay(DayShape):
    """A small model cannot lay out a day, but it can say what fills each part of one."""

    wakes_at: str = Field(pattern=r"^0[5-9]:[03]0$")
    morning: Pastime
    afternoon: Pastime
    evening: Pastime
    bedtime: str = Field(pattern=r"^2[1-3]:[03]0$")

    def to_blocks(self) -> list[Block]:
        waking, bedtime = to_minutes(self.wakes_at), to_minutes(self.bedtime)
        return [
            Block(self.morning, waking + 60, to_minutes("13:00"), "do_not_disturb"),
            Block(self.afternoon, to_minutes("13:00"), to_minutes("18:00")),
            Block(self.evening, to_minutes("18:00"), bedtime),
            Block("Sleeping", bedtime, waking, is_sleep=True),
        ]
