"""`offhours doctor`: try each part for real, and say what is wrong."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass

from app.adapters.ports import ModelError
from app.config import Config
from app.doctor import parts
from app.doctor.whole_turn import check_whole_turn
from app.kit.errors import OffhoursError, SetupError

Check = Callable[[Config, AsyncExitStack], Awaitable[str]]

_NEEDED: dict[str, Check] = {
    "database": parts.check_database,
    "chat model": parts.check_chat,
    "embeddings": parts.check_embeddings,
    "screening": parts.check_screening,
}
_OPTIONAL: dict[str, Check] = {
    "photos": parts.check_vision,
    "voice notes": parts.check_transcription,
}


@dataclass(frozen=True)
class Finding:
    part: str
    is_healthy: bool
    detail: str


def examine(config: Config) -> Iterator[Finding]:
    can_talk = True
    for part, check in (_NEEDED | _OPTIONAL).items():
        yield (finding := _try(config, part, check))
        can_talk &= finding.is_healthy or part in _OPTIONAL
    if can_talk:
        yield _try(config, "a whole turn", check_whole_turn)


def _try(config: Config, part: str, check: Check) -> Finding:
    async def run() -> str:
        async with AsyncExitStack() as closing:
            return await check(config, closing)

    try:
        return Finding(part, True, asyncio.run(run()))
    except (SetupError, ModelError, OffhoursError) as error:
        return Finding(part, False, str(error))
