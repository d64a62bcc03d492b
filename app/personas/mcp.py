"""The operator's MCP servers, and which of their tools a persona may be given."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.adapters.ports import ToolError, ToolServer
from app.kit.errors import ForbiddenError, InvalidError
from app.registry.spaces import Space
from app.registry.tools import check_names
from app.web.dependencies import RuntimeDep
from app.web.paging import Page

router = APIRouter(prefix="/v1/mcp", tags=["personas"])


class McpToolView(BaseModel):
    name: str
    description: str
    is_repeatable: bool = Field(description="Its server marks it as read-only or idempotent.")


class McpServerView(BaseModel):
    name: str
    status: Literal["connected", "unreachable"]
    reason: str | None = None
    tools: list[McpToolView] = []


@router.get("/servers")
async def list_mcp_servers(runtime: RuntimeDep) -> Page[McpServerView]:
    """Those in the file of OFFHOURS_MCP_CONFIG. Each is asked for its tools now."""
    views = (_view(name, server) for name, server in runtime.tool_servers.items())
    return Page(items=await asyncio.gather(*views))


def check_tools(space: Space, before: list[dict[str, Any]], opened: list[str] | None) -> None:
    """After a change. `opened` is the personas that the caller's key is limited to."""
    persona, known = space.persona, space.runtime.tool_servers
    for server, _ in sorted(_pairs(persona.mcp) - _pairs(before)):
        if opened is not None:
            fault = "To give a persona an MCP tool, use a key with no `persona_ids`."
            raise ForbiddenError("forbidden", fault)
        if server not in known:
            fault = f"mcp: the file of OFFHOURS_MCP_CONFIG has no server {server!r}."
            raise InvalidError("invalid_request", fault)
    try:
        check_names([*(one["name"] for one in persona.tools), *(n for _, n in _pairs(persona.mcp))])
    except ValueError as error:
        raise InvalidError("invalid_request", f"In `tools` and `mcp`, {error}.") from None


def _pairs(mcp: Iterable[dict[str, Any]]) -> set[tuple[str, str]]:
    return {(one["server"], name) for one in mcp for name in one["tools"]}


async def _view(name: str, server: ToolServer) -> McpServerView:
    try:
        tools = [McpToolView.model_validate(vars(one)) for one in await server.list_tools()]
    except ToolError as error:
        return McpServerView(name=name, status="unreachable", reason=str(error))
    return McpServerView(name=name, status="connected", tools=tools)
