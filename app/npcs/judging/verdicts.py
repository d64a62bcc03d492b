"""The verdict on a model's output, and the change of state that follows from it."""

from typing import Any, NamedTuple

from app.kit.signing import digest
from app.npcs.judging.findings import Examiner
from app.npcs.remembering import worth_remembering
from app.npcs.roles import Role
from app.npcs.schemas import Action, Moment, Retry, Verdict
from app.runtime import Runtime

_SIGNATURE_MINUTES = 5


class Judgement(NamedTuple):
    verdict: Verdict
    change: dict[str, Any]
    retry: Retry | None
    """A second try is due. The verdict stands for a body that makes none."""


async def judge(
    runtime: Runtime, role: Role, moment: Moment, output: str, first_output: str | None
) -> Judgement:
    state_hash, examiner = digest(moment.npc_state, "npcState"), Examiner(role, moment)
    found = await (
        examiner.examine_again(first_output, output) if first_output else examiner.examine(output)
    )
    fault, cause = found.fault, found.retry_cause
    verdict = Verdict(
        valid=not fault,
        signature="" if fault else _sign(runtime, role, moment, found.action, state_hash),
        dialogue=fault or found.speech,
        speech=found.speech,
        reason=fault,
        warnings=found.warnings,
        action=found.action,
        refused_action=found.refused_action,
        memory_store=worth_remembering(moment, found.action) if moment.has_memory else [],
    )
    retry = Retry(cause=cause, reason=fault) if cause and fault else None
    return Judgement(verdict, found.change, retry)


def _sign(
    runtime: Runtime, role: Role, moment: Moment, action: Action | None, state_hash: str
) -> str:
    # Whole minutes, so that a retry gets the same signature unless a minute turns over.
    expiry = (int(runtime.clocks.wall.now().timestamp()) // 60 + _SIGNATURE_MINUTES + 1) * 60
    claims = {
        "sub": role.npc_id,
        "ruleset": role.ruleset.ruleset_id if role.ruleset else None,
        "action": action.model_dump(exclude_none=True) if action else None,
        "state_hash": state_hash,
        "exp": expiry,
    }
    if moment.scene and moment.scene.turn_id:
        claims["jti"] = moment.scene.turn_id
    return runtime.signer.sign("verdict", claims)
