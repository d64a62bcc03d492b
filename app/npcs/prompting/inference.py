"""Everything that the body needs to run its model."""

from collections.abc import Sequence
from functools import partial

from pydantic_core import to_json

from app.kit.json_schemas.applying import applying_rules
from app.kit.tasks import off_loop
from app.npcs.prompting.answer_schema import answer_schema, refusal_schema
from app.npcs.prompting.character import as_described, as_stored
from app.npcs.prompting.prompts import Prompt
from app.npcs.prompting.retries import NO_NOTE, RetryNote
from app.npcs.roles import Role
from app.npcs.rules.ruleset import NO_OFFER
from app.npcs.schemas import Constraints, Inference, Memory, Moment
from app.runtime import Runtime

_COST_OF_A_BYTE = 4


async def direct_inference(
    runtime: Runtime,
    role: Role,
    moment: Moment,
    memories: Sequence[Memory],
    note: RetryNote = NO_NOTE,
) -> Inference:
    stored = await as_stored(runtime, role.npc_id, moment) if role.stored_character else None
    rules, state = role.ruleset, moment.npc_state
    offer, faults = (
        await applying_rules(partial(rules.offer_in, state)) if rules else (NO_OFFER, [])
    )
    hidden = (rules and rules.hidden_state) or ()
    known = {key: item for key, item in state.items() if key not in hidden}

    def write() -> Inference:
        prompt = Prompt(stored or as_described(role.npc_id, moment), moment)
        messages = prompt.write(known, memories, offer, note)
        schema = refusal_schema(note.refusal) if note.refusal else answer_schema(offer)
        return Inference(
            prompt="\n".join(message["content"] for message in messages),
            messages=messages,
            constraints=Constraints(max_tokens=256, temperature=0.25, json_schema=schema),
            idle_actions=list(offer.idle) if offer.actions and not note.refusal else [],
            warnings=[*prompt.warnings, *faults[:10]],
        )

    # Little of a ruleset reaches the prompt, so its bytes cost less.
    size = len(to_json([moment, memories])) * _COST_OF_A_BYTE + (rules.size if rules else 0)
    return await off_loop(write, size)
