"""The floor to compare with: bubbles from `asyncio.sleep`, with no database, model or memory."""

import asyncio
import json
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Any

from fastapi import FastAPI
from sse_starlette import EventSourceResponse

_WAITS = (4.5, 3)


def create_app() -> FastAPI:
    app = FastAPI()
    queues: dict[str, asyncio.Queue[dict[str, Any]]] = defaultdict(asyncio.Queue)
    replying: set[asyncio.Task[None]] = set()

    async def reply(path: str, turn_id: str) -> None:
        for seconds in _WAITS:
            due_at = datetime.now(UTC) + timedelta(seconds=seconds)
            await asyncio.sleep(seconds)
            data = {"turn_id": turn_id, "due_at": due_at.isoformat()}
            queues[path].put_nowait({"type": "message.sent", "data": data})

    @app.post("/{path:path}/messages")
    async def send(path: str, body: dict[str, str]) -> dict[str, Any]:
        turn_id = uuid.uuid4().hex
        replying.add(task := asyncio.create_task(reply(path, turn_id)))
        task.add_done_callback(replying.discard)
        return {"turn": {"id": turn_id}}

    @app.get("/{path:path}/stream")
    async def stream(path: str) -> EventSourceResponse:
        async def events() -> AsyncIterator[str]:
            yield json.dumps({"type": "stream.ready"})
            while True:
                yield json.dumps(await queues[path].get())

        return EventSourceResponse(events())

    return app
