"""Routes that take a file as their raw body."""

from typing import Any


def raw_body(*media_types: str) -> dict[str, Any]:
    """What OpenAPI should say of such a route."""
    file = {"schema": {"type": "string", "format": "binary"}}
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, file)}}
