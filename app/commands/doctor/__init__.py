"""`offhours doctor`: try each part for real, and say what is wrong."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

import typer

from app.adapters.ports import ModelError
from app.commands.doctor import parts
from app.commands.doctor.whole_turn import check_whole_turn
from app.config import Config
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
    "MCP servers": parts.check_tool_servers,
}


def examine(config: Config) -> bool:
    """Print a line for each part, and tell whether all are healthy."""
    passed = {part: _try(config, part, check) for part, check in (_NEEDED | _OPTIONAL).items()}
    can_talk = all(passed[part] for part in _NEEDED)
    return can_talk and _try(config, "a whole turn", check_whole_turn) and all(passed.values())


def _try(config: Config, part: str, check: Check) -> bool:
    async def run() -> str:
        async with AsyncExitStack() as closing:
            return await check(config, closing)

    try:
        typer.echo(f"{typer.style('ok  ', 'green')} {part}: {asyncio.run(run())}")
    except (SetupError, ModelError, OffhoursError) as error:
        typer.echo(f"{typer.style('FAIL', 'red')} {part}: {error}")
        return False
    return True
