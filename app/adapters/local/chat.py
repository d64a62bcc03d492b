"""A real chat model on this machine, behind the same API as a hosted one.

llama.cpp runs in a child process, where its signal handlers, its logs and its crashes cannot touch
the service.
"""

import json
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import structlog

from app.adapters.endpoint import Endpoint
from app.adapters.local import llama_process
from app.adapters.local.weights import find_weights
from app.kit.errors import SetupError
from app.kit.tasks import watching

DEFAULT_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LOCAL_SLOTS = 2
# Reading a prompt is most of a call's time here. Background work has a slot of its own, so that
# it never takes the place of a conversation that llama.cpp has already read.
# No sampler punishes repeats: it makes a model misspell a word rather than say it again.
LOCAL_FOREGROUND = {"id_slot": 0, "temperature": 0.6, "min_p": 0.1}
LOCAL_BACKGROUND = {"id_slot": 1, "temperature": 0.3}

_ANY_FREE_PORT = 0
_WATCH_SECONDS = 2

log = structlog.get_logger()


class LocalChatServer:
    def __init__(self, model: str, cache_dir: Path, context_tokens: int = 4096) -> None:
        self._model = model
        self._cache_dir = cache_dir
        self._context_tokens = context_tokens
        self._api_key = secrets.token_urlsafe(32)
        self._process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def running(self) -> Iterator[Endpoint]:
        """Blocks until the model answers. The first start downloads it."""
        weights = find_weights(self._model, self._cache_dir)
        try:
            port = self._launch(weights, _ANY_FREE_PORT)
            url = f"http://127.0.0.1:{port}/v1"
            with watching(partial(self._restart_if_stopped, weights, port), _WATCH_SECONDS):
                yield Endpoint(url, self._api_key, self._model, is_local=True)
        finally:
            self._end_process()

    def _launch(self, weights: Path, port: int) -> int:
        options = {
            "weights": str(weights),
            "api_key": self._api_key,
            "port": port,
            "slots": LOCAL_SLOTS,
            "context_tokens": self._context_tokens,
        }
        with tempfile.TemporaryFile() as errors:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", llama_process.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
                start_new_session=True,  # Ctrl-C is for the service, which may still need a model.
            )
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(f"{json.dumps(options)}\n".encode())
            if listening_port := urlsplit(process.stdout.readline().decode().strip()).port:
                return listening_port
            self._end_process()
            errors.seek(0)
            last_words = errors.read().decode(errors="replace").strip()[-600:]
        raise SetupError(
            f"llama.cpp could not run {weights}. Check that it is a whole GGUF chat model and fits "
            "in memory, or set OPENAI_API_KEY or OPENAI_BASE_URL to use an endpoint. "
            f"It said:\n{last_words or 'nothing'}"
        )

    def _restart_if_stopped(self, weights: Path, port: int) -> None:
        """At the address that its callers already hold."""
        if self._process and self._process.poll() is None:
            return
        log.warning("The local model stopped, and is being restarted")
        self._end_process()
        try:
            self._launch(weights, port)
        except (SetupError, OSError) as error:
            log.error("The local model did not restart", cause=str(error))

    def _end_process(self) -> None:
        if self._process:
            with self._process as process:  # Leaving closes the pipes and reaps it.
                process.kill()
            self._process = None
