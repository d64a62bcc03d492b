"""The three things that the mind does. Both paths of the protocol are made of these."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from app.kit.signing import digest
from app.kit.text import shorten
from app.npcs import prompts
from app.npcs.casting import Role
from app.npcs.life import describe_life
from app.npcs.output import UnusableOutputError, read_output
from app.npcs.rules import Ruleset
from app.npcs.schemas import (
    Action,
    Character,
    Constraints,
    Inference,
    Memory,
    MemoryRecall,
    Scene,
    Verdict,
)
from app.npcs.validators import applying_rules
from app.runtime import Runtime

_SIGNATURE_MINUTES = 5
_NO_ACTION = ("none", "null")


def direct_recall(scene: Scene) -> MemoryRecall:
    return MemoryRecall(query=scene.observation, limit=5, threshold=0.125)


async def direct_inference(
    runtime: Runtime,
    role: Role,
    scene: Scene,
    character: Character | None,
    memories: Sequence[Memory],
) -> Inference:
    if role.is_stored_persona:
        character = await describe_life(runtime, role.npc_id, scene.observation)
    rules, state = role.ruleset, scene.npc_state
    allowed = await applying_rules(partial(rules.allowed_in, state)) if rules else {}
    schema = prompts.answer_schema(allowed)
    return Inference(
        prompt=prompts.write_prompt(character, scene, memories, allowed),
        constraints=Constraints(max_tokens=256, temperature=0.25, json_schema=schema),
    )


async def judge(
    runtime: Runtime, role: Role, scene: Scene, output: str | None
) -> tuple[Verdict, dict[str, Any]]:
    """The verdict on a model's output, and the change of state that follows from it."""
    try:
        dialogue, wish = read_output(output or "")
        action = await _lawful(wish, role.ruleset, scene.npc_state)
        if not dialogue and not action:
            raise UnusableOutputError("The model's output has no dialogue.")
    except UnusableOutputError as error:
        return Verdict(valid=False, signature="", dialogue=str(error), memory_store=[]), {}

    effects = role.ruleset.actions[action.type].effects if role.ruleset and action else None
    # Whole minutes, so that a retry gets the same signature unless a minute turns over.
    expiry = (int(runtime.clocks.wall.now().timestamp()) // 60 + _SIGNATURE_MINUTES + 1) * 60
    claims = {
        "sub": role.npc_id,
        "ruleset": role.ruleset.ruleset_id if role.ruleset else None,
        "action": action.model_dump(exclude_none=True) if action else None,
        "state_hash": digest(scene.npc_state, "npcState"),
        "exp": expiry,
    }
    verdict = Verdict(
        valid=True,
        signature=runtime.signer.sign("verdict", claims),
        dialogue=dialogue,
        action=action,
        memory_store=_worth_remembering(scene, action) if scene.has_memory else [],
    )
    return verdict, effects or {}


async def _lawful(
    wish: Action | None, ruleset: Ruleset | None, state: dict[str, Any]
) -> Action | None:
    if wish is None or ruleset is None:
        return None
    if wish.type not in ruleset.actions and wish.type.lower() in _NO_ACTION:
        return None
    if objection := await applying_rules(partial(ruleset.objection_to, wish, state)):
        raise UnusableOutputError(objection)
    # A payload that no schema has checked is never signed.
    is_checked = ruleset.actions[wish.type].payload_schema is not None
    payload = ({} if wish.payload is None else wish.payload) if is_checked else None
    return wish.model_copy(update={"payload": payload})


def _worth_remembering(scene: Scene, action: Action | None) -> list[Memory]:
    """Not the NPC's own words: a model's inventions would come back to it as memories."""
    memories = [Memory(text=f'The player said: "{shorten(scene.observation, 300)}"')]
    if action:
        deed = " ".join(filter(None, [action.type, action.target]))[:200]
        memories.append(Memory(text=f"You did this: {deed}", type="action", importance=0.75))
    return memories
