"""Errors that reach a caller. Each has a stable code and a message that names the cause."""

from collections.abc import Mapping
from typing import Any


class OffhoursError(Exception):
    status = 500
    headers: Mapping[str, str] | None = None

    def __init__(self, code: str, message: str, details: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details


class BadRequestError(OffhoursError):
    status = 400


class UnauthorizedError(OffhoursError):
    status = 401
    headers = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(OffhoursError):
    status = 403


class NotFoundError(OffhoursError):
    status = 404


class ConflictError(OffhoursError):
    status = 409


class GoneError(OffhoursError):
    status = 410


class TooLargeError(OffhoursError):
    status = 413


class UnsupportedError(OffhoursError):
    status = 415


class InvalidError(OffhoursError):
    status = 422


class TooManyError(OffhoursError):
    status = 429

    def __init__(self, code: str, message: str, details: Any = None, retry_after: int = 5) -> None:
        super().__init__(code, message, details)
        self.headers = {"Retry-After": str(retry_after)}


class WorkFailedError(OffhoursError):
    """Work that the caller waited for has failed, usually because a model did."""

    status = 502


class UnavailableError(OffhoursError):
    status = 503
    headers = {"Retry-After": "1"}


class DiskFullError(OffhoursError):
    status = 507


class SetupError(Exception):
    """The service cannot start. The message tells the operator what to do."""
