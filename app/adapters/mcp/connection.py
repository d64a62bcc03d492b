"""One connection to an MCP server. The SDK has to open and close it in the same task."""

import asyncio
import os
from contextlib import AsyncExitStack
from contextvars import Context
from importlib.metadata import version

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from app.adapters.endpoint import LOOPBACK_HOSTS
from app.adapters.mcp.servers_file import McpServer
from app.adapters.ports import ToolError

# A command such as `npx` may have to install the server first.
_SECONDS_TO_START = 120


class Connection:
    def __init__(self, server: McpServer) -> None:
        self._client: Client | None = None
        self._fault = "The connection to its server has closed."
        self._has_settled = asyncio.Event()
        # It outlives the turn that first needs it, so it takes nothing of that turn's context.
        self.task = asyncio.create_task(self._stay_open(server), context=Context())

    @property
    def is_open(self) -> bool:
        return self._client is not None

    @property
    def has_ended(self) -> bool:
        return self._has_settled.is_set() and not self.is_open

    async def client(self) -> Client:
        await self._has_settled.wait()
        if self._client is None:
            raise ToolError(self._fault)
        return self._client

    def close(self) -> None:
        if not self.has_ended:
            self.task.cancel()
        self._end()

    async def _stay_open(self, server: McpServer) -> None:
        us = Implementation(name="Offhours", version=version("offhours"))
        try:
            async with asyncio.timeout(_SECONDS_TO_START) as starting, AsyncExitStack() as stack:
                # Only an answer's text is used, and a server's own schema could be slow to check.
                client = Client(
                    await _way_to(server, stack),
                    client_info=us,
                    cache=None,
                    validate_tool_results=False,
                )
                self._client = await stack.enter_async_context(client)
                starting.reschedule(None)
                self._has_settled.set()
                await asyncio.Future()
        except Exception as error:
            verb = "started" if server.command else "reached"
            self._fault = f"Its server cannot be {verb} ({name_of(error)})."
        finally:
            self._end()

    def _end(self) -> None:
        self._client = None
        self._has_settled.set()


def name_of(error: BaseException) -> str:
    """Its text could quote a secret."""
    if isinstance(error, BaseExceptionGroup):
        return name_of(error.exceptions[0])
    return type(error).__name__


async def _way_to(server: McpServer, stack: AsyncExitStack) -> Transport:
    """A command gets its `env` and a few harmless variables, but none of this service's keys."""
    if server.url is None:
        command = server.model_dump(include={"command", "args", "env", "cwd"})
        # Its own log may quote what users said, so it is kept out of the service's.
        nowhere = stack.enter_context(open(os.devnull, "w"))  # noqa: ASYNC230, PTH123, SIM115
        return stdio_client(StdioServerParameters(**command), nowhere)
    if server.type == "sse":
        return sse_client(str(server.url), server.headers)
    uses_proxy = httpx2.URL(str(server.url)).host not in LOOPBACK_HOSTS
    http = httpx2.AsyncClient(headers=server.headers, timeout=None, trust_env=uses_proxy)
    return streamable_http_client(
        str(server.url), http_client=await stack.enter_async_context(http)
    )
