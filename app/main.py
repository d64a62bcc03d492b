"""The HTTP application."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware

from app.archives.router import router as archives
from app.availability.router import router as availability
from app.availability.schemas import AVAILABILITY_CHANGED
from app.channels.chat_completions.router import router as completions
from app.channels.router import router as channels
from app.channels.webhooks.router import router as webhooks
from app.config import Config
from app.console.router import router as console
from app.conversations.events import CONVERSATION_EVENTS
from app.conversations.routes.conversations import router as conversations
from app.conversations.routes.memory import router as recall
from app.conversations.routes.messages import router as messages
from app.definitions.router import router as definitions
from app.events.documenting import describe_events
from app.events.hub import Hub
from app.events.router import router as events
from app.events.schemas import EventType
from app.imports.router import router as imports
from app.imports.schemas import IMPORTED
from app.insights.router import router as insights
from app.life.router import router as life
from app.memory.events import SCHEDULE_CHANGED
from app.memory.router import router as memory
from app.npcs.roles import RoleCache
from app.npcs.router import router as npcs
from app.npcs.rules.router import router as rules
from app.npcs.trust_router import router as trust
from app.people.router import router as people
from app.personas.album.router import router as album
from app.personas.cards.router import router as cards
from app.personas.image_router import router as images
from app.personas.mcp import router as mcp
from app.personas.router import router as personas
from app.personas.schemas import PERSONA_DELETED, PERSONA_EVENTS
from app.rooms.routes.messages import router as room_messages
from app.rooms.routes.rooms import router as rooms
from app.rooms.schemas import ROOM_EVENTS
from app.runtime import Runtime
from app.schedules.router import router as schedules
from app.schedules.schemas import SCHEDULE_EVENTS
from app.web.access.auth import CheckAccess, describe_keys
from app.web.access.origins import RefuseForeignPages
from app.web.access.router import router as keys
from app.web.body_limit import LimitBodies
from app.web.errors import ERROR_RESPONSES, install_error_handlers
from app.web.hang_up import HangUpUnfinished
from app.web.monitoring import router as monitoring
from app.web.request_log import LogRequests
from app.web.usage import router as usage

# Routes are tried in order, so the busiest come first.
_ROUTERS = (
    *(npcs, messages, conversations, recall, events, room_messages, rooms, personas, archives),
    *(images, cards, definitions, memory, schedules, life, availability, rules, trust, monitoring),
    *(console, people, imports, completions, webhooks, channels, keys, usage, insights),
    *(album, mcp),
)
_EVENTS: tuple[EventType[Any], ...] = (
    *CONVERSATION_EVENTS,
    *ROOM_EVENTS,
    IMPORTED,
    AVAILABILITY_CHANGED,
    *PERSONA_EVENTS.values(),
    PERSONA_DELETED,
    *SCHEDULE_EVENTS.values(),
    SCHEDULE_CHANGED,
)


def create_app(config: Config, runtime: Runtime, hub: Hub) -> FastAPI:
    app = FastAPI(
        title="Offhours",
        summary="AI personas that have a life outside the chat.",
        version=version("offhours"),
        responses=ERROR_RESPONSES,
        redoc_url=None,
    )
    app.state.hub = hub
    app.state.roles = RoleCache(hub)
    app.state.event_types = [type_.name for type_ in _EVENTS]
    _complete_openapi(app)
    return _assemble(app, _ROUTERS, config, runtime)


def create_worker_app(config: Config, runtime: Runtime, _hub: Hub) -> FastAPI:
    """Only health and metrics."""
    return _assemble(FastAPI(openapi_url=None), [monitoring], config, runtime)


def _complete_openapi(app: FastAPI) -> None:
    describe_routes = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        document = describe_routes()
        _order_path_parameters(document)
        describe_keys(document)
        describe_events(document, _EVENTS)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _order_path_parameters(document: dict[str, Any]) -> None:
    """As in the path. FastAPI lists a route's own before those of its dependencies."""
    for path, operations in document["paths"].items():
        for parameters in (one.get("parameters", []) for one in operations.values()):
            parameters.sort(key=lambda one: (one["in"] != "path", path.find(f"{{{one['name']}}}")))


def _assemble(
    app: FastAPI, routers: Sequence[APIRouter], config: Config, runtime: Runtime
) -> FastAPI:
    """The middleware is added innermost first."""
    app.state.runtime = runtime
    for router in routers:
        app.include_router(router)
    install_error_handlers(app)
    keys = [key.get_secret_value() for key in config.api_keys]
    origins = [origin.rstrip("/") for origin in config.cors_origins]
    app.add_middleware(LimitBodies, archive_limit_mb=config.archive_limit_mb)
    app.add_middleware(CheckAccess, runtime=runtime, keys=keys)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )
    if not keys:
        app.add_middleware(RefuseForeignPages, origins=origins)
    app.add_middleware(HangUpUnfinished)
    app.add_middleware(LogRequests)
    return app
