from itertools import product

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from app.jobs import queue
from app.jobs.catalog import Job
from app.web.dependencies import RuntimeDep

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(runtime: RuntimeDep) -> Response:
    """Prometheus metrics, for all the processes behind this port."""
    depths = await queue.depths(runtime.database) + await runtime.alarms.sweeper.depths()
    for labels in product(Job, ("due", "later", "picked", "failed")):
        runtime.metrics.queue_depth.labels(*labels).set(depths[labels])
    return Response(runtime.metrics.render(), media_type=CONTENT_TYPE_LATEST)
