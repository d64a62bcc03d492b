"""What an NPC may do, and when. Pure."""

from functools import cached_property
from typing import Annotated, Any

from jsonschema.protocols import Validator
from pydantic import AfterValidator, ConfigDict, Field

from app.kit.fields import Id, Line, Name
from app.npcs.json_schemas import Schema, check_schema
from app.npcs.schemas import Action, Object, Wire, WireRequest
from app.npcs.validators import compile_schema, problem_with

CheckedSchema = Annotated[Schema, AfterValidator(check_schema)]


class Rule(Wire):
    # A misspelt `stateSchema` must not quietly leave an action unguarded.
    model_config = ConfigDict(extra="forbid")

    description: Line | None = None
    payload_schema: CheckedSchema | None = Field(None, description="Without it, none is signed.")
    state_schema: CheckedSchema | None = Field(None, description="What `npcState` must satisfy.")
    targets: Annotated[list[Name], Field(max_length=200)] | None = None
    effects: Object | None = Field(None, description="Merged into the state by the body.")

    def state_problem(self, state: dict[str, Any]) -> str | None:
        return None if self.state_schema is None else problem_with(state, self._state_validator)

    def payload_problem(self, payload: Any) -> str | None:
        return (
            None if self.payload_schema is None else problem_with(payload, self._payload_validator)
        )

    @cached_property
    def _state_validator(self) -> Validator:
        return compile_schema(self.state_schema or {})

    @cached_property
    def _payload_validator(self) -> Validator:
        return compile_schema(self.payload_schema or {})


class Ruleset(WireRequest):
    ruleset_id: Id
    actions: Annotated[dict[Id, Rule], Field(max_length=200)]

    def document(self) -> str:
        """As it is stored."""
        return self.model_dump_json(exclude_none=True)

    def allowed_in(self, state: dict[str, Any]) -> dict[str, Rule]:
        return {name: rule for name, rule in self.actions.items() if not rule.state_problem(state)}

    def objection_to(self, action: Action, state: dict[str, Any]) -> str | None:
        """Why the action breaks the rules, or None if it keeps them."""
        name = action.type[:128]
        if (rule := self.actions.get(action.type)) is None:
            return f"{name!r} is not an action of the ruleset {self.ruleset_id}."
        if problem := rule.state_problem(state):
            return f"{name} is not allowed in this state ({problem})."
        if rule.targets and action.target not in rule.targets:
            return f"{name} needs one of these targets: {', '.join(rule.targets)}."
        if rule.targets == [] and action.target is not None:
            return f"{name} takes no target."
        if problem := rule.payload_problem({} if action.payload is None else action.payload):
            return f"The payload of {name} is not allowed ({problem})."
        return None
