"""An answer as OpenAI sends one: whole, or in chunks."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from pydantic_core import to_json
from sse_starlette import EventSourceResponse, ServerSentEvent

from app.channels.chat_completions import schemas
from app.kit.errors import OffhoursError
from app.kit.ids import new_id
from app.web.errors import in_openais_shape

BETWEEN = "\n\n"
_KEEP_ALIVE_SECONDS = 5


def as_notice(text: str) -> str:
    return f"[Notice] {text}"


def whole(
    model: str, texts: list[str], usage: schemas.CompletionUsage, handover: schemas.Handover
) -> schemas.Completion:
    choice = schemas.Choice(message=schemas.Spoken(content=BETWEEN.join(texts)))
    return schemas.Completion(**_heading(model), choices=[choice], usage=usage, offhours=handover)


def streamed(
    request: schemas.CompletionRequest,
    texts: AsyncIterator[str],
    usage: Callable[[], Awaitable[schemas.CompletionUsage]],
    handover: schemas.Handover,
) -> EventSourceResponse:
    heading = _heading(request.model) | {"object": "chat.completion.chunk"}

    def chunk(delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> Any:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return heading | {"choices": [choice], **more}

    async def chunks() -> AsyncIterator[Any]:
        yield chunk({"role": "assistant", "content": ""})
        before = ""
        try:
            async for text in texts:
                yield chunk({"content": before + text})
                before = BETWEEN
            yield chunk({}, "stop", offhours=handover)
            if request.stream_options and request.stream_options.include_usage:
                yield heading | {"choices": [], "usage": await asyncio.shield(usage())}
        except OffhoursError as error:
            yield in_openais_shape(error.status, {"code": error.code, "message": error.message})

    async def frames() -> AsyncIterator[str]:
        async for one in chunks():
            yield to_json(one).decode()
        yield "[DONE]"

    return EventSourceResponse(
        frames(),
        sep="\n",
        ping=_KEEP_ALIVE_SECONDS,
        ping_message_factory=lambda: ServerSentEvent(comment="keep-alive", sep="\n"),
        send_timeout=30,
    )


def _heading(model: str) -> dict[str, Any]:
    return {"id": new_id("chatcmpl").replace("_", "-"), "created": int(time.time()), "model": model}
