"""The app's own tools, which a persona may call."""

from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_core import to_json

from app.kit.fields import Input, Line
from app.kit.json_schemas.checking import Schema, check_schema

BUILT_IN = (
    *("set_availability", "follow_up", "make_appointment", "drop_promise"),
    *("pause_openers", "resume_openers"),
)

# They are in every prompt.
_MOST_BYTES = 12_000


def _check_parameters(schema: Schema) -> Schema:
    if len(to_json(schema)) > _MOST_BYTES:
        raise ValueError(f"may take {_MOST_BYTES} bytes at most")
    if schema.get("type", "object") != "object":
        raise ValueError('its `type` must be "object"')
    return check_schema(schema)


class Tool(Input):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: Line = Field("", description="When she should call it.")
    parameters: Annotated[Schema, AfterValidator(_check_parameters)] = Field(
        {"type": "object", "properties": {}}, description="A JSON Schema for its arguments."
    )


def _check_together(tools: list[Tool]) -> list[Tool]:
    names = [*BUILT_IN, *(tool.name for tool in tools)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(
            f"the name {taken!r} is {'built in' if taken in BUILT_IN else 'used twice'}"
        )
    if len(to_json(tools)) > _MOST_BYTES:
        raise ValueError(f"together they may take {_MOST_BYTES} bytes at most")
    return tools


Tools = Annotated[list[Tool], Field(max_length=20), AfterValidator(_check_together)]
