"""How a model is asked for each thing that it writes. Its profile says which set it gets."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.adapters.ports import Answer, Flag
    from app.conversations.plan import Plan
    from app.conversations.planning.recorder import Recorder
    from app.conversations.planning.revision import PromiseInDoubt, Revision
    from app.conversations.planning.situation import Situation
    from app.conversations.store.message import Message
    from app.life import prompts as life
    from app.memory.learning.prompts import Lessons, Material
    from app.personas.prompts import Biography, Facts
    from app.registry.models import Persona
    from app.rewording import prompts as rewording
    from app.runtime import Models, Runtime
    from app.schedules import prompts as schedules
    from app.schedules.shapes import Day, Outline


@dataclass(frozen=True)
class Writers:
    reply: Callable[[Runtime, Situation, Recorder], Awaitable[Plan]]
    screen: Callable[[Models, Message, Sequence[Message]], Awaitable[Answer[set[Flag]]]] | None
    """The flags of a message, given those before it. A small model cannot tell them."""
    lessons: Callable[[Models, Material], Awaitable[Lessons]]
    """Facts, open threads and the summary, from messages that fit one call."""
    summary: Callable[[Models, Material], Awaitable[str | None]]
    """The summary alone, from any number of messages that have been learned from."""
    revision: Callable[[Models, PromiseInDoubt], Awaitable[Revision]]
    """What becomes of a promise, now that a message behind it has changed."""
    diary: Callable[[Models, life.Brief], Awaitable[Answer[life.Diary]]]
    most_diary_days: int
    """How many days of a gap are written up."""
    outline: Callable[[Models, schedules.Brief], Awaitable[Answer[Outline]]]
    day: Callable[[Models, schedules.Brief], Awaitable[Answer[Day]]]
    biography: Callable[[Models, Persona], Awaitable[Answer[Biography]]]
    facts: Callable[[Models, Persona], Awaitable[Answer[Facts]]]
    reword: Callable[[Models, rewording.Brief], Awaitable[Answer[rewording.Rewording]]] | None
    """The sentences that a correction changes. A small model cannot tell them."""
