"""The verdict on a model's output, and the change of state that follows from it."""

from functools import partial
from typing import Any

from pydantic_core import to_json

from app.kit.json_schemas.applying import applying_rules
from app.kit.signing import digest
from app.kit.tasks import COST_OF_PHRASES, off_loop
from app.npcs.judging.output import UnusableOutputError, read_output
from app.npcs.judging.speech import to_speech
from app.npcs.prompting.character import as_described
from app.npcs.remembering import worth_remembering
from app.npcs.roles import Role
from app.npcs.rules.ruleset import IDLE_ACTIONS
from app.npcs.schemas import Action, Moment, Verdict
from app.runtime import Runtime

_SIGNATURE_MINUTES = 5
_NO_ACTION = ("NONE", "NULL", *IDLE_ACTIONS)


async def judge(
    runtime: Runtime, role: Role, moment: Moment, output: str
) -> tuple[Verdict, dict[str, Any]]:
    state_hash = digest(moment.npc_state, "npcState")
    speech, warnings = "", []
    size = len(output) * COST_OF_PHRASES + len(to_json(moment))
    try:
        speech, requested = await off_loop(partial(_read_answer, role, moment, output), size)
        if requested and requested.type.upper() not in _NO_ACTION and role.ruleset is None:
            warnings.append("The model asked for an action, and with no ruleset none is allowed.")
        action, change = await _apply_rules(requested, role, moment)
        if not speech and not action:
            raise UnusableOutputError("The model's output has no dialogue.")
    except UnusableOutputError as error:
        said = {"dialogue": str(error), "reason": str(error), "speech": speech}
        return Verdict(valid=False, signature="", warnings=warnings, memory_store=[], **said), {}

    verdict = Verdict(
        valid=True,
        signature=_sign(runtime, role, moment, action, state_hash),
        dialogue=speech,
        speech=speech,
        warnings=warnings,
        action=action,
        memory_store=worth_remembering(moment, action) if moment.has_memory else [],
    )
    return verdict, change


def _read_answer(role: Role, moment: Moment, output: str) -> tuple[str, Action | None]:
    dialogue, requested = read_output(output)
    rules = role.ruleset.actions.values() if role.ruleset else ()
    character = role.stored_character or as_described(role.npc_id, moment)
    return to_speech(dialogue, character, moment, (r.description or "" for r in rules)), requested


async def _apply_rules(
    requested: Action | None, role: Role, moment: Moment
) -> tuple[Action | None, dict[str, Any]]:
    ruleset = role.ruleset
    if requested is None or ruleset is None:
        return None, {}
    if requested.type not in ruleset.actions and requested.type.upper() in _NO_ACTION:
        return None, {}
    objection, change = await applying_rules(partial(ruleset.rule_on, requested, moment.npc_state))
    if objection:
        raise UnusableOutputError(objection)
    payload = ruleset.actions[requested.type].signed_payload(requested.payload)
    return requested.model_copy(update={"payload": payload}), change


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
