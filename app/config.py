"""Settings, from the environment and `.env`. docs/reference/settings.md explains each."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ImportString,
    SecretStr,
    TypeAdapter,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from app.adapters.local.chat import DEFAULT_LOCAL_MODEL
from app.adapters.mcp.servers_file import McpServer, read_servers
from app.adapters.openai.structured import StructuredMode
from app.adapters.openai.window import SMALLEST_WINDOW
from app.adapters.ports import CrisisClassifier, ReplyReviewer
from app.adapters.prices import Price
from app.adapters.profiles import TokenParameter
from app.kit.errors import SetupError
from app.kit.paths import default_cache_dir, default_data_dir
from app.text.languages.translations import Translations, read_toml

DEFAULT_HOSTED_MODEL = "gpt-5.6-luna"


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _read_notices(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return read_toml(Path(value).expanduser())
    except OSError as error:
        raise ValueError(f"{value} cannot be read: {error.strerror}") from None


def _read_prices(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return TypeAdapter(dict[str, Price]).validate_json(value)
    except ValidationError as error:
        first, example = error.errors()[0], '{"my-model": {"input": 3, "output": 15}}'
        problem = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise ValueError(f"{problem}. It should look like {example}") from None


Commas = BeforeValidator(_split_commas)
Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Positive = Annotated[int, Field(gt=0)]


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="OFFHOURS_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    processes: Annotated[int, Field(ge=1, le=256)] = 1
    sweep_seconds: Annotated[float, Field(ge=0.01, le=60)] = 0.5

    database_url: SecretStr | None = None
    direct_database_url: SecretStr | None = None
    database_pool_size: Positive = 10
    data_dir: Folder = Field(default_factory=default_data_dir)
    cache_dir: Folder = Field(default_factory=default_cache_dir)

    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    model: str = DEFAULT_HOSTED_MODEL
    local_model: str = DEFAULT_LOCAL_MODEL
    small_model: bool | None = None
    small_models: Annotated[list[str], NoDecode, Commas] = []
    structured_mode: StructuredMode | None = None
    token_parameter: TokenParameter | None = None
    context_tokens: Annotated[int, Field(ge=SMALLEST_WINDOW)] | None = None
    prompt_tokens: Annotated[int, Field(ge=600)] | None = None
    reasoning_tokens: Annotated[int, Field(ge=0)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    extra_body: dict[str, Any] | None = None
    model_timeout_seconds: Annotated[float, Field(gt=0)] | None = None
    model_concurrency: Positive = 64
    model_attempts: Positive = 4
    retry_seconds: Annotated[float, Field(ge=0)] = 1
    retry_hours: Annotated[float, Field(ge=0, le=8760)] = 24
    prices: Annotated[dict[str, Price], NoDecode, BeforeValidator(_read_prices)] = {}

    memory_selection: Literal["auto", "model", "rank"] = "auto"
    selection_base_url: str | None = None
    selection_api_key: SecretStr | None = None
    selection_model: str | None = None

    embedding_base_url: str | None = None
    embedding_api_key: SecretStr | None = None
    embedding_model: str | None = None
    embedding_dimensions: Positive | None = None

    diary: bool = True
    learning: bool = True
    learn_after_seconds: Annotated[float, Field(ge=0, le=86_400)] = 300

    image_base_url: str | None = None
    image_api_key: SecretStr | None = None
    image_model: str = "gpt-image-2.6-flare"

    vision_base_url: str | None = None
    vision_api_key: SecretStr | None = None
    vision_model: str | None = None

    transcription_base_url: str | None = None
    transcription_api_key: SecretStr | None = None
    transcription_model: str | None = None

    speech_base_url: str | None = None
    speech_api_key: SecretStr | None = None
    speech_model: str = "tts-1"

    mcp_config: Annotated[dict[str, McpServer], NoDecode, BeforeValidator(read_servers)] = {}
    mcp_timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 15

    api_keys: Annotated[list[SecretStr], NoDecode, Commas] = []
    cors_origins: Annotated[list[str], NoDecode, Commas] = []
    webhook_private_hosts: Annotated[list[str], NoDecode, Commas] = []
    channel_private_hosts: Annotated[list[str], NoDecode, Commas] = []
    channel_secret: SecretStr | None = None
    messages_per_minute: Positive = 120
    max_streams: Positive = 10_000
    max_streams_per_conversation: Positive = 50
    stalled_reader_seconds: Annotated[float, Field(gt=0)] = 30

    ai_disclosure: bool = True
    ai_disclosure_text: str | None = None
    crisis_text: str | None = None
    notices: Annotated[Translations, NoDecode, BeforeValidator(_read_notices)] = {}
    screening_model: Annotated[bool | Path | None, Field(union_mode="left_to_right")] = None
    crisis_classifier: ImportString[CrisisClassifier] | None = None
    reply_reviewer: ImportString[ReplyReviewer] | None = None

    archive_limit_mb: Positive | None = None
    retention_days: Annotated[float, Field(gt=0, le=36_500)] = 7
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"

    @property
    def retention(self) -> timedelta:
        return timedelta(days=self.retention_days)

    @property
    def learn_after(self) -> timedelta:
        return timedelta(seconds=self.learn_after_seconds)

    @property
    def wait_out_faults_for(self) -> timedelta:
        return timedelta(hours=self.retry_hours)

    @property
    def uses_local_model(self) -> bool:
        return not (self.openai_api_key or self.openai_base_url)

    @property
    def draws_photos(self) -> bool:
        """A chat endpoint's key alone is no leave to pay for pictures in every chat."""
        is_named = "image_model" in self.model_fields_set and not self.uses_local_model
        return bool(self.image_base_url or self.image_api_key or is_named)

    @property
    def model_is_small(self) -> bool:
        return self.is_small(self.local_model if self.uses_local_model else self.model)

    def is_small(self, name: str) -> bool:
        is_own = name == (self.local_model if self.uses_local_model else self.model)
        if is_own and self.small_model is not None:
            return self.small_model
        return "smollm" in name.lower() or name in self.small_models


def load_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        problems = (f"OFFHOURS_{str(p['loc'][0]).upper()}: {p['msg']}" for p in error.errors())
        raise SetupError("; ".join(problems)) from None
    except SettingsError:
        raise SetupError("OFFHOURS_EXTRA_BODY must be a JSON object.") from None
    except UnicodeDecodeError:
        raise SetupError("The .env file must be saved as UTF-8.") from None


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
