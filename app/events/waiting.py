"""`?wait=`: holding a response until durable work ends."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from app.events.filters import EVERYTHING, Filter
from app.events.hub import Hub
from app.events.schemas import Audience

State = TypeVar("State")

# Not every change has an event, so a waiter also looks by itself now and then.
_LOOK_AGAIN_SECONDS = 2


async def _hub(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


HubDep = Annotated[Hub, Depends(_hub)]


async def wait_until(
    hub: Hub,
    audience: Audience,
    seconds: float,
    look: Callable[[], Awaitable[State]],
    is_settled: Callable[[State], bool],
    wanted: Filter = EVERYTHING,
) -> State:
    """Look at the state after each of the audience's events, until it settles or time is up."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    with hub.subscribe(audience) as subscription:
        while not is_settled(state := await look()) and (left := deadline - loop.time()) > 0:
            look_at = loop.time() + min(left, _LOOK_AGAIN_SECONDS)
            while (pause := look_at - loop.time()) > 0:
                heard = await subscription.take(pause)
                if heard is None or any(map(wanted.may_pass, heard)):
                    break
    return state
