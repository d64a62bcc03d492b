"""A process's life: start everything, serve until a signal, stop in order."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI

from app.channels.courier.dispatch import keep_delivering
from app.channels.running import Channel
from app.channels.webhooks.sending import Webhook
from app.config import Config
from app.events.hub import Hub
from app.kit.clock import REAL_TIME, Clocks
from app.kit.errors import SetupError
from app.kit.tasks import running
from app.main import create_app
from app.runtime import Runtime
from app.web.access.origins import is_loopback
from app.wiring.backends import Backends, start_backends
from app.wiring.services import run_workers

OnReady = Callable[[Runtime, str], Awaitable[None]]
MakeApp = Callable[[Config, Runtime, Hub], FastAPI]

_OPEN_FILES = 65_536


def serve(
    config: Config,
    host: str,
    port: int,
    on_ready: OnReady,
    make_app: MakeApp = create_app,
    clocks: Clocks = REAL_TIME,
) -> None:
    stop_on_sigterm()
    # Bound first, so that a taken port is reported before any download.
    with listen(config, host, port) as listener, start_backends(config) as backends:
        serve_on(listener, config, backends, clocks, on_ready, make_app)


def serve_on(
    listener: socket.socket,
    config: Config,
    backends: Backends,
    clocks: Clocks,
    on_ready: OnReady,
    make_app: MakeApp = create_app,
) -> None:
    async def serve_http(runtime: Runtime, hub: Hub, stopping: asyncio.Event) -> None:
        server = uvicorn.Server(
            uvicorn.Config(
                make_app(config, runtime, hub),
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=3,
            )
        )
        server.should_exit = stopping.is_set()
        async with running(_once_started(server, lambda: on_ready(runtime, _url(listener)))):
            await server.serve([listener])

    _run_with_workers(config, backends, clocks, serve_http)


def work(config: Config) -> None:
    stop_on_sigterm()
    with start_backends(config) as backends:
        _run_with_workers(config, backends, REAL_TIME, lambda _runtime, _hub, stop: stop.wait())


def listen(config: Config, host: str, port: int) -> socket.socket:
    if not config.api_keys and not is_loopback(host):
        raise SetupError(
            f"Refusing to listen on {host} with no key: anyone who can reach it could read every"
            " conversation. Set OFFHOURS_API_KEYS, or use --host 127.0.0.1."
        )
    _allow_many_connections()
    return _bind(host, port)


def stop_on_sigterm() -> None:
    """As on Ctrl-C, so that whatever has been started is stopped in order."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def run_loop(main: Coroutine[Any, Any, None]) -> None:
    with asyncio.Runner(
        loop_factory=uvicorn.Config("", log_config=None).get_loop_factory()
    ) as runner:
        runner.run(main)


def _run_with_workers(
    config: Config,
    backends: Backends,
    clocks: Clocks,
    body: Callable[[Runtime, Hub, asyncio.Event], Awaitable[object]],
) -> None:
    async def main() -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        # uvicorn takes these over while it serves, and passes them back here when it is done.
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda *_: loop.call_soon_threadsafe(stopping.set))
        try:
            async with run_workers(config, backends, clocks) as runtime:
                _tune_garbage_collector()
                # Each time that the loop wakes, it waits this long for a thread that is computing.
                sys.setswitchinterval(0.001)
                async with (
                    (hub := Hub(runtime)).running(),
                    running(keep_delivering(runtime, hub, [Webhook, Channel])),
                ):
                    await body(runtime, hub, stopping)
        finally:
            for stop_signal in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop_signal, signal.SIG_IGN)

    run_loop(main())


async def _once_started(server: uvicorn.Server, then: Callable[[], Awaitable[None]]) -> None:
    while not server.started:  # noqa: ASYNC110 (uvicorn offers no event)
        await asyncio.sleep(0.01)
    await then()


def _tune_garbage_collector() -> None:
    """Make full collections rare.

    Each walks every module and open stream, and delays all timers.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 10, 100)


def _allow_many_connections() -> None:
    """Each stream is an open file, and the usual soft limit is 1,024."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host."
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
