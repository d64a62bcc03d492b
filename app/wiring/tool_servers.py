"""The MCP servers in the operator's file."""

from contextlib import AsyncExitStack

from app.adapters.ports import ToolServer
from app.config import Config


def connect_tool_servers(config: Config, closing: AsyncExitStack) -> dict[str, ToolServer]:
    servers: dict[str, ToolServer] = {}
    for name, server in config.mcp_config.items():
        # The SDK takes a second to load, which a service without tools is spared.
        from app.adapters.mcp.tool_server import McpTools

        servers[name] = tools = McpTools(name, server, config.mcp_timeout_seconds)
        closing.push_async_callback(tools.close)
    return servers
