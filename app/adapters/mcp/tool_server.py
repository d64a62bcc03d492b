"""An MCP server's tools. It is connected to when first needed, and again after any fault."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from contextvars import Context
from typing import Any

import structlog
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents, Tool
from pydantic_core import to_json

from app.adapters.mcp.connection import Connection, name_of
from app.adapters.mcp.servers_file import McpServer
from app.adapters.ports import ServerTool, ToolAnswer, ToolError
from app.kit.json_schemas.checking import check_schema
from app.text.strings import clean, clean_json

log = structlog.get_logger()

_LISTED_EVERY_SECONDS = 60
_SECONDS_FOR_A_COMEBACK = 1
_MOST_PAGES = 20
_LONGEST_DESCRIPTION = 1000
_LARGEST_SCHEMA = 4000


class McpTools:
    def __init__(self, name: str, server: McpServer, seconds: float) -> None:
        self._name, self._server, self._seconds = name, server, seconds
        self._connections: list[Connection] = []
        self._refreshing: asyncio.Task[None] | None = None
        self._listed: list[Tool] | None = None
        self._tools: Sequence[ServerTool] = ()
        self._listed_at = 0.0
        self._fault: ToolError | None = None
        self._calls_under_way = 0

    async def tools(self) -> Sequence[ServerTool]:
        is_due = self._listed is None or time.monotonic() > self._listed_at + _LISTED_EVERY_SECONDS
        if self._refreshing is None or (is_due and self._refreshing.done()):
            self._refreshing = asyncio.create_task(self._refresh(), context=Context())
        if self._listed is None:
            patience = _SECONDS_FOR_A_COMEBACK if self._fault else None
            await asyncio.wait([self._refreshing], timeout=patience)
        if self._listed is None and self._fault:
            raise ToolError(str(self._fault))
        return self._tools

    async def list_tools(self) -> Sequence[ServerTool]:
        await self._reach(asyncio.get_running_loop().time() + self._seconds)
        return self._tools

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolAnswer:
        deadline = asyncio.get_running_loop().time() + self._seconds
        client = await self._reach(deadline)
        self._calls_under_way += 1
        try:
            async with asyncio.timeout_at(deadline):
                result = await client.call_tool(name, arguments)
            return ToolAnswer(_as_text(result), result.is_error)
        except TimeoutError:
            fault = f"It did not answer within {self._seconds:g} seconds."
        except ConnectionClosedError:
            fault = "Its server stopped before it answered."
        except MCPError as error:
            return ToolAnswer(error.message, is_error=True)
        except Exception as error:
            fault = f"Its answer could not be read ({name_of(error)})."
        finally:
            self._calls_under_way -= 1
        log.warning("mcp.call_failed", server=self._name, tool=name, cause=fault)
        raise ToolError(fault, may_have_run=True)

    async def close(self) -> None:
        for connection in self._connections:
            connection.close()
        tasks = [connection.task for connection in self._connections]
        if self._refreshing:
            self._refreshing.cancel()
            tasks.append(self._refreshing)
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _refresh(self) -> None:
        with suppress(ToolError):
            await self.list_tools()

    async def _reach(self, deadline: float) -> Client:
        """Listing its tools proves a connection, so no call is lost on one that has died."""
        connection = self._connection()
        try:
            async with asyncio.timeout_at(deadline):
                if connection.is_open:
                    with suppress(ToolError):
                        return await self._list_on(connection)
                return await self._list_on(connection := self._connection())
        except TimeoutError:
            if connection.is_open:
                self._drop(connection)
            self._fault = ToolError(f"Its server did not answer within {self._seconds:g} seconds.")
        except ToolError as error:
            self._fault = error
        log.warning("mcp.unreachable", server=self._name, cause=str(self._fault))
        raise ToolError(str(self._fault))

    def _connection(self) -> Connection:
        if not self._connections or self._connections[-1].has_ended:
            closing = [one for one in self._connections if not one.task.done()]
            self._connections = [*closing, Connection(self._server)]
        return self._connections[-1]

    def _drop(self, connection: Connection) -> None:
        """Not during a call, since closing it would stop a command halfway through its work."""
        if not self._calls_under_way:
            connection.close()

    async def _list_on(self, connection: Connection) -> Client:
        client, cursor, listed = await connection.client(), None, list[Tool]()
        try:
            for _ in range(_MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                listed += page.tools
                if not (cursor := page.next_cursor):
                    break
        except Exception as error:
            self._drop(connection)
            raise ToolError(f"Its server did not list its tools ({name_of(error)}).") from None
        if listed != self._listed:
            self._tools = await asyncio.to_thread(list, map(_to_tool, listed))
        self._listed, self._listed_at = listed, time.monotonic()
        return client


def _to_tool(tool: Tool) -> ServerTool:
    """A schema that no prompt could hold is left for the server to enforce."""
    parameters: dict[str, Any] = {"type": "object"}
    with suppress(ValueError):
        if len(to_json(tool.input_schema)) <= _LARGEST_SCHEMA:
            parameters = check_schema(clean_json(tool.input_schema))
    hints = tool.annotations
    return ServerTool(
        name=clean(tool.name),
        description=clean(tool.description or "")[:_LONGEST_DESCRIPTION],
        parameters=parameters,
        is_repeatable=bool(hints and (hints.read_only_hint or hints.idempotent_hint)),
    )


def _as_text(result: CallToolResult) -> str:
    parts = []
    for part in result.content:
        match part:
            case (
                TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text))
            ):
                parts.append(text)
            case _:
                parts.append(f"({part.type}, which cannot be shown)")
    if not parts and result.structured_content is not None:
        return to_json(result.structured_content).decode()
    return "\n".join(parts)
