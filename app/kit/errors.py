"""Errors that reach a caller. Each has a stable code and a message that names the cause."""

from typing import Any


class OffhoursError(Exception):
    status = 500

    def __init__(self, code: str, message: str, details: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details


class UnauthorizedError(OffhoursError):
    status = 401


class NotFoundError(OffhoursError):
    status = 404


class ConflictError(OffhoursError):
    status = 409


class GoneError(OffhoursError):
    status = 410


class TooLargeError(OffhoursError):
    status = 413


class InvalidError(OffhoursError):
    status = 422


class WorkFailedError(OffhoursError):
    """Work that the caller waited for has failed, usually because a model did."""

    status = 502


class UnavailableError(OffhoursError):
    status = 503


class SetupError(Exception):
    """The service cannot start. The message tells the operator what to do."""
