"""The wire, which is camelCase. Clients may drop empty strings, so most text has a default."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.alias_generators import to_camel
from pydantic_core import to_json
from typing_extensions import TypedDict

from app.kit.fields import Id, Input, Prose
from app.text.dates.wall_time import DAY_MINUTES, to_minutes

_LARGEST_OBJECT = 64_000

# Clients drop keys of the tape that they do not know, but keep `context`.
LAST_INSTRUCTION, KEPT_SCENE, KEPT_WARNINGS = "offhours", "offhoursScene", "offhoursWarnings"
FIRST_OUTPUT = "offhoursFirstOutput"
OWN_CONTEXT_KEYS = ("memory", LAST_INSTRUCTION, KEPT_SCENE, KEPT_WARNINGS, FIRST_OUTPUT)


def check_size(value: Any) -> Any:
    if len(to_json(value)) > _LARGEST_OBJECT:
        raise ValueError(f"may take {_LARGEST_OBJECT} bytes of JSON at most")
    return value


def _check_context(context: dict[str, Any]) -> dict[str, Any]:
    check_size({key: item for key, item in context.items() if key not in OWN_CONTEXT_KEYS})
    return context


Object = Annotated[dict[str, Any], AfterValidator(check_size)]
Character = Prose | Object
Observation = Annotated[str, Field(min_length=1, max_length=8000)]
RulesetId = Id | Literal[""] | None
# Were an empty string signed, a client that drops it would hold an action that differs.
Filled = Annotated[str | None, AfterValidator(lambda text: text or None)]
Label = Annotated[str, Field(max_length=200)]


class Wire(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="ignore"
    )


class WireRequest(Wire, Input):
    model_config = ConfigDict(extra="ignore")


class GameTime(Wire):
    day: Annotated[int, Field(ge=1, le=10**9, description="Day 1 is a Monday.")]
    time: Annotated[str, Field(pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9]$")]
    label: Label | None = Field(None, description="The game's own words for it, such as `dusk`.")

    @property
    def minutes(self) -> int:
        return (self.day - 1) * DAY_MINUTES + to_minutes(self.time)


class Speaker(Wire):
    id: Label | None = None
    name: Label | None = None
    kind: Literal["player", "npc", "event"] = "player"

    @property
    def key(self) -> str | None:
        return self.id or self.name or None


_THE_PLAYER = Speaker()


class SpokenLine(Wire):
    speaker: Label = Field("", description="A name. The NPC's own lines have its name or its id.")
    text: Annotated[str, Field(max_length=8000)] = ""
    action: Object | None = Field(None, description="What the NPC did as it said this.")
    refused: bool | None = Field(None, description="The NPC said this as the rules refused it.")


class Scene(Wire):
    history: Annotated[list[SpokenLine], Field(max_length=200)] = []
    speaker: Speaker | None = None
    now: GameTime | None = None
    turn_id: Label | None = Field(None, description="It becomes the signature's `jti`.")


class Memory(Wire):
    text: Prose = ""
    type: Annotated[str, Field(max_length=100)] = "observation"
    importance: FiniteFloat = 0.5
    similarity: FiniteFloat | None = None
    speaker_id: Label | None = Field(None, description="Recalled for this speaker alone.")
    shared: bool | None = Field(None, description="Recalled for everyone, whoever said it.")
    at: GameTime | None = None


Memories = Annotated[list[Memory], Field(max_length=100)]


class Actor(Wire):
    npc_id: str | None = None
    persona: Character | None = None
    data: Object | None = None


class Constraints(Wire):
    max_tokens: int
    temperature: float
    stop: list[str] = []
    json_schema: dict[str, Any] | None = None


class Moment(Wire):
    """What the game says in every request of a turn."""

    observation: Observation
    npc_state: Object = {}
    context: Annotated[dict[str, Any], AfterValidator(_check_context)] | None = None
    ruleset_id: RulesetId = None
    persona: Character | None = None
    scene: Scene | None = None

    @property
    def speaker(self) -> Speaker:
        return (self.scene and self.scene.speaker) or _THE_PLAYER

    @property
    def now(self) -> GameTime | None:
        return self.scene.now if self.scene else None

    @property
    def history(self) -> list[SpokenLine]:
        return self.scene.history if self.scene else []

    @property
    def has_memory(self) -> bool:
        return (self.context or {}).get("memory") is not False


class Tape(Moment):
    memories: Memories = []
    vector_queried: bool | None = None
    actor: Actor | None = None
    prompt: str | None = None
    constraints: Constraints | None = None
    generated_output: str | None = None


class IdentifyActorResult(Wire):
    type: Literal["IdentifyActorResult"]
    actor: Actor


class QueryVectorResult(Wire):
    type: Literal["QueryVectorResult"]
    memories: Memories = []


class ExecuteInferenceResult(Wire):
    type: Literal["ExecuteInferenceResult"]
    generated_output: Prose | None = None


Result = IdentifyActorResult | QueryVectorResult | ExecuteInferenceResult


class ProcessRequest(WireRequest):
    tape: Tape
    last_result: Annotated[Result, Field(discriminator="type")] | None = None


class Action(Wire):
    type: str
    target: Filled = None
    reason: Filled = None
    confidence: FiniteFloat | None = None
    payload: Any = None


class MemoryRecall(Wire):
    query: str
    limit: int
    threshold: float
    speaker_id: str | None = None


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Inference(Wire):
    prompt: str
    messages: list[ChatMessage] = Field(description="The same, for a chat model.")
    constraints: Constraints
    idle_actions: list[str] = Field(description="The names in the schema that mean no action.")
    warnings: list[str]


RetryCause = Literal["refused", "repeat", "echo"]


class Retry(Wire):
    """Why the model is asked a second time."""

    cause: RetryCause
    reason: str


class RetryInference(Retry, Inference):
    pass


class Verdict(Wire):
    valid: bool
    signature: str = Field(description="Empty when the verdict is not valid.")
    dialogue: str = Field(description="When the verdict is not valid, the reason.")
    speech: str = Field(description="What the NPC says. For a refused action, its refusal.")
    reason: str | None = None
    warnings: list[str]
    action: Action | None = None
    refused_action: Action | None = None
    memory_store: list[Memory]


class IdentifyActor(Wire):
    type: Literal["IdentifyActor"] = "IdentifyActor"


class QueryVector(MemoryRecall):
    type: Literal["QueryVector"] = "QueryVector"


class ExecuteInference(Inference):
    type: Literal["ExecuteInference"] = "ExecuteInference"
    retry: Retry | None = None


class Finalize(Verdict):
    type: Literal["Finalize"] = "Finalize"
    state_transform: dict[str, Any]


Instruction = IdentifyActor | QueryVector | ExecuteInference | Finalize


class ProcessResponse(Wire):
    instruction: Annotated[Instruction, Field(discriminator="type")]
    tape: Tape


class DirectiveRequest(Moment, WireRequest):
    pass


class DirectiveResponse(Wire):
    memory_recall: MemoryRecall


class ContextRequest(Moment, WireRequest):
    memories: Memories = []


class VerdictRequest(Moment, WireRequest):
    generated_output: Prose | None = None
    first_output: Prose | None = Field(None, description="After a `retry`, the output before it.")
    memories: Memories = Field([], description="For the prompt of a `retry`.")


class VerdictResponse(Verdict):
    state_delta: dict[str, Any]
    retry: RetryInference | None = Field(None, description="A second try, when one is due.")


class BridgeContext(Wire):
    npc_state: Object = {}


class BridgeRequest(WireRequest):
    action: Action
    context: BridgeContext = BridgeContext()
    ruleset_id: RulesetId = None


class Validity(Wire):
    valid: bool
    reason: str | None = None


class SoulToSign(BaseModel):
    """Never cleaned: what is signed must be exactly what the caller holds."""

    soul: dict[str, Any]


class SignedSoul(SoulToSign):
    signature: Annotated[str, Field(max_length=4000)]


class Signature(BaseModel):
    signature: str


class Status(BaseModel):
    status: str
    version: str
