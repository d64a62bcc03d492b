"""What an NPC may do, and when. Pure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field, field_validator

from app.kit.fields import Id, Line, Name
from app.kit.json_schemas.applying import compile_schema, problem_with
from app.kit.json_schemas.checking import Schema, check_schema
from app.npcs.rules.expressions import (
    LONGEST_EXPRESSION,
    Expression,
    ExpressionError,
    Variables,
    compiled,
)
from app.npcs.rules.updates import Update, check_change
from app.npcs.schemas import Action, Object, Wire, WireRequest

# Choosing between null and an action, a small model is right little more often than a coin.
# Between named things that it could be doing, it nearly always is. These two mean no action.
IDLE_ACTIONS = {"CHAT": "They are only talking.", "ANSWER": "They are asking a question."}
NO_ACTION = ("NONE", "NULL", *IDLE_ACTIONS)
DEFAULT_REFUSAL = "I can't do that."

Check = Callable[[Any], str | None]


def _check_condition(source: str) -> str:
    if not compiled(source).may_be_boolean:
        raise ValueError(f"{source[:80]!r} is never true or false")
    return source


def _check_against(schema: Schema | None) -> Check:
    return partial(problem_with, validator=compile_schema(schema)) if schema else lambda _: None


def _first_unmet(conditions: Iterable[Expression], variables: Variables) -> Expression | None:
    for condition in conditions:
        try:
            holds = condition.value(variables)
            if not isinstance(holds, bool):
                raise ExpressionError("it is neither true nor false")
        except ExpressionError as error:
            raise ExpressionError(f"`{condition.source}` failed ({error})") from None
        if not holds:
            return condition
    return None


CheckedSchema = Annotated[Schema, AfterValidator(check_schema)]
Source = Annotated[str, Field(max_length=LONGEST_EXPRESSION)]
Condition = Annotated[Source, AfterValidator(_check_condition)]


class Ruling(NamedTuple):
    objection: str | None
    """For the developer."""
    change: dict[str, Any]
    refusal: str = ""
    """The same, as a line for the player."""


@dataclass(frozen=True, eq=False)
class Offer:
    """The same choices are the same object, so that what is written from them can be kept."""

    actions: "dict[str, Rule]"
    idle: dict[str, str]
    """The names for taking no action, less any that the ruleset uses for one."""

    @cached_property
    def openings(self) -> dict[str, dict[str, str]]:
        """How the model begins each choice: with its type, after an intent if any has one."""
        intents = self.idle | {name: rule.intent or name for name, rule in self.actions.items()}
        if any(rule.intent for rule in self.actions.values()):
            return {name: {"intent": text, "type": name} for name, text in intents.items()}
        return {name: {"type": name} for name in intents}


NO_OFFER = Offer({}, {})


class Example(Wire):
    """An exchange in which the action is right."""

    model_config = ConfigDict(extra="forbid")

    heard: Name
    dialogue: Name
    target: Name | None = None
    payload: Object | None = None


class Rule(Wire):
    # A misspelt `stateSchema` must not quietly leave an action unguarded.
    model_config = ConfigDict(extra="forbid")

    description: Line | None = None
    intent: Name | None = Field(
        None, description="What the speaker is doing. The model writes it out before it chooses."
    )
    payload_schema: CheckedSchema | None = Field(None, description="What `payload` must satisfy.")
    state_schema: CheckedSchema | None = Field(None, description="What `npcState` must satisfy.")
    targets: Annotated[list[Name], Field(max_length=200)] | None = None
    requires: Annotated[list[Condition], Field(max_length=20)] | None = Field(
        None, description="CEL conditions over `state`, `payload` and `target`."
    )
    refusal: Name | None = Field(
        None, description="The NPC's line when it is refused, unless a condition's comment has one."
    )
    effects: Object | None = Field(None, description="Merged into the state by the body.")
    updates: Annotated[dict[Source, Source], Field(max_length=20)] | None = Field(
        None, description="From a dotted path in the state to its new value, in CEL."
    )

    examples: Annotated[list[Example], Field(max_length=3)] | None = Field(
        None, description="A small model needs one to learn when to take the action."
    )

    @field_validator("updates")
    @classmethod
    def _check_updates(cls, updates: dict[str, str] | None) -> dict[str, str] | None:
        for path, source in (updates or {}).items():
            Update(path, source)
        return updates

    def signed_payload(self, payload: Any) -> Any:
        """A payload that no rule has looked at is never signed."""
        return None if not self.takes_payload else {} if payload is None else payload

    @cached_property
    def takes_payload(self) -> bool:
        sources = [*(self.requires or ()), *(self.updates or {}), *(self.updates or {}).values()]
        return self.payload_schema is not None or any("payload" in text for text in sources)

    @cached_property
    def state_problem(self) -> Check:
        return _check_against(self.state_schema)

    @cached_property
    def payload_problem(self) -> Check:
        return _check_against(self.payload_schema)

    def is_offered(self, state: dict[str, Any], variables: Variables) -> bool:
        """An action stays on offer as long as there is a line to refuse it with.

        Asked for an action that is not on offer, a model says that it does it, and no rule can
        object.
        """
        if self.refusal:
            return True
        wordless = (c for c in self._conditions if c.reads_only_state and not c.comment)
        return not self.state_problem(state) and not _first_unmet(wordless, variables)

    def form_problem(self, action: Action, state: dict[str, Any]) -> str | None:
        name = action.type
        if problem := self.state_problem(state):
            return f"{name} is not allowed in this state ({problem})."
        if self.targets and action.target not in self.targets:
            return f"{name} needs one of these targets: {', '.join(self.targets)}."
        if self.targets == [] and action.target is not None:
            return f"{name} takes no target."
        if problem := self.payload_problem(self.signed_payload(action.payload)):
            return f"The payload of {name} is not allowed ({problem})."
        return None

    def unmet_condition(self, variables: Variables) -> Expression | None:
        return _first_unmet(self._conditions, variables)

    def change_to(self, state: dict[str, Any], variables: Variables) -> dict[str, Any]:
        """Every value is worked out from the state before the action."""
        change = dict(self.effects or {})
        for update in self._updates:
            try:
                change |= update.applied_to(state | change, variables)
            except ExpressionError as error:
                raise ExpressionError(f"the update of `{update.path}` failed ({error})") from None
        if self.updates:
            check_change(state, change)
        return change

    @cached_property
    def _conditions(self) -> list[Expression]:
        return [compiled(source) for source in self.requires or ()]

    @cached_property
    def _updates(self) -> list[Update]:
        return [Update(path, source) for path, source in (self.updates or {}).items()]


class Ruleset(WireRequest):
    ruleset_id: Id
    actions: Annotated[dict[Id, Rule], Field(max_length=200)]
    hidden_state: Annotated[list[Name], Field(max_length=200)] | None = Field(
        None, description="Keys of the state that the rules see and the model does not."
    )

    def document(self) -> str:
        """As it is stored."""
        return self.model_dump_json(exclude_none=True)

    @cached_property
    def size(self) -> int:
        return len(self.document())

    def offer_in(self, state: dict[str, Any]) -> tuple[Offer, list[str]]:
        """Also gives the conditions that could not be worked out."""
        names, faults, variables = [], [], Variables(state)
        for name, rule in self.actions.items():
            try:
                if rule.is_offered(state, variables):
                    names.append(name)
            except ExpressionError as error:
                faults.append(f"{name} is not offered: {error}.")
        return self._offer_of(*names), faults

    @cached_property
    def _offer_of(self) -> Callable[..., Offer]:
        idle = {name: text for name, text in IDLE_ACTIONS.items() if name not in self.actions}
        return lru_cache(32)(lambda *names: Offer({n: self.actions[n] for n in names}, idle))

    def rule_on(self, action: Action, state: dict[str, Any]) -> Ruling:
        if (rule := self.actions.get(action.type)) is None:
            objection = f"{action.type[:128]!r} is not an action of the ruleset {self.ruleset_id}."
            return Ruling(objection, {}, DEFAULT_REFUSAL)
        refusal = rule.refusal or DEFAULT_REFUSAL
        if problem := rule.form_problem(action, state):
            return Ruling(problem, {}, refusal)
        variables = Variables(state, rule.signed_payload(action.payload), action.target)
        try:
            if unmet := rule.unmet_condition(variables):
                why = unmet.comment or f"It requires `{unmet.source}`."
                return Ruling(f"{action.type} is refused. {why}", {}, unmet.comment or refusal)
            return Ruling(None, rule.change_to(state, variables))
        except ExpressionError as error:
            return Ruling(f"{action.type} is refused: {error}.", {}, refusal)
