"""Turning an endpoint's refusal into a ModelError.

Providers quote prompts and keys in their errors, and ours are logged and shown to callers. So the
provider's text is searched for known causes, and none of it is ever repeated.
"""

import re
from collections.abc import Mapping

from app.adapters.ports import BadOutputError, ContextOverflowError, ModelError, RateLimitError
from app.kit import http

_CONTEXT_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens|reduce the length",
    re.IGNORECASE,
)
_BAD_GENERATION = re.compile(r"json_validate_failed|failed to (generate|validate) json", re.I)
_BAD_GRAMMAR = re.compile(r"(parse|initialize|compile) (the )?(grammar|samplers)", re.I)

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
    "json_object": "OFFHOURS_STRUCTURED_MODE",
    "max_completion_tokens": "OFFHOURS_TOKEN_PARAMETER",
    "max_tokens": "OFFHOURS_TOKEN_PARAMETER",
    "temperature": "OFFHOURS_TEMPERATURE",
    "dimensions": "OFFHOURS_EMBEDDING_DIMENSIONS",
}


class RefusedRequestError(ModelError):
    """The endpoint does not take the request in this form. It may take another."""

    def __init__(self, message: str, setting: str | None) -> None:
        super().__init__(message, retryable=False)
        self.setting = setting
        """The setting behind the parameter that it objected to, if it named one."""


def translate_refusal(
    subject: str, status: int, text: str, headers: Mapping[str, str]
) -> ModelError:
    """The error for a failed response. Status 200 stands for a success with an error body."""
    if status == 413 or (status in (200, 400, 422, 500) and _CONTEXT_OVERFLOW.search(text)):
        message = f"The {subject} refused the input as too long (HTTP {status})."
        return ContextOverflowError(message, retryable=False)
    if status == 400 and _BAD_GENERATION.search(text):
        return BadOutputError(f"The {subject} found its model's JSON invalid (HTTP {status}).")
    if status in (400, 422) or (status == 500 and _BAD_GRAMMAR.search(text)):
        parameter = next((name for name in _SETTING_BY_PARAMETER if name in text), "")
        setting = _SETTING_BY_PARAMETER.get(parameter)
        over = f" over `{parameter}`; see {setting}" if setting else ""
        message = f"The {subject} refused the request{over} (HTTP {status})."
        return RefusedRequestError(message, setting)
    cause = _CAUSE_BY_STATUS.get(status, "failed" if status >= 500 else "refused the request")
    retry_after = http.retry_after(headers)
    is_rate_limit = status == 429 or (status == 503 and retry_after > 0)
    return (RateLimitError if is_rate_limit else ModelError)(
        f"The {subject} {cause} (HTTP {status}).",
        retryable=status in (200, 408, 409, 429) or status >= 500,
        retry_after=retry_after,
    )
