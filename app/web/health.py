import asyncio

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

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
