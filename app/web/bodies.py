"""Reading request bodies: large ones away from the event loop, and files as they are."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from app.kit.json_files import parse_json
from app.kit.tasks import SMALL

Shape = TypeVar("Shape")

NEVER_A_PAGE = {
    "Cache-Control": "private, no-store",
    "Content-Disposition": "attachment",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
}
"""The headers with which an uploaded file is served."""


class JsonRoute(APIRoute):
    """FastAPI would parse and validate on the loop. Given a model, it takes it as it is."""

    largest_on_the_loop = SMALL

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, largest = super().get_route_handler(), self.largest_on_the_loop
        if self.body_field is None:
            return handle
        shape: TypeAdapter[Any] = TypeAdapter(cast(Any, self.body_field.field_info.annotation))

        class JsonRequest(Request):
            async def json(self) -> Any:
                if len(body := await self.body()) <= largest:
                    return await super().json()
                if not isinstance(document := await asyncio.to_thread(parse_json, body), dict):
                    return document
                return await asyncio.to_thread(validate_body, shape, document)

        async def handle_json(request: Request) -> Response:
            return await handle(JsonRequest(request.scope, request.receive))

        return handle_json


def raw_body(*media_types: str) -> dict[str, Any]:
    """What OpenAPI should say of a route that takes a file as its body."""
    file = {"schema": {"type": "string", "format": "binary"}}
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, file)}}


def validate_body(shape: TypeAdapter[Shape], document: Any, *place: str | int) -> Shape:
    """With the same 422 as a body that FastAPI had read."""
    try:
        return shape.validate_python(document)
    except ValidationError as error:
        problems = [{**one, "loc": ("body", *place, *one["loc"])} for one in error.errors()]
        raise RequestValidationError(problems) from None
