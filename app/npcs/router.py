"""The protocol's routes. Like the wire that they follow, they have no `/v1`."""

from functools import partial

from fastapi import APIRouter, Request, Response

from app.kit.fields import Id
from app.kit.json_schemas.applying import applying_rules
from app.npcs import process
from app.npcs.judging.verdicts import judge
from app.npcs.prompting.inference import direct_inference
from app.npcs.prompting.retries import retry_note
from app.npcs.remembering import direct_recall
from app.npcs.roles import Role, RoleCache
from app.npcs.schemas import (
    BridgeRequest,
    ContextRequest,
    DirectiveRequest,
    DirectiveResponse,
    Inference,
    ProcessRequest,
    ProcessResponse,
    RetryInference,
    Validity,
    VerdictRequest,
    VerdictResponse,
)
from app.web.access.tokens import grant_of
from app.web.bodies import JsonRoute
from app.web.dependencies import runtime_of

router = APIRouter(tags=["npcs"], route_class=JsonRoute)


@router.post("/npcs/{npc_id}/process", response_model=ProcessResponse)
async def take_step(request: Request, npc_id: Id, body: ProcessRequest) -> Response:
    """Send the tape and the result of the last instruction, until the instruction is Finalize."""
    step = await process.take_step(
        runtime_of(request), npc_id, partial(_role, request, npc_id), body
    )
    return Response(step.model_dump_json(exclude_none=True), media_type="application/json")


@router.post("/npcs/{npc_id}/directive", response_model_exclude_none=True)
async def plan_recall(npc_id: Id, body: DirectiveRequest) -> DirectiveResponse:
    return DirectiveResponse(memory_recall=direct_recall(body))


@router.post("/npcs/{npc_id}/context")
async def plan_inference(request: Request, npc_id: Id, body: ContextRequest) -> Inference:
    role = await _role(request, npc_id, body.ruleset_id)
    return await direct_inference(runtime_of(request), role, body, body.memories)


@router.post("/npcs/{npc_id}/verdict", name="judge", response_model_exclude_none=True)
async def give_verdict(request: Request, npc_id: Id, body: VerdictRequest) -> VerdictResponse:
    role = await _role(request, npc_id, body.ruleset_id)
    runtime, output = runtime_of(request), body.generated_output or ""
    verdict, change, retry = await judge(runtime, role, body, output, body.first_output)
    response = VerdictResponse(**dict(verdict), state_delta=change)
    if retry:
        note = retry_note(retry, verdict)
        inference = await direct_inference(runtime, role, body, body.memories, note)
        response.retry = RetryInference(**dict(retry), **dict(inference))
    return response


@router.post("/bridge/validate/{npc_id}", response_model_exclude_none=True)
async def validate_for_npc(request: Request, npc_id: Id, body: BridgeRequest) -> Validity:
    """Check an action against the rules that bind this NPC. Nothing is signed."""
    ruleset = (await _role(request, npc_id, body.ruleset_id)).ruleset
    if ruleset is None:
        return Validity(valid=False, reason="With no ruleset, no action is allowed.")
    ruling = await applying_rules(partial(ruleset.rule_on, body.action, body.context.npc_state))
    return Validity(valid=ruling.objection is None, reason=ruling.objection)


@router.post("/bridge/validate", response_model_exclude_none=True)
async def validate(request: Request, body: BridgeRequest) -> Validity:
    return await validate_for_npc(request, "", body)


async def _role(request: Request, npc_id: str, ruleset_id: str | None) -> Role:
    roles: RoleCache = request.app.state.roles
    grant = grant_of(request)
    return await roles.look_up(npc_id, grant.ruleset_for(npc_id) if grant else None, ruleset_id)
