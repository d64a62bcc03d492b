"""Finding a model's file. The cache is the one that a server on this machine uses."""

import io
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

from offhours_client.errors import NpcError
from offhours_client.npc.extras import import_extra

DEFAULT_MODEL = "smollm2-1.7b"


class _Alias(NamedTuple):
    checkpoint: str
    gguf: str


_ALIASES = {
    "smollm2-135m": _Alias(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "unsloth/SmolLM2-135M-Instruct-GGUF/SmolLM2-135M-Instruct-Q8_0.gguf",
    ),
    "smollm2-360m": _Alias(
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf",
    ),
    "smollm2-1.7b": _Alias(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/smollm2-1.7b-instruct-q4_k_m.gguf",
    ),
    "smollm3-3b": _Alias(
        "HuggingFaceTB/SmolLM3-3B", "ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf"
    ),
}
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)")


def cache_dir() -> Path:
    if chosen := os.environ.get("OFFHOURS_CACHE_DIR"):
        return Path(chosen).expanduser()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return Path("/var/cache/offhours")
    return Path(import_extra("platformdirs", "local").user_cache_path("offhours", appauthor=False))


def find_weights(model: str | None, on_progress: Callable[[float], None]) -> Path:
    """Blocks while it downloads. What is already here needs no network."""
    model, folder = model or DEFAULT_MODEL, cache_dir() / "models"
    if (path := Path(model).expanduser()).is_file():
        return path.absolute()
    if not (alias := _ALIASES.get(model.lower())):
        return _downloaded(model, folder, on_progress)
    if converted := max(folder.glob(f"{alias.checkpoint.replace('/', '--')}.*.gguf"), default=None):
        return converted.absolute()
    try:
        return _downloaded(alias.gguf, folder, on_progress)
    except NpcError as error:
        return _converted_by_the_server(alias.checkpoint, error, on_progress)


def _converted_by_the_server(
    checkpoint: str, cause: NpcError, on_progress: Callable[[float], None]
) -> Path:
    """Where the server is installed, it can make the file from its makers' checkpoint."""
    if program := shutil.which("offhours", path=Path(sys.executable).parent):
        command = [program, "fetch-model", checkpoint]
        with subprocess.Popen(command, stdout=PIPE, stderr=DEVNULL, text=True) as fetching:
            while fetching.returncode is None:
                on_progress(0)  # It tells of no progress, and gives up a stalled download itself.
                with suppress(subprocess.TimeoutExpired):
                    printed, _ = fetching.communicate(timeout=10)
        if fetching.returncode == 0:
            return Path(printed.strip())
    raise NpcError(
        f"{cause} The server's `offhours fetch-model {checkpoint}` makes one."
    ) from cause


def _downloaded(model: str, folder: Path, on_progress: Callable[[float], None]) -> Path:
    if not (hub_file := _HUB_FILE.fullmatch(model)):
        raise NpcError(
            f"The model {model} is neither a file, nor a hub's owner/repo/file.gguf,"
            f" nor one of {', '.join(_ALIASES)}."
        )
    hub = import_extra("huggingface_hub", "local")
    if isinstance(cached := hub.try_to_load_from_cache(*hub_file.groups(), cache_dir=folder), str):
        return Path(cached).absolute()
    try:
        bar = _reporting_bar(on_progress)
        downloaded = hub.hf_hub_download(*hub_file.groups(), cache_dir=folder, tqdm_class=bar)
    except Exception as error:  # The hub client's errors share no base class.
        raise NpcError(
            f"There is no file {hub_file[0]}, and huggingface.co did not give it"
            f" ({type(error).__name__}). Check the name, or give the path of a GGUF file."
        ) from error
    return Path(downloaded).absolute()


def _reporting_bar(on_progress: Callable[[float], None]) -> type:
    """The hub client tells of its progress only by drawing a tqdm bar."""
    tqdm = import_extra("tqdm", "local").tqdm

    class Bar(tqdm):  # type: ignore[misc, valid-type]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": False, "file": io.StringIO()})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                on_progress(min(self.n / self.total, 1))

    return Bar
