"""The tools that a persona may call: the app's own, and those of MCP servers."""

from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_core import to_json

from app.kit.fields import Input, Line, Name
from app.kit.json_schemas.checking import Schema, check_schema

BUILT_IN = (
    *("set_availability", "follow_up", "make_appointment", "drop_promise"),
    *("pause_openers", "resume_openers"),
)
MEDIA_TOOLS = ("send_photo", "send_voice_note")
"""An app's tool, or a server's, may have one of these names, and then takes its place."""
LONGEST_NAME = 128

# They are in every prompt.
_MOST_TOOLS, _MOST_BYTES = 20, 12_000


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


class McpTools(Input):
    server: Name = Field(description="Its name in the file of OFFHOURS_MCP_CONFIG.")
    tools: Annotated[
        list[Annotated[str, Field(pattern=rf"^[A-Za-z0-9_./-]{{1,{LONGEST_NAME}}}$")]],
        Field(min_length=1, max_length=_MOST_TOOLS),
    ]


def check_names(given: list[str]) -> None:
    names = [*BUILT_IN, *given]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(
            f"the name {taken!r} is {'built in' if taken in BUILT_IN else 'used twice'}"
        )


def _check_mcp(servers: list[McpTools]) -> list[McpTools]:
    if len(names := [name for one in servers for name in one.tools]) > _MOST_TOOLS:
        raise ValueError(f"together they may name {_MOST_TOOLS} tools at most")
    check_names(names)
    return servers


def _check_together(tools: list[Tool]) -> list[Tool]:
    check_names([tool.name for tool in tools])
    if len(to_json(tools)) > _MOST_BYTES:
        raise ValueError(f"together they may take {_MOST_BYTES} bytes at most")
    return tools


Tools = Annotated[list[Tool], Field(max_length=_MOST_TOOLS), AfterValidator(_check_together)]
Mcp = Annotated[list[McpTools], Field(max_length=_MOST_TOOLS), AfterValidator(_check_mcp)]
