"""Everything that the body needs to run its model."""

from collections.abc import Sequence
from functools import partial

from pydantic_core import to_json

from app.kit.tasks import off_loop
from app.npcs.casting import Role
from app.npcs.prompting.answer_schema import answer_schema
from app.npcs.prompting.character import as_described, as_stored
from app.npcs.prompting.prompts import Prompt
from app.npcs.rules.ruleset import Offer
from app.npcs.rules.validators import applying_rules
from app.npcs.schemas import Constraints, Inference, Memory, Moment
from app.runtime import Runtime

_COST_OF_A_BYTE = 4


async def direct_inference(
    runtime: Runtime, role: Role, moment: Moment, memories: Sequence[Memory]
) -> Inference:
    stored = await as_stored(runtime, role.npc_id, moment) if role.stored_character else None
    rules = role.ruleset
    offer = (
        await applying_rules(partial(rules.offer_in, moment.npc_state))
        if rules
        else Offer({}, {}, moment.npc_state, [])
    )

    def write() -> Inference:
        prompt = Prompt(stored or as_described(role.npc_id, moment), moment)
        messages = prompt.write(memories, offer)
        schema = answer_schema(offer)
        return Inference(
            prompt="\n".join(message.content for message in messages),
            messages=messages,
            constraints=Constraints(max_tokens=256, temperature=0.25, json_schema=schema),
            warnings=[*prompt.warnings, *offer.faults[:10]],
        )

    size = len(to_json([moment, memories])) + (rules.size if rules else 0)
    return await off_loop(write, size * _COST_OF_A_BYTE)
