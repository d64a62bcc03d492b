"""What every server does at its start, done once in the process that they are forked from."""

import gc
from functools import cache
from importlib import import_module

import dateparser

from app.adapters.openai import api
from app.config import Config
from app.main import create_app
from app.text.languages.detection import load_detector

_COMMANDS = ("doctor", "server", "simulation.run", "supervisor", "welcome")
_MODULES = (
    "app.cli",
    *(f"app.commands.{name}" for name in _COMMANDS),
    *("anyio._backends._asyncio", "holidays", "uvloop"),
)

gc.disable()
for module in _MODULES:
    import_module(module)
dateparser.parse("next Monday", languages=["en"])
load_detector()

# Each client of a model would load the system's certificates again.
api.create_ssl_context = cache(api.create_ssl_context)
api.create_ssl_context()

# FastAPI builds an application's routes on first use. They do not depend on any setting.
_app = create_app(Config.model_construct(), None, None)
_app.openapi()

# The collector now passes over all of this, so a fork does not have to copy it.
gc.freeze()
gc.enable()


def create_app_with_built_routes(config, runtime, hub):
    app = create_app(config, runtime, hub)
    app.router.routes = _app.router.routes
    return app
