"""Who is speaking, and when."""

import re
from dataclasses import dataclass
from typing import Literal

from offhours_client.errors import NpcError
from offhours_client.resource import given
from offhours_client.types import Json

_TIME = re.compile(r"([01]?[0-9]|2[0-3]):[0-5][0-9]")


@dataclass(frozen=True)
class Speaker:
    id: str
    name: str | None = None
    kind: Literal["player", "npc", "event"] = "player"

    def __post_init__(self) -> None:
        if self.kind not in ("player", "npc", "event"):
            raise NpcError(f"A speaker's kind is player, npc or event, and not {self.kind!r}.")
        if not isinstance(self.id, str) or not self.id:
            raise NpcError("A speaker's id must be text, and not empty.")

    @classmethod
    def from_wire(cls, wire: Json | None) -> "Speaker | None":
        return cls(wire["id"], wire.get("name"), wire.get("kind", "player")) if wire else None

    def to_wire(self) -> Json:
        return given(**vars(self))


EVENT = Speaker("event", kind="event")
"""For something that happens, which nobody says."""


@dataclass(frozen=True)
class GameTime:
    day: int
    """Day 1 is a Monday."""
    time: str
    label: str | None = None

    def __post_init__(self) -> None:
        if type(self.day) is not int or self.day < 1 or not _TIME.fullmatch(str(self.time)):
            raise NpcError(
                f"Day {self.day!r}, {self.time!r} is no game time."
                " Days count from 1, and times run from 00:00 to 23:59."
            )

    @property
    def days(self) -> float:
        hour, minute = map(int, self.time.split(":"))
        return self.day + (hour * 60 + minute) / 1440

    @classmethod
    def from_wire(cls, wire: Json | None) -> "GameTime | None":
        return cls(wire["day"], wire["time"], wire.get("label")) if wire else None

    def to_wire(self) -> Json:
        return given(**vars(self))
