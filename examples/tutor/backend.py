"""A tutoring app's backend. It keeps no connection open: Offhours calls it when there is news.

pip install ./client fastapi standardwebhooks uvicorn
python examples/tutor/backend.py
"""

import argparse
import sqlite3
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI, HTTPException, Request
from offhours_client import Offhours, OffhoursError
from standardwebhooks import Webhook, WebhookVerificationError

TUTOR = tomllib.loads(Path(__file__).with_name("tutor.toml").read_text(encoding="utf-8"))
WANTED = ["message.sent", "notice", "tool.*", "message.deleted", "conversation.erased"]


def act_on(event: dict[str, Any], notebook: sqlite3.Connection) -> None:
    learner, data = event["conversation_id"], event["data"]
    if learner is None:  # It happened in a group chat, and the notebook is for lessons.
        return
    match event["type"]:
        case "tool.called":
            # A delivery may come twice, and the call's id makes that harmless.
            message, fix = (data["message_ids"] or [None])[-1], data["arguments"]
            row = (data["id"], learner, message, fix["wrong"], fix["right"])
            notebook.execute("INSERT OR IGNORE INTO corrections VALUES (?, ?, ?, ?, ?)", row)
        case "tool.withdrawn":
            notebook.execute("DELETE FROM corrections WHERE id = ?", [data["id"]])
        case "message.deleted":
            notebook.execute("DELETE FROM corrections WHERE message = ?", [data["id"]])
        case "conversation.erased":
            notebook.execute("DELETE FROM corrections WHERE learner = ?", [learner])
        case _:
            # Her photo or voice note has no text, but its description says what is in it.
            text = data["text"] or data["attachments"][0]["description"]
            print(f"Push to {learner}: {text}", flush=True)


def create_app(own_url: str, notebook: sqlite3.Connection) -> FastAPI:
    server, hook_url = Offhours(), f"{own_url}/offhours"
    tutor = server.persona(TUTOR["id"])
    notebook.execute(
        "CREATE TABLE IF NOT EXISTS corrections (id UNIQUE, learner, message, wrong, fixed)"
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with server:
            await tutor.apply(TUTOR)
            # The webhook outlives this process, and holds whatever comes while it is down.
            known = [hook async for hook in server.webhooks() if hook["url"] == hook_url]
            hook = (
                known[0]
                if known
                else await server.create_webhook(hook_url, only=WANTED, persona_id=TUTOR["id"])
            )
            app.state.verifier = Webhook(await server.webhook(hook["id"]).rotate())
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/offhours", status_code=204)
    async def hear(request: Request) -> None:
        try:
            event = app.state.verifier.verify(await request.body(), dict(request.headers))
        except (WebhookVerificationError, ValueError):
            raise HTTPException(401) from None
        act_on(event, notebook)

    # A real app takes `learner` from its own login.
    @app.post("/learners/{learner}/messages", status_code=202)
    async def write(learner: str, text: Annotated[str, Body(embed=True)]) -> None:
        try:
            await tutor.conversation(learner).send(text)
        except OffhoursError as error:
            raise HTTPException(getattr(error, "status", 503), str(error)) from None

    @app.get("/learners/{learner}/corrections")
    async def corrections(learner: str) -> list[dict[str, str]]:
        rows = notebook.execute("SELECT wrong, fixed FROM corrections WHERE learner = ?", [learner])
        return [{"wrong": wrong, "right": right} for wrong, right in rows]

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A Spanish tutor's backend.")
    parser.add_argument("--port", type=int, default=8090)
    port = parser.parse_args().port
    notebook = sqlite3.connect("corrections.db", isolation_level=None)
    uvicorn.run(create_app(f"http://127.0.0.1:{port}", notebook), port=port, log_level="warning")
