"""The room that a request names, and who the caller may be in it."""

from typing import Annotated

from fastapi import Depends, Request

from app.events.listeners import Listener, ListenerDep
from app.events.schemas import Audience
from app.kit.errors import ForbiddenError, InvalidError
from app.kit.fields import Id
from app.rooms.schemas import RoomMessage, RoomSummary
from app.rooms.store import queries
from app.web.access.keys import key_of
from app.web.access.tokens import grant_of
from app.web.dependencies import runtime_of


async def find_room(request: Request, room_id: Id) -> RoomSummary:
    """A key that is limited to some personas must open all of the room's."""
    row, summary = await queries.get(runtime_of(request).database, room_id)
    if key := key_of(request):
        for persona_id in row.persona_ids:
            key.check_persona(persona_id)
    return summary


RoomDep = Annotated[RoomSummary, Depends(find_room)]


async def _listener(request: Request, room: RoomDep, listener: ListenerDep) -> Listener:
    listener.audience = audience = Audience.of_room(room.id)
    # The limit on streams is each person's. A key may open one for every member.
    grant = grant_of(request)
    own = Audience(grant.person_id, audience.conversation_id) if grant else Audience()
    listener.counted_as = own
    return listener


RoomListenerDep = Annotated[Listener, Depends(_listener)]


def acting_person(request: Request, given: str | None) -> str:
    if grant := grant_of(request):
        if given not in (None, grant.person_id):
            raise ForbiddenError("forbidden", "A token acts only as its own person.")
        return str(grant.person_id)
    if given is None:
        raise InvalidError("invalid_request", "person_id: say which person this is.")
    return given


def check_may_change(request: Request, message: RoomMessage) -> None:
    if (grant := grant_of(request)) and message.person_id != grant.person_id:
        raise ForbiddenError("forbidden", "A token may change only its own person's messages.")
