"""The wire, which is camelCase. Clients may drop empty strings, so most text has a default."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from app.kit.fields import Id, Input, Prose

_LARGEST_OBJECT = 64_000


def _check_size(value: Any) -> Any:
    if len(to_json(value)) > _LARGEST_OBJECT:
        raise ValueError(f"may take {_LARGEST_OBJECT} bytes of JSON at most")
    return value


Object = Annotated[dict[str, Any], AfterValidator(_check_size)]
Character = Prose | Object
Observation = Annotated[str, Field(min_length=1, max_length=8000)]
RulesetId = Id | Literal[""] | None
# Were an empty string signed, a client that drops it would hold an action that differs.
Filled = Annotated[str | None, AfterValidator(lambda text: text or None)]


class Wire(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="ignore"
    )


class WireRequest(Wire, Input):
    model_config = ConfigDict(extra="ignore")


class Memory(Wire):
    text: Prose = ""
    type: Annotated[str, Field(max_length=100)] = "observation"
    importance: FiniteFloat = 0.5
    similarity: FiniteFloat | None = None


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


class Scene(Wire):
    """What the game says of this moment."""

    observation: Observation
    npc_state: Object = {}
    context: Object | None = None
    ruleset_id: RulesetId = None

    @property
    def has_memory(self) -> bool:
        return (self.context or {}).get("memory") is not False


class Tape(Scene):
    persona: Character | None = None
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


class Inference(Wire):
    prompt: str
    constraints: Constraints


class Verdict(Wire):
    valid: bool
    signature: str = Field(description="Empty when the verdict is not valid.")
    dialogue: str = Field(description="When the verdict is not valid, the reason.")
    action: Action | None = None
    memory_store: list[Memory]


class IdentifyActor(Wire):
    type: Literal["IdentifyActor"] = "IdentifyActor"


class QueryVector(MemoryRecall):
    type: Literal["QueryVector"] = "QueryVector"


class ExecuteInference(Inference):
    type: Literal["ExecuteInference"] = "ExecuteInference"


class Finalize(Verdict):
    type: Literal["Finalize"] = "Finalize"
    state_transform: dict[str, Any]


Instruction = IdentifyActor | QueryVector | ExecuteInference | Finalize


class ProcessResponse(Wire):
    instruction: Annotated[Instruction, Field(discriminator="type")]
    tape: Tape


class DirectiveRequest(Scene, WireRequest):
    pass


class DirectiveResponse(Wire):
    memory_recall: MemoryRecall


class ContextRequest(Scene, WireRequest):
    memories: Memories = []
    persona: Character | None = None


class VerdictRequest(Scene, WireRequest):
    generated_output: Prose | None = None


class VerdictResponse(Verdict):
    state_delta: dict[str, Any]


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
