"""How a model is asked for each thing that it writes. Its profile says which set it gets."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.adapters.ports import Answer
    from app.life import prompts as life
    from app.memory.learning.prompts import Lessons, Material
    from app.personas.prompts import Biography, Facts
    from app.registry.models import Persona
    from app.runtime import Models
    from app.schedules import prompts as schedules
    from app.schedules.shapes import Day, Outline


@dataclass(frozen=True)
class Writers:
    lessons: Callable[[Models, Material], Awaitable[Answer[Lessons]]]
    """Facts, open threads and the summary, from messages that fit one call."""
    diary: Callable[[Models, life.Brief], Awaitable[Answer[life.Diary]]]
    most_diary_days: int
    """How many days of a gap are written up."""
    outline: Callable[[Models, schedules.Brief], Awaitable[Answer[Outline]]]
    day: Callable[[Models, schedules.Brief], Awaitable[Answer[Day]]]
    biography: Callable[[Models, Persona], Awaitable[Answer[Biography]]]
    facts: Callable[[Models, Persona], Awaitable[Answer[Facts]]]
