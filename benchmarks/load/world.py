"""A real server on its own database, filled with personas that have a past."""

import asyncio
import subprocess
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import asyncpg

from benchmarks.load.chatter import Chatter
from benchmarks.load.model import SlowModel
from benchmarks.load.wire import KEY, Client
from benchmarks.processes import parent_of
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.servers import ROOT, Server

_PACKAGES = ("app", "migrations")
# Embedding 400,000 messages would take half an hour, so one imported history is copied.
_COPY_HISTORY = """
    WITH copied AS (
        INSERT INTO {space}.facts (id, kind, statement, source, confidence, occurred_at,
                                   conversation_id, metadata, created_at)
        SELECT 'fact_' || md5(conversation || id), kind, statement, source, confidence,
               occurred_at, conversation, metadata, created_at
        FROM unnest($1::text[]) AS conversation, {template}.facts
        WHERE conversation_id = 'template' ORDER BY conversation, seq
        RETURNING seq, conversation_id, occurred_at
    )
    INSERT INTO {space}.search_index
        (fact_seq, conversation_id, seconds, traits, terms, model, embedding)
    SELECT copied.seq, copied.conversation_id, seconds, traits, terms, model, embedding
    FROM copied JOIN {template}.search_index AS original
        ON original.seconds = extract(epoch FROM copied.occurred_at)
        AND original.conversation_id = 'template'
    ORDER BY copied.seq
"""
_COPY_CONVERSATION = """
    INSERT INTO offhours.conversations
    SELECT (jsonb_populate_record(c, jsonb_build_object('persona_id', $2::text, 'id', copy))).*
    FROM unnest($1::text[]) AS copy, offhours.conversations AS c
    JOIN offhours.personas AS p ON p.id = c.persona_id
    WHERE p.space_name = $3 AND c.id = 'template'
"""


@dataclass
class World:
    server: Server
    client: Client
    model: SlowModel
    database_url: str

    async def populate(
        self,
        prefix: str,
        personas: int,
        conversations_each: int,
        history: int = 200,
        **settings: Any,
    ) -> list[str]:
        """Give each conversation's path. Neighbours in the list have different personas."""
        template = await self._import_template(f"{prefix}-template", history)
        conversations = [f"c{number}" for number in range(conversations_each)]
        ids = [f"{prefix}{number}" for number in range(personas)]
        await asyncio.gather(
            *(self._add(ids[half::2], conversations, template, settings) for half in (0, 1))
        )
        return [f"/v1/personas/{p}/conversations/{c}" for c in conversations for p in ids]

    async def settle(self) -> None:
        """Do now what autovacuum and the checkpointer would do in the middle of a measurement."""
        connection = await asyncpg.connect(self.database_url)
        await connection.execute("VACUUM ANALYZE")
        await connection.execute("CHECKPOINT")
        await connection.close()

    async def restart(self, **settings: Any) -> None:
        await asyncio.to_thread(self.server.restart, **settings)
        self.client = Client(self.server.port)

    async def postgres_pid(self) -> int:
        connection = await asyncpg.connect(self.database_url)
        pid = parent_of(connection.get_server_pid())
        await connection.close()
        return pid

    @asynccontextmanager
    async def replica(self) -> AsyncIterator[Client]:
        with tempfile.TemporaryDirectory() as folder:
            server = Server(Path(folder), **self.server.settings)
            try:
                yield Client((await asyncio.to_thread(server.start)).port)
            finally:
                await asyncio.to_thread(server.stop)

    async def _add(
        self, ids: Sequence[str], conversations: list[str], template: str, settings: dict[str, Any]
    ) -> None:
        for first in range(0, len(ids), 200):
            connection = await asyncpg.connect(self.database_url, statement_cache_size=0)
            for persona_id in ids[first : first + 200]:
                space = await self._create(persona_id, settings)
                await self.client.call("PUT", f"/v1/personas/{persona_id}/routine", _routine())
                await connection.execute(
                    _COPY_HISTORY.format(space=space, template=template), conversations
                )
                await connection.execute(_COPY_CONVERSATION, conversations, persona_id, template)
            await connection.close()

    async def _create(self, persona_id: str, settings: dict[str, Any]) -> str:
        body = {
            "id": persona_id,
            "display_name": "Mira",
            "biography": "Mira restores old books in Lisbon, swims at night and has a grey cat.",
            "facts": ["Her younger sister Yuna studies medicine.", "She hates coriander."],
            "settings": settings,
        }
        return str((await self.client.call("POST", "/v1/personas", body))["space_name"])

    async def _import_template(self, persona_id: str, history: int) -> str:
        space, chatter = await self._create(persona_id, {}), Chatter(seed=2)
        start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=11)
        messages = [
            {
                "role": ("user", "persona")[number % 2],
                "text": chatter.line(),
                "sent_at": (start + timedelta(days=number // 20, minutes=number)).isoformat(),
            }
            for number in range(history)
        ]
        path = f"/v1/personas/{persona_id}/conversations/template/history?wait=120"
        await self.client.call("POST", path, {"messages": messages})
        return space


def _routine() -> dict[str, Any]:
    """A full day, laid so that the personas are online for the next four hours."""
    hour = datetime.now(UTC).hour
    parts = (
        ("Mending books", -1, 5, "online"),
        ("Swimming", 5, 7, "do_not_disturb"),
        ("Sleeping", 9, 17, "offline"),
    )
    return {
        "blocks": [
            {
                "title": title,
                "days": ["daily"],
                "start": f"{(hour + start) % 24}:00",
                "end": f"{(hour + end) % 24}:00",
                "availability_mode": mode,
            }
            for title, start, end, mode in parts
        ]
    }


def _unpack(commit: str, folder: Path) -> None:
    """A server runs in this folder, whose packages come first on its path."""
    files = subprocess.check_output(["git", "archive", commit, *_PACKAGES], cwd=ROOT)
    subprocess.run(["tar", "x"], input=files, cwd=folder, check=True)


@asynccontextmanager
async def open_world(commit: str | None = None, **given: Any) -> AsyncIterator[World]:
    """With a `commit`, the server is that commit's."""
    model = SlowModel()
    model_url = f"http://127.0.0.1:{await model.start()}/v1"
    with ExitStack() as stack:
        stack.callback(model.close)
        url = stack.enter_context(temporary_database(stack.enter_context(postgres_server())))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if commit:
            _unpack(commit, folder)
        settings = {"OPENAI_BASE_URL": model_url, "memory_selection": "rank", "api_keys": KEY}
        settings["learn_after_seconds"] = "60"  # So that a short run includes its learning.
        server = Server(folder, database_url=url, **settings | given)
        stack.callback(server.stop)
        await asyncio.to_thread(server.start, 600)
        yield World(server, Client(server.port), model, url)
