"""What the model answers with. It writes local wall times, and code does the zones."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from app.kit.wall_time import normalize_time, to_minutes
from app.schedules.schemas import Mode
from app.schedules.tidying import Block

_TITLED_AS_SLEEP = re.compile(r"(?i)^(go(es|ing)? to |a)?(sleep|bed)(ing|s|time)?\b")

Clock = Annotated[
    str, Field(pattern=r"^([01][0-9]|2[0-4]):[0-5][0-9]$"), BeforeValidator(normalize_time)
]


class Outline(BaseModel):
    days: Annotated[list[Annotated[str, Field(max_length=300)]], Field(min_length=1, max_length=7)]


class DraftBlock(BaseModel):
    start: Clock
    end: Clock
    title: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=300)
    kind: Literal["routine", "special", "sleep"] = "routine"
    availability_mode: Mode
    topics: Annotated[list[Annotated[str, Field(max_length=40)]], Field(max_length=3)] = []


class Day(BaseModel):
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
