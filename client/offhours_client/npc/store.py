import asyncio
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakValueDictionary

from offhours_client.npc.actions import Action
from offhours_client.npc.state import State

if TYPE_CHECKING:
    from offhours_client.client import Offhours

Listener = Callable[[State], None]
_News = TypeVar("_News")


def tell(listener: Callable[[_News], object], news: _News) -> None:
    """What it is told of has happened, so its error is logged and cannot pass for a failed turn."""
    try:
        listener(news)
    except Exception:
        logging.getLogger(__name__).exception("A listener raised an error.")


class Store:
    """The body's state, and the server whose mind it asks."""

    def __init__(self, server: "Offhours") -> None:
        self.server = server
        self._state = State()
        self._listeners: dict[object, Listener] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.writing = asyncio.Lock()
        """Held while state and memories change together, so that a save never has half a turn."""
        self.withdrawn: set[tuple[str, object]] = set()
        """The NPC and identity of each memory that a failed write may have left in an engine."""

    def turn_of(self, npc_id: str) -> asyncio.Lock:
        """An NPC takes one turn at a time, in the order asked."""
        return self._turns.setdefault(npc_id, asyncio.Lock())

    @property
    def state(self) -> State:
        return self._state

    def dispatch(self, action: Action) -> None:
        self._state = action.reduce(self._state)
        for listener in list(self._listeners.values()):
            tell(listener, self._state)

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Call `listener` after every action, until the function that this returns is called."""
        key = object()
        self._listeners[key] = listener

        def unsubscribe() -> None:
            self._listeners.pop(key, None)

        return unsubscribe
