"""`/process`: each step is a function of its request, so any replica can serve it, or repeat it."""

from collections.abc import Awaitable, Callable

from pydantic import TypeAdapter

from app.kit.errors import InvalidError
from app.kit.fields import Prose
from app.npcs.judging.verdicts import judge
from app.npcs.prompting.inference import direct_inference
from app.npcs.prompting.retries import NO_NOTE, retry_note
from app.npcs.remembering import direct_recall
from app.npcs.roles import Role
from app.npcs.schemas import (
    FIRST_OUTPUT,
    KEPT_SCENE,
    KEPT_WARNINGS,
    LAST_INSTRUCTION,
    ExecuteInference,
    ExecuteInferenceResult,
    Finalize,
    IdentifyActor,
    IdentifyActorResult,
    Instruction,
    ProcessRequest,
    ProcessResponse,
    QueryVector,
    Result,
    Scene,
    Tape,
)
from app.runtime import Runtime
from app.web.bodies import validate_body

FindRole = Callable[[str | None], Awaitable[Role]]

_SCENE = TypeAdapter(Scene)
_OUTPUT: TypeAdapter[str] = TypeAdapter(Prose)


async def take_step(
    runtime: Runtime, npc_id: str, find_role: FindRole, request: ProcessRequest
) -> ProcessResponse:
    tape, result = request.tape, request.last_result
    context = tape.context = tape.context or {}
    instruction: Instruction = IdentifyActor()
    if result is not None:
        _check_order(context.get(LAST_INSTRUCTION), result)
        if tape.scene is None and KEPT_SCENE in context:
            tape.scene = validate_body(_SCENE, context[KEPT_SCENE], "tape", "context", KEPT_SCENE)
        instruction = await _follow(runtime, npc_id, find_role, tape, result)
    else:
        context.pop(KEPT_SCENE, None)
        context.pop(FIRST_OUTPUT, None)
        if tape.scene:
            context[KEPT_SCENE] = tape.scene.model_dump(exclude_none=True)
    tape.context = (tape.context or {}) | {LAST_INSTRUCTION: instruction.type}
    return ProcessResponse(instruction=instruction, tape=tape)


async def _follow(
    runtime: Runtime, npc_id: str, find_role: FindRole, tape: Tape, result: Result
) -> Instruction:
    if isinstance(result, IdentifyActorResult):
        if result.actor.npc_id not in (None, "", npc_id):
            raise InvalidError(
                "wrong_actor", f"`actor.npcId` is not {npc_id!r}, the id in the path."
            )
        tape.actor, tape.persona = result.actor, tape.persona or result.actor.persona
        if tape.has_memory:
            return QueryVector(**dict(direct_recall(tape)))
    elif not isinstance(result, ExecuteInferenceResult):
        tape.memories, tape.vector_queried = result.memories, True

    role, retry, note = await find_role(tape.ruleset_id), None, NO_NOTE
    kept: dict[str, object] = {}
    if isinstance(result, ExecuteInferenceResult):
        tape.generated_output, output = result.generated_output, result.generated_output or ""
        verdict, change, retry = await judge(runtime, role, tape, output, _first_output(tape))
        if retry is None:
            verdict.warnings[:0] = _kept_warnings(tape)
            return Finalize(**dict(verdict), state_transform=change)
        kept[FIRST_OUTPUT], note = output, retry_note(retry, verdict)
    inference = await direct_inference(runtime, role, tape, tape.memories, note)
    tape.prompt, tape.constraints = inference.prompt, inference.constraints
    tape.context = (tape.context or {}) | kept | {KEPT_WARNINGS: inference.warnings}
    return ExecuteInference(**dict(inference), retry=retry)


def _first_output(tape: Tape) -> str | None:
    kept = (tape.context or {}).get(FIRST_OUTPUT)
    return None if kept is None else validate_body(_OUTPUT, kept, "tape", "context", FIRST_OUTPUT)


def _kept_warnings(tape: Tape) -> list[str]:
    kept = (tape.context or {}).get(KEPT_WARNINGS)
    return [text for text in kept if isinstance(text, str)] if isinstance(kept, list) else []


def _check_order(last: object, result: Result) -> None:
    if result.type != f"{last}Result":
        state = f"its last instruction was {str(last)[:40]}" if last else "it has not been started"
        raise InvalidError(
            "out_of_order",
            f"This tape expects no {result.type}: {state}. Send back the tape of the last"
            " response with the result of its instruction, or leave out `lastResult` to start.",
        )
