"""Who an NPC is: as the game describes it, or as a stored persona with a life of its own."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from app.availability.outlook import load_days, load_usual_day
from app.memory.identity import read_identity
from app.memory.scope import PUBLIC
from app.memory.search import recall
from app.memory.search.query import Asker
from app.npcs.prompting.game_data import describe
from app.npcs.schemas import Moment
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.text.dates.wall_time import instant_at, to_minutes
from app.text.dates.wording import say_moment
from app.text.macros import name_user
from app.text.strings import shorten

_LORE = 5
_OWN_NAMES = ("npc", "you", "assistant")
_A_MONDAY = date(2001, 1, 8)
_AVAILABILITY = {
    "online": "You have time to talk.",
    "do_not_disturb": "You are busy",
    "offline": "You are not available to talk",
}
_OPENING_NAME = re.compile(
    r"(?:You are |You['’]re |I am |Your name is )?(?!(?:An?|The|You) )"
    r"([A-ZÀ-Þ][\w'’-]*(?: [A-ZÀ-Þ][\w'’-]*){0,2})(?:[,.:;]| is | the |$)"
)


@dataclass(frozen=True)
class Character:
    npc_id: str
    name: str
    about: str
    at_present: tuple[str, ...] = ()
    """What a stored persona knows of the subject, and what it is doing."""

    @property
    def names(self) -> set[str]:
        """What its own lines may be marked with, in lower case."""
        name = self.name.casefold()
        return {self.npc_id.casefold(), name, *name.split()[:1]}

    def speakers_in(self, moment: Moment) -> set[str]:
        """What its own lines in the history may have as `speaker`, in lower case."""
        return {*self.names, *_OWN_NAMES} - {(moment.speaker.name or "").casefold()}


def as_described(npc_id: str, moment: Moment) -> Character:
    persona = moment.persona or ""
    if isinstance(persona, str):
        named = _OPENING_NAME.match(persona.strip())
        return Character(npc_id, named[1] if named else npc_id, persona.strip())
    name = " ".join(str(persona.get("name") or "")[:60].split()) or npc_id
    return Character(npc_id, name, "\n".join([f"{name}.", *describe(persona, 10**6).lines]))


async def as_stored(runtime: Runtime, persona_id: str, moment: Moment) -> Character:
    """Only its own facts are read, never a conversation's."""
    async with open_space(runtime, persona_id, "read") as space:
        zone, now = space.persona.zone, space.now
        # By words alone: the mind calls no model, not even to embed.
        asker = Asker(None, space.persona.display_name, zone, now)
        probe = recall.Probe(await recall.ask(moment.observation, asker), None)
        found = await recall.recall(space, PUBLIC, probe, _LORE)
        identity = await read_identity(space, PUBLIC)
        lore = [
            *filter(None, (identity.corrected(item.fact) for item in found)),
            *identity.core,
            *identity.facts,
        ]
        if clock := moment.now:
            day = _A_MONDAY + timedelta(days=(clock.day - 1) % 7)
            now = instant_at(day, to_minutes(clock.time), zone)
        days = await (load_usual_day(space, now) if clock else load_days(space, None))
    state, persona = days.state(now), identity.persona
    availability = _AVAILABILITY[state.mode]
    if state.mode != "online":
        availability += f" ({shorten(state.reason, 40)})." if state.reason else "."
    at_present = [
        *list(dict.fromkeys(shorten(fact.statement, 120) for fact in lore))[:_LORE],
        *([] if clock else [f"It is {say_moment(now.astimezone(zone))}."]),
        *(f"What you are doing right now: {e.statement}." for e in days.activities(now)[:2]),
        *filter(None, [identity.correction_note(120)]),
        availability,
    ]
    about = f"{persona.display_name}. {shorten(persona.biography or persona.seed or '', 500)}"
    about += f"\n{shorten(persona.rules, 300)}" if persona.rules else ""
    return Character(
        persona_id,
        persona.display_name,
        name_user(about, "the player"),
        tuple(name_user(line, "the player") for line in at_present),
    )
