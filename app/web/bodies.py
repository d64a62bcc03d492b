"""Routes that take a file as their raw body."""

from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)


def raw_body(*media_types: str) -> dict[str, Any]:
    """What OpenAPI should say of such a route."""
    file = {"schema": {"type": "string", "format": "binary"}}
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, file)}}


def validate_body(shape: type[Shape], document: Any) -> Shape:
    """With the same 422 as a body that FastAPI had read."""
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        problems = [{**problem, "loc": ("body", *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from None
