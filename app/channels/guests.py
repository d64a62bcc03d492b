"""Whom a channel hears. Pure.

A network hands a message over again, or for the first time, long after it was said, and its clock
is not ours. So until a channel has caught up after a change, it hears only those who were on every
list that it has had since it last caught up.
"""

from dataclasses import dataclass
from typing import Any

EARLIER_LISTS = "was_open_to"
"""A key of the channel's `state`."""


def with_earlier_list(state: dict[str, Any], open_to: list[str] | None) -> dict[str, Any]:
    """The state of a channel whose list is being replaced."""
    earlier = state.get(EARLIER_LISTS, [])
    is_news = open_to is not None and open_to not in earlier
    return state | {EARLIER_LISTS: [*earlier, open_to]} if is_news else state


@dataclass(frozen=True)
class Guests:
    now: frozenset[str] | None
    """None is anyone."""
    earlier: tuple[frozenset[str], ...]

    @classmethod
    def of(cls, open_to: list[str] | None, state: dict[str, Any]) -> "Guests":
        earlier = tuple(map(frozenset, state.get(EARLIER_LISTS, ())))
        return cls(None if open_to is None else frozenset(open_to), earlier)

    def has(self, *ids: str) -> bool:
        return self.now is None or not self.now.isdisjoint(ids)

    def has_had_all_along(self, *ids: str) -> bool:
        return self.has(*ids) and not any(one.isdisjoint(ids) for one in self.earlier)
