"""Which of an audience's events a listener wants."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request
from sqlalchemy import ColumnElement

from app.events.models import events
from app.events.schemas import NO_PERSONA, Event
from app.kit.errors import InvalidError
from app.web.access.keys import personas_of


@dataclass(frozen=True)
class Filter:
    """None is no limit."""

    types: tuple[str, ...] | None = None
    persona_ids: tuple[str, ...] | None = None

    def passes(self, event: Event) -> bool:
        return (self.types is None or is_among(event.type, self.types)) and (
            self.persona_ids is None or (event.persona_id or NO_PERSONA) in self.persona_ids
        )

    def conditions(self) -> list[ColumnElement[bool]]:
        limits = ((events.c.type, self.types), (events.c.persona_id, self.persona_ids))
        return [column.in_(list(values)) for column, values in limits if values is not None]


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
    return Filter(named, None if (ids := personas_of(request)) is None else tuple(ids))


FilterDep = Annotated[Filter, Depends(_filter)]
