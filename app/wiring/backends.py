"""Starting the parts that run on this machine. It blocks, so it comes before the event loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.adapters.endpoint import Endpoint
from app.adapters.local.chat import LocalChatServer
from app.adapters.local.embedder import DEFAULT_EMBEDDING_MODEL, LocalEmbedder
from app.adapters.screening.classifier import Classifier, Features
from app.config import Config, reveal
from app.kit.tasks import watching
from app.text.languages.detection import load_detector

LOCAL_CONTEXT_TOKENS = 4096


@dataclass(frozen=True)
class Backends:
    database_url: str
    chat: Endpoint
    embeddings: Endpoint | LocalEmbedder
    classifier: Classifier | None = None


@contextmanager
def start_backends(config: Config) -> Iterator[Backends]:
    with start_database(config) as database_url, start_chat(config) as chat:
        yield load_backends(config, database_url, chat)


def load_backends(config: Config, database_url: str, chat: Endpoint) -> Backends:
    """Adds the models that each process holds for itself."""
    load_detector()
    return Backends(database_url, chat, load_embeddings(config), load_classifier(config))


@contextmanager
def start_database(config: Config) -> Iterator[str]:
    if config.database_url:
        yield config.database_url.get_secret_value()
        return
    from app.db.embedded import EmbeddedPostgres  # It needs a Unix.

    postgres = EmbeddedPostgres(config.data_dir, config.cache_dir)
    with postgres as url, watching(postgres.restart_if_stopped, seconds=1):
        yield url


@contextmanager
def start_chat(config: Config) -> Iterator[Endpoint]:
    if not config.uses_local_model:
        yield Endpoint(config.openai_base_url, reveal(config.openai_api_key), config.model)
        return
    context_tokens = config.context_tokens or LOCAL_CONTEXT_TOKENS
    with LocalChatServer(config.local_model, config.cache_dir, context_tokens).running() as local:
        yield local


def load_embeddings(config: Config) -> Endpoint | LocalEmbedder:
    if config.embedding_base_url or config.embedding_api_key:
        model = config.embedding_model or "text-embedding-3-small"
        return Endpoint(config.embedding_base_url, reveal(config.embedding_api_key), model)
    model = config.embedding_model or DEFAULT_EMBEDDING_MODEL
    return LocalEmbedder(model, config.cache_dir)


def load_classifier(config: Config) -> Classifier | None:
    chosen = config.model_is_small if config.screening_model is None else config.screening_model
    if not chosen:
        return None
    folder = chosen.expanduser() if isinstance(chosen, Path) else None
    return Classifier(Features(folder, config.cache_dir))
