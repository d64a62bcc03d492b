from typing import Annotated

from fastapi import Depends, Query, Request

from app.runtime import Runtime


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _runtime(request: Request) -> Runtime:
    return runtime_of(request)


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
Wait = Annotated[
    float, Query(ge=0, le=300, description="Hold the response this many seconds for the result.")
]
