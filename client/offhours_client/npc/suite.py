"""A ghost's suite: what the player says, and what must follow."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import NoneType

from offhours_client.errors import NpcError
from offhours_client.npc.keeping.files import Kinds, check_object, read_json
from offhours_client.npc.keeping.records import read_speaker, read_time
from offhours_client.npc.scene import GameTime, Speaker
from offhours_client.npc.state import Verdict
from offhours_client.types import Json

_SUITE: Kinds = {
    "npcId": (str,),
    "persona": (str, dict),
    "state": (dict,),
    "rulesetId": (str,),
    "steps": (list,),
}
_STEP: Kinds = {
    "observation": (str,),
    "npcId": (str,),
    "speaker": (dict,),
    "now": (dict,),
    "state": (dict,),
    "label": (str,),
    "expect": (dict,),
}
_EXPECT: Kinds = {
    "valid": (bool,),
    "action": (str, NoneType),
    "dialogueContains": (str, list),
    "dialogueContainsAny": (list,),
    "dialogueLacks": (str, list),
    "state": (dict,),
}


@dataclass(frozen=True)
class Step:
    observation: str
    state: Json
    """What the game changes before the player speaks."""
    expect: Json
    npc_id: str | None = None
    speaker: Speaker | None = None
    now: GameTime | None = None
    label: str | None = None

    def failures(self, verdict: Verdict, state: Json) -> Iterator[str]:
        if verdict.valid != self.expect.get("valid", True):
            yield "The verdict is valid." if verdict.valid else f"Blocked: {verdict.dialogue}"
        action = verdict.action["type"] if verdict.action else None
        if (wanted := self.expect.get("action", action)) != action:
            yield f"Expected {wanted or 'no action'}, got {action or 'no action'}."
        yield from self._wrong_words(verdict.dialogue.casefold())
        for name, value in self.expect.get("state", {}).items():
            if (actual := state.get(name)) != value:
                yield f"Expected {name} to be {json.dumps(value)}, got {json.dumps(actual)}."

    def _wrong_words(self, said: str) -> Iterator[str]:
        for phrase in _phrases(self.expect, "dialogueContains"):
            if phrase.casefold() not in said:
                yield f"The dialogue lacks {phrase!r}."
        choices = _phrases(self.expect, "dialogueContainsAny")
        if choices and not any(phrase.casefold() in said for phrase in choices):
            yield f"The dialogue has none of {choices}."
        for phrase in _phrases(self.expect, "dialogueLacks"):
            if phrase.casefold() in said:
                yield f"The dialogue contains {phrase!r}."


@dataclass(frozen=True)
class Suite:
    steps: tuple[Step, ...]
    npc_id: str | None = None
    persona: str | Json | None = None
    state: Json | None = None
    ruleset_id: str | None = None


def read_suite(path: str | Path) -> Suite:
    suite = check_object(read_json(path), str(path), _SUITE, "steps")
    if not suite["steps"]:
        raise NpcError(f"{path} has no steps.")
    steps = tuple(_to_step(step, f"Step {n} of {path}") for n, step in enumerate(suite["steps"], 1))
    return Suite(steps, *map(suite.get, ("npcId", "persona", "state", "rulesetId")))


def _to_step(value: object, where: str) -> Step:
    step = check_object(value, where, _STEP, "observation")
    if not step["observation"].strip():
        raise NpcError(f"{where}: 'observation' is empty.")
    expect = check_object(step.get("expect", {}), f"{where}: 'expect'", _EXPECT)
    for name in ("dialogueContains", "dialogueContainsAny", "dialogueLacks"):
        if not all(isinstance(phrase, str) and phrase for phrase in _phrases(expect, name)):
            raise NpcError(f"{where}: each phrase of {name!r} must be text, and not empty.")
    return Step(
        step["observation"],
        step.get("state", {}),
        expect,
        step.get("npcId"),
        read_speaker(step.get("speaker"), where),
        read_time(step.get("now"), where),
        step.get("label"),
    )


def _phrases(expect: Json, name: str) -> list[str]:
    given = expect.get(name, [])
    return [given] if isinstance(given, str) else given
