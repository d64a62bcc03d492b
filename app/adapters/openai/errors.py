"""Turning an endpoint's refusal into a ModelError.

Providers quote prompts and keys in their errors, and ours are logged and shown to callers. So the
provider's text is searched for known causes, and none of it is ever repeated.
"""

import json
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

from app.adapters.ports import (
    BadOutputError,
    ContentRefusedError,
    ContextOverflowError,
    ModelError,
    OutOfCreditError,
    RateLimitError,
)
from app.kit import http

FILTERED = "The model provider's content filter refused the request or its answer"
CONTENT_FILTER = re.compile(
    r"(?i)content[_ ]?(filter(?!_error)|policy|management|exists risk)|policy_?violation"
    r"|(prohibited|inappropriate|sensitive|unsafe)[_ ]content|(usage|cyber|safety)[_ ]polic"
    r"|(input|prompt|content) was flagged|flagged_input|requires moderation|moderation_blocked"
    r"|safety system|guardrail|data_?inspection|considered high risk|敏感内容"
    r"|\b(?-i:SAFETY|RECITATION|BLOCKLIST|SPII)\b|^(refusal|sensitive)$|'error_type': 'refusal'"
)
"""In an error, or in the reason that an answer gives for ending."""

# Not "quota" or "billing" alone: Gemini's and Groq's rate limits speak of both.
_NO_CREDIT = re.compile(
    r"(?i)insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|credits are depleted"
    r"|(spend|spending|usage|hard)[_ ](limit|cap\b)|key limit exceeded|budget_exceeded"
    r"|billing_not_active|blocked_api_access|arrearage"
)
_OUT_OF_TOKENS = re.compile(
    r"max completion tokens reached|output limit was reached|max_tokens_exceeded"
    r'|"failed_generation": ?""'
)
_CONTEXT_OVERFLOW = re.compile(
    r"(?i)context[ _](length|size|window)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens|reduce the length"
)
_BAD_GENERATION = re.compile(r"(?i)json_validate_failed|failed to (generate|validate) json")
_BAD_KEY = re.compile(r"(?i)(valid|incorrect) api key")
_NO_ROUTE = "can handle the requested parameters"
# The first that matches names what was refused. `schema` is one shape's, and not the mode.
_PARAMETERS = {
    "safety_identifier": re.compile(r"safety_identifier"),
    "cache": re.compile(r"prompt_cache_|cache_control"),
    "schema": re.compile(
        r"(?i)grammar|samplers|invalid (json )?schema|too complex|too many (param|optional|states)"
    ),
    "response_format": re.compile(r"response_format|json_schema|json_object"),
    "max_tokens": re.compile(r"max_(completion_)?tokens"),
    "temperature": re.compile(r"temperature"),
    "dimensions": re.compile(r"dimensions"),
}
_HINT_OF_SCHEMA = re.compile(r"(?i)schema|union|anyOf|structured output|invalid argument")
_EXTRAS = ("safety_identifier", "cache")
_SETTINGS = {
    "schema": "OFFHOURS_STRUCTURED_MODE",
    "response_format": "OFFHOURS_STRUCTURED_MODE",
    "max_tokens": "OFFHOURS_TOKEN_PARAMETER",
    "temperature": "OFFHOURS_TEMPERATURE",
    "dimensions": "OFFHOURS_EMBEDDING_DIMENSIONS",
}
_CAUSE_BY_STATUS = {
    200: "reported an error in place of an answer",
    401: "refused the API key",
    403: "denied access to this model",
    404: "has no such model or path; check the model's name and that the base URL ends in /v1",
    408: "timed out",
    429: "is rate limiting calls",
}
_QUOTING_FIELDS = ("failed_generation", "flagged_input", "input")


class RefusedRequestError(ModelError):
    """The endpoint does not take the request in this form. It may take another."""

    def __init__(self, message: str, suspects: Set[str]) -> None:
        super().__init__(message, retryable=False)
        self.suspects = suspects
        """The parts of the request that it may have objected to: `bounds`, or in `_PARAMETERS`."""


class OutOfTokensError(BadOutputError):
    """The model reached its limit with no answer. Showing it its mistake would not help."""


class InvalidObjectError(BadOutputError):
    """It is worth a repair. `problem` may quote the output, so only the model is shown it."""

    def __init__(self, message: str, *, problem: str) -> None:
        super().__init__(message)
        self.problem = problem


def translate_error_in_answer(subject: str, error: Any) -> ModelError:
    """A gateway that has already answered 200 gives the real status as the error's code."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 200
    translated = translate_refusal(subject, status, json.dumps(error), {})
    # The key has been accepted by now, so it is the content that is forbidden.
    is_filtered = status == 403 and type(translated) is ModelError
    return ContentRefusedError(f"{FILTERED}.") if is_filtered else translated


def translate_refusal(
    subject: str, status: int, body: str, headers: Mapping[str, str]
) -> ModelError:
    text, code = _without_quotes(body), f"(HTTP {status})"
    if status == 402 or _NO_CREDIT.search(text):
        cause = "account is out of credit, or has reached its spend limit"
        return OutOfCreditError(f"The {subject}'s {cause} {code}. Add credit, or raise the limit.")
    if status in (200, 400, 403, 422, 451, 500, 502) and CONTENT_FILTER.search(text):
        return ContentRefusedError(f"{FILTERED} {code}.")
    if status in (200, 400) and _OUT_OF_TOKENS.search(body):
        return OutOfTokensError(f"The {subject}'s model ran out of tokens {code}.")
    if status == 413 or (status in (200, 400, 422, 500) and _CONTEXT_OVERFLOW.search(text)):
        message = f"The {subject} refused the input as too long {code}."
        return ContextOverflowError(message, retryable=False)
    if status == 400 and _BAD_GENERATION.search(text):
        message = f"The {subject} found its model's JSON invalid {code}."
        return InvalidObjectError(message, problem="it broke the schema")
    if status == 400 and _BAD_KEY.search(text):
        return ModelError(f"The {subject} {_CAUSE_BY_STATUS[401]} {code}.", retryable=False)
    if _NO_ROUTE in text:
        message = f"The {subject} has no provider that takes the request's parameters {code}."
        return RefusedRequestError(message, {"response_format", *_EXTRAS})

    named = next((name for name, pattern in _PARAMETERS.items() if pattern.search(text)), "")
    if status in (400, 422) or (status == 500 and named in ("schema", *_EXTRAS)):
        over = f" over `{named}`; see {_SETTINGS[named]}" if named in _SETTINGS else ""
        unnamed = {"schema" if _HINT_OF_SCHEMA.search(text) else "bounds", *_EXTRAS}
        suspects = {named} if named else unnamed
        return RefusedRequestError(f"The {subject} refused the request{over} {code}.", suspects)
    cause = _CAUSE_BY_STATUS.get(status, "failed" if status >= 500 else "refused the request")
    retry_after = http.retry_after(headers)
    is_rate_limit = status == 429 or (status == 503 and retry_after > 0)
    return (RateLimitError if is_rate_limit else ModelError)(
        f"The {subject} {cause} {code}.",
        retryable=status in (200, 408, 409, 429) or status >= 500,
        retry_after=retry_after,
    )


def _without_quotes(body: str) -> str:
    """What a user or the model wrote must not pass for the provider's own words."""

    def blanked(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: "" if name in _QUOTING_FIELDS else value for name, value in fields.items()}

    with suppress(ValueError, RecursionError):
        return str(json.loads(body, object_hook=blanked))
    return body
