"""A stored persona as an NPC. Only its own facts are read, never a conversation's."""

from app.availability.outlook import load_days
from app.kit.macros import name_user
from app.kit.text import shorten
from app.kit.words import say_moment
from app.memory.search import recall
from app.memory.search.query import Asker
from app.memory.truth.reading import read_truth
from app.registry.spaces import open_space
from app.runtime import Runtime

_LORE = 5
_AVAILABILITY = {
    "online": "You have time to talk.",
    "do_not_disturb": "You are busy",
    "offline": "You are not available to talk",
}


async def describe_life(runtime: Runtime, persona_id: str, observation: str) -> str:
    async with open_space(runtime, persona_id, "read") as space:
        # By words alone: the mind calls no model, not even to embed.
        asker = Asker(None, space.persona.display_name, space.persona.zone, space.now)
        probe = recall.Probe(await recall.ask(observation, asker), None)
        found = await recall.recall(space, None, probe, _LORE)
        truth = await read_truth(space, None)
        lore = [*filter(None, (truth.mend(item.fact) for item in found)), *truth.core, *truth.facts]
        days = await load_days(space, None)
    doing, state = days.activities(space.now), days.state(space.now)
    persona = truth.persona
    statements = list(dict.fromkeys(shorten(fact.statement, 120) for fact in lore))[:_LORE]
    availability = _AVAILABILITY[state.mode]
    if state.mode != "online":
        availability += f" ({shorten(state.reason, 40)})." if state.reason else "."
    lines = [
        f"{persona.display_name}. {shorten(persona.biography or persona.seed or '', 500)}",
        *statements,
        f"It is {say_moment(space.now.astimezone(persona.zone))}.",
        *(f"What you are doing right now: {event.statement}." for event in doing[:2]),
        availability,
    ]
    return name_user("\n".join(lines), "the player")
