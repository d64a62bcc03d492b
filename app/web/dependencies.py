from typing import Annotated

from fastapi import Depends, Query, Request

from app.runtime import Runtime


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
Wait = Annotated[
    float, Query(ge=0, le=300, description="Hold the response this many seconds for the result.")
]
