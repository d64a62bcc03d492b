from typing import Any


class OffhoursError(Exception):
    """Anything that this library raises."""


class ApiError(OffhoursError):
    """The server refused. `code` is stable, and the message names the cause."""

    def __init__(self, status: int, code: str, message: str, details: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.details = details


class UnreachableError(OffhoursError):
    """No answer came. The request may or may not have been carried out."""


class NpcError(OffhoursError):
    """The body lacks something, or its model, memory or files have failed."""
