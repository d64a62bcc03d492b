"""`offhours doctor`: try each part for real, and say what is wrong."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass

from pydantic import BaseModel, Field
from sqlalchemy import text

from app.adapters.ports import ChatMessage, ModelError
from app.config import Config
from app.db import migrations
from app.kit.errors import OffhoursError, SetupError
from app.wiring.backends import load_embeddings, start_chat, start_database
from app.wiring.models import connect_chat, connect_embedder
from app.wiring.services import open_database


@dataclass(frozen=True)
class Finding:
    part: str
    is_healthy: bool
    detail: str


class Greeting(BaseModel):
    greeting: str = Field(max_length=60)


def examine(config: Config) -> Iterator[Finding]:
    checks: dict[str, Callable[[Config], str]] = {
        "database": _check_database,
        "chat model": _check_chat,
        "embeddings": _check_embeddings,
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check(config))
        except (SetupError, ModelError, OffhoursError) as error:
            yield Finding(part, False, str(error))


def _check_database(config: Config) -> str:
    async def ask(url: str) -> str:
        async with open_database(config, url) as database, database.transaction() as transaction:
            pgvector = await migrations.check_server(transaction)
            postgres = await transaction.scalar(text("SHOW server_version"))
            is_current = await migrations.shared_revision(transaction) == migrations.head("shared")
        schema = "up to date" if is_current else "to be migrated at the next start"
        return f"PostgreSQL {postgres}, pgvector {pgvector}, schema {schema}"

    with start_database(config) as url:
        return asyncio.run(ask(url))


def _check_chat(config: Config) -> str:
    async def ask() -> None:
        prompt: list[ChatMessage] = [{"role": "user", "content": "Say hello, as JSON."}]
        async with AsyncExitStack() as closing:
            model = connect_chat(config, endpoint, closing, local=config.uses_local_model)
            await model.generate(prompt, Greeting, max_tokens=100)

    with start_chat(config) as endpoint:
        asyncio.run(ask())
    return f"{endpoint.model} gives structured output in {config.structured_mode} mode"


def _check_embeddings(config: Config) -> str:
    async def ask() -> str:
        async with AsyncExitStack() as closing:
            embedder = connect_embedder(config, backend, closing)
            vectors = await embedder.embed(["hello"])
        return f"{embedder.model_id} gives {vectors.shape[1]} dimensions"

    backend = load_embeddings(config)
    return asyncio.run(ask())
