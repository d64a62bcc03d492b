"""Every failure becomes `{"error": {"code", "message", "details"?}}`, here and nowhere else.

On the OpenAI-compatible routes it has two more fields, which their clients expect.
"""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.kit.errors import InvalidError, OffhoursError
from app.kit.fields import MAX_JSON_DEPTH
from app.text.strings import clean_json

_MOST_PROBLEMS = 20
_CODES = {413: "body_too_large"}  # Its name in `http` depends on the version of Python.
_OPENAI_PATHS = ("/v1/chat/completions", "/v1/models")
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# By the type of a validation problem, where pydantic's own words are about Python.
_PLAIN_WORDS = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "string_type": "must be text",
    "list_type|tuple_type|set_type": "must be a list",
    "dict_type|model_type|model_attributes_type": "must be an object",
    "int_.*": "must be a whole number",
    "float_.*|finite_number": "must be a number",
    "bool_.*": "must be true or false",
    "date_.*": "must be a date such as 2027-03-04",
    "datetime_.*": "must be a date and time such as 2027-03-04T18:00Z",
    "url_parsing|url_type": "must be a URL",
}


class Problem(BaseModel):
    code: str
    message: str
    details: Any = None


class ErrorBody(BaseModel):
    error: Problem


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The request cannot be served as it is."},
    "5XX": {"model": ErrorBody, "description": "A model or the database failed."},
}


def error_response(error: OffhoursError, path: str) -> JSONResponse:
    body: dict[str, Any] = {"code": error.code, "message": error.message}
    if error.details is not None:
        body["details"] = error.details
    document, status = {"error": body}, error.status
    if path.startswith(_OPENAI_PATHS):
        status = 400 if status == 422 else status
        document = in_openais_shape(status, body)
    return JSONResponse(clean_json(document), status, error.headers)


def in_openais_shape(status: int, error: dict[str, Any]) -> dict[str, Any]:
    details, message = error.get("details"), error["message"]
    type_ = _OPENAI_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    # A frontend shows an error's message and nothing else, so a notice has to be in it.
    for notice in details.get("notices", ()) if isinstance(details, dict) else ():
        message = f"{notice['text']}\n\n{message}"
    param = details[0]["field"] if isinstance(details, list) and details else None
    return {"error": error | {"message": message, "type": type_, "param": param}}


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(OffhoursError)
    async def ours(request: Request, error: OffhoursError) -> JSONResponse:
        return error_response(error, request.scope["path"])

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = [_describe(problem) for problem in error.errors()[:_MOST_PROBLEMS]]
        message = "; ".join(f"{problem['field']}: {problem['message']}" for problem in problems)
        return await ours(request, InvalidError("invalid_request", message, problems))

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, _: ClientDisconnect) -> JSONResponse:
        return await ours(request, InvalidError("invalid_request", "body: was not sent in full"))

    @app.exception_handler(HTTPException)
    async def from_framework(request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, RequestValidationError):  # From a `JsonRoute`.
            return await invalid(request, error.__cause__)
        if isinstance(error.__cause__, RecursionError):  # Too deep even to parse.
            message = f"body: JSON may be nested {MAX_JSON_DEPTH} levels deep at most"
            return await ours(request, InvalidError("invalid_request", message))
        code = _CODES.get(error.status_code) or HTTPStatus(error.status_code).name.lower()
        translated = OffhoursError(code, f"{error.detail}: {request.method} {request.url.path}")
        translated.status, translated.headers = error.status_code, error.headers
        return await ours(request, translated)


def _describe(problem: Mapping[str, Any]) -> dict[str, str]:
    """One validation problem, without the input, which may be large or private."""
    if problem["type"] == "json_invalid":
        place = problem["loc"][-1]
        return {"field": "body", "message": f"not JSON: {problem['ctx']['error']} at {place}"}
    if isinstance(problem.get("input"), bytes):
        return {"field": "body", "message": "send JSON, with Content-Type: application/json"}
    source, *path = problem["loc"]
    field = ".".join(str(part)[:64] for part in path) or source
    return {"field": field, "message": _in_plain_words(problem["type"], problem["msg"])}


def _in_plain_words(type_: str, message: str) -> str:
    """Words that follow a field's name, such as "must have at most 10 items, not 11"."""
    if type_ == "value_error":
        return message.removeprefix("Value error, ")
    for types, words in _PLAIN_WORDS.items():
        if re.fullmatch(types, type_):
            return words
    return re.sub(r"^[A-Z][\w ]*? should ", "must ", message).replace(" after validation", "")
