"""Which of an audience's events a listener wants."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request
from sqlalchemy import ColumnElement, case, exists, func

from app.events.models import events
from app.events.schemas import Event
from app.kit.errors import InvalidError
from app.registry.rooms import is_opened_by, is_seat, rooms
from app.web.access.keys import personas_of


@dataclass(frozen=True)
class Filter:
    """None is no limit."""

    types: tuple[str, ...] | None = None
    persona_ids: tuple[str, ...] | None = None
    takes_rooms_whole: bool = False
    """It hears all of a room that has no other personas, and nothing of any other room."""

    def may_pass(self, event: Event) -> bool:
        """A check without the database. Room events that pass it still need `log.sift`."""
        return (self.types is None or is_among(event.type, self.types)) and (
            self.persona_ids is None
            or (self.takes_rooms_whole and event.room_id is not None)
            or event.persona_id in self.persona_ids
        )

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [] if self.types is None else [events.c.type.in_(self.types)]
        if self.persona_ids is None:
            return [*found]
        is_theirs = events.c.persona_id.in_(self.persona_ids)
        if not self.takes_rooms_whole:
            return [*found, is_theirs]
        in_a_room = is_seat(events.c.conversation_id)
        return [*found, case((in_a_room, _is_of_a_room_of(self.persona_ids)), else_=is_theirs)]


def _is_of_a_room_of(persona_ids: tuple[str, ...]) -> ColumnElement[bool]:
    """An erased room's last event says who was in it."""
    its_room = rooms.c.id == func.substr(events.c.conversation_id, 2)
    were_theirs = events.c.data["persona_ids"].contained_by(list(persona_ids))
    is_open = exists().where(its_room, is_opened_by(persona_ids))
    return case((events.c.type == "room.erased", were_theirs), else_=is_open)


EVERYTHING = Filter()


def is_among(type_: str, names: Collection[str]) -> bool:
    """`turn.*` stands for a family, and `*` for every type."""
    return type_ in names or "*" in names or f"{type_.partition('.')[0]}.*" in names


def types_named(request: Request, names: Iterable[str]) -> set[str]:
    """A misspelt name is refused, since it would silently match no event."""
    known: list[str] = request.app.state.event_types
    found: set[str] = set()
    for name in names:
        if not (meant := {type_ for type_ in known if is_among(type_, [name])}):
            message = f"types: {name[:64]!r} is not one of {', '.join(sorted(known))}."
            raise InvalidError("invalid_request", message)
        found |= meant
    return found


async def _filter(
    request: Request,
    types: Annotated[
        list[str] | None, Query(description="Such as `message.sent,turn.*`. All, if left out.")
    ] = None,
) -> Filter:
    names = [name.strip() for given in types or () for name in given.split(",") if name.strip()]
    named = tuple(types_named(request, names)) or None
    ids = personas_of(request)
    return Filter(named) if ids is None else Filter(named, tuple(ids), takes_rooms_whole=True)


FilterDep = Annotated[Filter, Depends(_filter)]
