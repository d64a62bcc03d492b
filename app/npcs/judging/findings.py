"""Reading a model's output as speech, an action or a fault."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from pydantic_core import to_json

from app.kit.json_schemas.applying import applying_rules
from app.kit.tasks import COST_OF_PHRASES, off_loop
from app.npcs.judging.output import UnusableOutputError, read_output
from app.npcs.judging.repetition import is_loop, repeats, without_echo
from app.npcs.judging.speech import to_speech
from app.npcs.prompting.character import Character, as_described
from app.npcs.roles import Role
from app.npcs.rules.ruleset import NO_ACTION
from app.npcs.schemas import Action, Moment, RetryCause

Result = TypeVar("Result")

_ECHO = "The model's output echoes what was said to the NPC."
_LOOP = "The model's output repeats a line that the NPC has already said twice."
_NO_RULESET = "The model asked for an action, and with no ruleset none is allowed."


@dataclass
class Finding:
    speech: str = ""
    action: Action | None = None
    change: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None
    retry_cause: RetryCause | None = None
    """If a second try could mend the fault."""
    refused_action: Action | None = None
    warnings: list[str] = field(default_factory=list)


class Examiner:
    def __init__(self, role: Role, moment: Moment) -> None:
        self._moment, self._ruleset = moment, role.ruleset
        self._rules = role.ruleset.actions if role.ruleset else {}
        self._character: Character = role.stored_character or as_described(role.npc_id, moment)
        self._size = len(to_json(moment))

    async def examine(self, output: str) -> Finding:
        """The rules come first, so that the words of a refused action go no further."""
        try:
            dialogue, requested = await self._reading(output, partial(read_output, output))
            finding = await self._rule_on(requested)
            if finding.fault:
                return finding
            return await self._reading(output, partial(self._with_speech, finding, dialogue))
        except UnusableOutputError as error:
            return Finding(fault=str(error))

    async def examine_again(self, first_output: str, output: str) -> Finding:
        first = await self.examine(first_output)
        if first.refused_action is None:
            return replace(await self.examine(output), retry_cause=None)
        own_words = partial(self._refusal_in, output, first_output, first.refused_action)
        speech = await self._reading(first_output + output, own_words)
        return replace(first, speech=speech or first.speech, retry_cause=None)

    async def _rule_on(self, requested: Action | None) -> Finding:
        if requested is None or self._is_idle(requested):
            return Finding()
        if self._ruleset is None:
            return Finding(warnings=[_NO_RULESET])
        ruling = await applying_rules(
            partial(self._ruleset.rule_on, requested, self._moment.npc_state)
        )
        if ruling.objection:
            return Finding(
                ruling.refusal,
                fault=ruling.objection,
                retry_cause="refused",
                refused_action=requested,
            )
        payload = self._rules[requested.type].signed_payload(requested.payload)
        action = requested.model_copy(update={"payload": payload})
        return Finding(action=action, change=ruling.change)

    def _with_speech(self, finding: Finding, dialogue: str) -> Finding:
        if (speech := self._own_words(dialogue)) is None:
            return Finding(fault=_ECHO, retry_cause="echo")
        if not speech and not finding.action:
            return replace(finding, fault="The model's output has no dialogue.")
        if is_loop(speech, finding.action, self._character, self._moment):
            return Finding(fault=_LOOP, retry_cause="repeat")
        finding.speech = speech
        return finding

    def _refusal_in(self, output: str, first_output: str, refused: Action) -> str | None:
        """The speech of a second try, or None if it names an action or repeats the first try."""
        try:
            dialogue, requested = read_output(output)
            speech = self._own_words(dialogue)
        except UnusableOutputError:
            return None
        if not speech or (requested and not self._is_idle(requested)):
            return None
        names_an_action = {refused.type, *self._rules} & {*re.findall(r"\w+", speech)}
        claim = read_output(first_output)[0]
        return None if names_an_action or repeats(speech, claim) else speech

    def _own_words(self, dialogue: str) -> str | None:
        offered = (rule.description or "" for rule in self._rules.values())
        speech = to_speech(dialogue, self._character, self._moment, offered)
        return without_echo(speech, self._moment.observation)

    def _is_idle(self, action: Action) -> bool:
        return action.type not in self._rules and action.type.upper() in NO_ACTION

    async def _reading(self, text: str, work: Callable[[], Result]) -> Result:
        return await off_loop(work, len(text) * COST_OF_PHRASES + self._size)
