"""What the base install lacks is imported when it is first needed."""

import importlib
import importlib.util
from typing import Any

from offhours_client.errors import NpcError


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise NpcError(f"{module} is not installed. Install the extra: offhours-client[{extra}]")


def import_extra(module: str, extra: str) -> Any:
    require(module, extra)
    return importlib.import_module(module)
