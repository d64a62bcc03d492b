"""Health and metrics: the routes that a worker serves too."""

import asyncio
from itertools import product

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from sqlalchemy import select

from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import UnavailableError
from app.web.dependencies import RuntimeDep

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str


@router.get("/healthz")
async def check_alive() -> Health:
    return Health(status="ok")


@router.get("/readyz")
async def check_ready(runtime: RuntimeDep) -> Health:
    """The database answers and the workers run. Local models load before the port opens."""
    try:
        async with asyncio.timeout(3), runtime.database.transaction() as transaction:
            await transaction.scalar(select(1))
    except TimeoutError as error:
        raise UnavailableError("database_unavailable", "The database does not answer.") from error
    if not runtime.alarms.are_ringing:
        raise UnavailableError("shutting_down", "The workers have stopped.")
    return Health(status="ready")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(runtime: RuntimeDep) -> Response:
    """Prometheus metrics, for all the processes behind this port."""
    depths = await queue.depths(runtime.database) + await runtime.alarms.sweeper.depths()
    for labels in product(Job, ("due", "later", "picked", "failed")):
        runtime.metrics.queue_depth.labels(*labels).set(depths[labels])
    return Response(runtime.metrics.render(), media_type=CONTENT_TYPE_LATEST)
