"""Finding a model's file. The cache is the one that a server on this machine uses."""

import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from offhours_client.errors import NpcError
from offhours_client.npc.extras import import_extra

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf"

_CONVERTED_BY_A_SERVER = (
    "HuggingFaceTB--SmolLM2-360M-Instruct.Q8_0.gguf",
    "HuggingFaceTB--SmolLM2-1.7B-Instruct.Q4_0.gguf",
)
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)")


def cache_dir() -> Path:
    if chosen := os.environ.get("OFFHOURS_CACHE_DIR"):
        return Path(chosen).expanduser()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return Path("/var/cache/offhours")
    return Path(import_extra("platformdirs", "local").user_cache_path("offhours", appauthor=False))


def find_weights(model: str | None, on_progress: Callable[[float], None]) -> Path:
    """Blocks while it downloads. What is already here needs no network."""
    folder = cache_dir() / "models"
    here = [Path(model).expanduser()] if model else [folder / n for n in _CONVERTED_BY_A_SERVER]
    if path := next(filter(Path.is_file, here), None):
        return path.absolute()
    if not (hub_file := _HUB_FILE.fullmatch(model or DEFAULT_MODEL)):
        raise NpcError(f"The model {model} is neither a file nor a hub's owner/repo/file.gguf.")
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
