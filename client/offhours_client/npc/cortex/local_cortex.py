"""A GGUF model on this machine.

llama.cpp runs in a child process, which keeps its logs, signal handlers and crashes from the game.
"""

import asyncio
import json
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Self

import httpx

from offhours_client.errors import NpcError
from offhours_client.npc.cortex import llama_process
from offhours_client.npc.cortex.openai_cortex import OpenAICortex
from offhours_client.npc.cortex.weights import find_weights
from offhours_client.npc.extras import require
from offhours_client.npc.waiting import in_thread, time_limit
from offhours_client.types import Json

_SECONDS_TO_START = 600


class LocalCortex:
    """`model` is an alias, a GGUF file or `owner/repo/file.gguf`. The default is SmolLM2 1.7B.

    With a `seed`, the same prompt gets the same answer, which suits play-tests.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        context_tokens: int = 4096,
        seed: int | None = None,
    ) -> None:
        self._model = str(model) if model else None
        self._context_tokens = context_tokens
        self._seed = seed
        self._starting: asyncio.Task[OpenAICortex] | None = None
        self._followers: list[Callable[[float], None]] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._endpoint: OpenAICortex | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        if starting := self._starting:
            starting.cancel()
            await asyncio.wait([starting])
        await self._stop()

    async def _stop(self) -> None:
        process, endpoint = self._process, self._endpoint
        self._process = self._endpoint = None
        if process:
            process.kill()
            await asyncio.to_thread(process.communicate)
        if endpoint:
            await endpoint.aclose()

    async def load(self, on_progress: Callable[[float], None]) -> None:
        await self._running(on_progress)

    async def complete(self, prompt: str, constraints: Json) -> str:
        endpoint = await self._running(lambda _: None)
        return await endpoint.complete(prompt, constraints | {"seed": self._seed})

    async def stream(self, prompt: str, constraints: Json) -> AsyncIterator[str]:
        endpoint = await self._running(lambda _: None)
        async with aclosing(endpoint.stream(prompt, constraints | {"seed": self._seed})) as pieces:
            async for piece in pieces:
                yield piece

    async def _running(self, on_progress: Callable[[float], None]) -> OpenAICortex:
        """A model that has crashed is started again. A start outlasts a caller who gives up."""
        if self._endpoint and self._process and self._process.poll() is None:
            return self._endpoint
        if self._starting is None or self._starting.done():
            self._starting = asyncio.create_task(self._start())
        self._followers.append(on_progress)
        try:
            return await asyncio.shield(self._starting)
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and not caller.cancelling():
                raise NpcError("The model was closed while it was loading.") from None
            raise
        finally:
            self._followers.remove(on_progress)

    async def _start(self) -> OpenAICortex:
        await self._stop()
        require("xllamacpp", "local")
        loop = asyncio.get_running_loop()

        def report(progress: float) -> None:
            for follower in list(self._followers):
                loop.call_soon_threadsafe(follower, progress)

        weights = await in_thread(partial(find_weights, self._model, report))
        key = secrets.token_urlsafe(32)
        async with time_limit(_SECONDS_TO_START, "Starting llama.cpp"):
            address = await self._launch(weights, key)
        no_proxy = httpx.AsyncClient(trust_env=False)
        self._endpoint = OpenAICortex(f"{address}/v1", weights.name, key, http=no_proxy)
        return self._endpoint

    async def _launch(self, weights: Path, key: str) -> str:
        options = {"weights": str(weights), "key": key, "context_tokens": self._context_tokens}
        with tempfile.TemporaryFile() as errors:
            self._process = process = subprocess.Popen(  # noqa: ASYNC220 (It returns at once.)
                [sys.executable, "-P", llama_process.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
                start_new_session=True,  # Ctrl-C is the game's to handle.
            )
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(f"{json.dumps(options)}\n".encode())
            if address := (await in_thread(process.stdout.readline)).decode().strip():
                return address
            errors.seek(0)
            said = " ".join(errors.read().decode(errors="replace").split())[-300:]
        raise NpcError(
            f"llama.cpp could not run {weights}. Check that it is a whole GGUF chat model."
            f" It said: {said or 'nothing'}"
        )
