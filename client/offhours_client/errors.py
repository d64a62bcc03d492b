from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

SOMETHING_WENT_WRONG = "Something went wrong. Please try again."


class OffhoursError(Exception):
    """Anything that this library raises. A game shows its player `player_message`."""

    player_message = SOMETHING_WENT_WRONG


class UnreachableError(OffhoursError):
    """No answer came. The request may or may not have been carried out."""

    player_message = "The game's server cannot be reached."


class ApiError(OffhoursError):
    """The server refused. `code` is stable, and the message names the cause."""

    def __init__(self, status: int, code: str, message: str, details: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.details = details
        if status == 429:
            self.player_message = "The game's server is busy. Please try again in a moment."
        elif code == "http_error":
            self.player_message = UnreachableError.player_message
        else:
            self.player_message = "The game's server could not answer that."


class NpcError(OffhoursError):
    """The body lacks something, or its model, memory or files have failed."""


@contextmanager
def telling_player(message: str) -> Iterator[None]:
    """Gives an error a `player_message`, unless it has a better one. It keeps its type."""
    try:
        yield
    except Exception as error:
        if getattr(error, "player_message", SOMETHING_WENT_WRONG) == SOMETHING_WENT_WRONG:
            with suppress(AttributeError):
                error.player_message = message  # type: ignore[attr-defined]
        raise
