"""From a model's name to a GGUF file on disk, with no network call once it is there."""

import re
import shutil
from pathlib import Path

import structlog
from filelock import FileLock

from app.kit.errors import SetupError

_HUB_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB_GGUF = re.compile(rf"({_HUB_REPOSITORY.pattern})/(.+\.gguf)")
_CHECKPOINT_SETTINGS = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
]
# A third of the download, and no conversion.
_MAKERS_GGUF = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": (
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        "smollm2-1.7b-instruct-q4_k_m.gguf",
    )
}
_WAYS_OUT = (
    "Set OFFHOURS_LOCAL_MODEL to a GGUF file, or set OPENAI_API_KEY or OPENAI_BASE_URL to use an "
    "endpoint."
)

log = structlog.get_logger()


def find_weights(model: str, cache_dir: Path) -> Path:
    """`model` is a GGUF file, `owner/repo/file.gguf` on the hub, or a hub repository."""
    path = Path(model).expanduser()
    if path.is_file():
        return path.absolute()
    folder = cache_dir / "models"
    try:
        if hub_file := _HUB_GGUF.fullmatch(model):
            return downloaded(hub_file[1], hub_file[2], folder)
        if _HUB_REPOSITORY.fullmatch(model) and path.suffix != ".gguf":
            return _already_converted(model, folder) or _fetched(model, folder)
    except SetupError:
        raise
    except Exception as error:  # The hub client's errors share no base class.
        raise SetupError(
            f"Could not fetch the local model {model} ({type(error).__name__}). Check its name, "
            f"that huggingface.co is reachable, and that {folder} is writable and has room. "
            f"{_WAYS_OUT}"
        ) from error
    raise SetupError(f"The local model {model} is neither a file nor a hub name. {_WAYS_OUT}")


def downloaded(repository: str, filename: str, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, filename, cache_dir=folder)
    if isinstance(cached, str):
        return Path(cached).absolute()
    log.info("Downloading the local model, once", model=f"{repository}/{filename}")
    return Path(hf_hub_download(repository, filename, cache_dir=folder)).absolute()


def _stem(repository: str) -> str:
    return repository.replace("/", "--")


def _already_converted(repository: str, folder: Path) -> Path | None:
    return max(folder.absolute().glob(f"{_stem(repository)}.Q?_0.gguf"), default=None)


def _fetched(repository: str, folder: Path) -> Path:
    if makers_file := _MAKERS_GGUF.get(repository):
        try:
            return downloaded(*makers_file, folder)
        except Exception as error:
            log.info("Its ready-made file did not download", cause=type(error).__name__)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{_stem(repository)}.lock"):
        # Another process may have held the lock to make it.
        return _already_converted(repository, folder) or _convert(repository, folder.absolute())


def _convert(repository: str, folder: Path) -> Path:
    from huggingface_hub import snapshot_download

    from app.adapters.local import gguf_conversion as conversion

    # Kept after a failure, so that the next start need not fetch finished files again.
    checkpoint = folder / f"{_stem(repository)}.download"
    unfinished = checkpoint / "unfinished.gguf"
    log.info("Downloading the local model's checkpoint, once", model=repository)
    try:
        snapshot_download(repository, local_dir=checkpoint, allow_patterns=_CHECKPOINT_SETTINGS)
        conversion.check_convertible(checkpoint)
        snapshot_download(repository, local_dir=checkpoint, allow_patterns="model*.safetensors")
        log.info("Converting the local model, once", model=repository)
        conversion.convert_to_gguf(checkpoint, unfinished)
    except conversion.UnconvertibleError as error:
        raise SetupError(f"Cannot convert {repository}: {error}. {_WAYS_OUT}") from None
    target = folder / f"{_stem(repository)}.{conversion.quantization_for(checkpoint).name}.gguf"
    unfinished.replace(target)
    shutil.rmtree(checkpoint)
    return target
