"""The operator's file of MCP servers, in the form that desktop assistants and editors use."""

from pathlib import Path
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    model_validator,
)

from app.kit.errors import InvalidError
from app.kit.json_files import read_json_file


class McpServer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str | None = None
    args: list[str] = Field([], repr=False)
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: HttpUrl | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    type: str | None = None
    """Only `sse` makes a difference: it chooses the older transport over HTTP."""
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a `command` or a `url`")
        return self


class _ServersFile(BaseModel):
    servers: dict[str, McpServer] = Field(alias="mcpServers")


def read_servers(value: Any) -> Any:
    """From the path of the file. No error quotes it, since it may hold secrets."""
    if not isinstance(value, str):
        return value
    try:
        document = read_json_file(Path(value).expanduser().read_bytes(), value)
        servers = _ServersFile.model_validate(document).servers
    except OSError as error:
        raise ValueError(f"{value} cannot be read: {error.strerror}") from None
    except InvalidError as error:
        raise ValueError(error.message) from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "mcpServers"
        raise ValueError(f"{value}: {place}: {first['msg']}") from None
    return {name: server for name, server in servers.items() if not server.disabled}
