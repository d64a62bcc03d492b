"""Turning an endpoint's refusal into a ModelError.

Providers quote prompts and keys in their errors, and ours are logged and shown to callers. So the
provider's text is searched for known causes, and none of it is ever repeated.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from app.adapters.ports import ContextOverflowError, ModelError

_LONGEST_RETRY_AFTER_SECONDS = 3600.0

_CONTEXT_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens|reduce the length",
    re.IGNORECASE,
)
_SCHEMA_BOUND = re.compile(r"\b(min|max)(Length|Items)\b|\b(minimum|maximum)'")

_CAUSE_BY_STATUS = {
    200: "reported an error in place of an answer",
    401: "refused the API key",
    402: "asks for payment",
    403: "denied access to this model",
    404: "has no such model or path; check the model's name and that the base URL ends in /v1",
    408: "timed out",
    429: "is rate limiting calls, or the quota is spent",
}
_SETTING_BY_PARAMETER = {
    "response_format": "OFFHOURS_STRUCTURED_MODE",
    "json_schema": "OFFHOURS_STRUCTURED_MODE",
    "max_completion_tokens": "OFFHOURS_TOKEN_PARAMETER",
    "max_tokens": "OFFHOURS_TOKEN_PARAMETER",
    "temperature": "OFFHOURS_TEMPERATURE",
    "dimensions": "OFFHOURS_EMBEDDING_DIMENSIONS",
}


class SchemaBoundsError(ModelError):
    """The endpoint takes a JSON schema, but not one that limits lengths or ranges."""


def translate_refusal(
    subject: str, status: int, text: str, headers: Mapping[str, str]
) -> ModelError:
    """The error for a failed response. Status 200 stands for a success with an error body."""
    if status == 413 or (status in (200, 400, 422, 500) and _CONTEXT_OVERFLOW.search(text)):
        message = f"The {subject} refused the input as too long (HTTP {status})."
        return ContextOverflowError(message, retryable=False)
    message = f"The {subject} {_cause(status, text)} (HTTP {status})."
    if status in (400, 422) and _SCHEMA_BOUND.search(text):
        return SchemaBoundsError(message, retryable=False)
    retryable = status in (200, 408, 409, 429) or status >= 500
    return ModelError(message, retryable=retryable, retry_after=_retry_after(headers))


def _cause(status: int, text: str) -> str:
    if status in _CAUSE_BY_STATUS:
        return _CAUSE_BY_STATUS[status]
    if status >= 500:
        return "failed"
    for parameter, setting in _SETTING_BY_PARAMETER.items():
        if parameter in text:
            return f"refused the request over `{parameter}`; see {setting}"
    return "refused the request"


def _retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "")
    seconds = 0.0
    try:
        seconds = float(value)
    except ValueError:
        with suppress(ValueError, TypeError):
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return min(seconds, _LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else 0
