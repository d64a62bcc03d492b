"""`/process`: each step is a function of its request, so any replica can serve it, or repeat it."""

from collections.abc import Awaitable, Callable

from app.kit.errors import InvalidError
from app.npcs import steps
from app.npcs.casting import Role
from app.npcs.schemas import (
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
    Tape,
)
from app.runtime import Runtime

FindRole = Callable[[str | None], Awaitable[Role]]

# Clients drop keys of the tape that they do not know, but keep `context`.
_LAST_INSTRUCTION = "offhours"


async def take_step(
    runtime: Runtime, npc_id: str, find_role: FindRole, request: ProcessRequest
) -> ProcessResponse:
    tape, result = request.tape, request.last_result
    instruction: Instruction = IdentifyActor()
    if result is not None:
        _check_order(tape, result)
        instruction = await _follow(runtime, npc_id, find_role, tape, result)
    tape.context = (tape.context or {}) | {_LAST_INSTRUCTION: instruction.type}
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
            return QueryVector(**dict(steps.direct_recall(tape)))
    elif not isinstance(result, ExecuteInferenceResult):
        tape.memories, tape.vector_queried = result.memories, True

    role = await find_role(tape.ruleset_id)
    if isinstance(result, ExecuteInferenceResult):
        tape.generated_output = result.generated_output
        verdict, change = await steps.judge(runtime, role, tape, result.generated_output)
        return Finalize(**dict(verdict), state_transform=change)
    inference = await steps.direct_inference(runtime, role, tape, tape.persona, tape.memories)
    tape.prompt, tape.constraints = inference.prompt, inference.constraints
    return ExecuteInference(**dict(inference))


def _check_order(tape: Tape, result: Result) -> None:
    last = (tape.context or {}).get(_LAST_INSTRUCTION)
    if result.type != f"{last}Result":
        state = f"its last instruction was {str(last)[:40]}" if last else "it has not been started"
        raise InvalidError(
            "out_of_order",
            f"This tape expects no {result.type}: {state}. Send back the tape of the last"
            " response with the result of its instruction, or leave out `lastResult` to start.",
        )
