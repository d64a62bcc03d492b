from itertools import product

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.fields import Id
from app.registry import usage
from app.registry.spaces import open_space
from app.web.dependencies import RuntimeDep

router = APIRouter(tags=["health"])


class TokenUse(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(runtime: RuntimeDep) -> Response:
    """This process's Prometheus metrics."""
    depths = await queue.depths(runtime.database) + await runtime.alarms.sweeper.depths()
    for labels in product(Job, ("due", "later", "picked", "failed")):
        runtime.metrics.queue_depth.labels(*labels).set(depths[labels])
    return Response(generate_latest(runtime.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/personas/{persona_id}/usage", tags=["personas"])
async def get_usage(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id | None = None
) -> TokenUse:
    """The chat model's tokens for a persona so far, or for one of its conversations."""
    async with open_space(runtime, persona_id, "read") as space:
        return TokenUse(**vars(await usage.total(space, conversation_id)))
