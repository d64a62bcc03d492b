"""CEL expressions over `state`, `payload` and `target`, at a bounded cost. Pure.

The runtime ends a loop after 10,000 rounds, but cannot be interrupted, and one round can copy the
whole state. So the cost is estimated from the text and the data before an expression runs.
"""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_math
from pydantic_core import to_json

from app.kit.json_schemas.applying import is_out_of_time
from app.kit.json_schemas.checking import LONGEST_PROBLEM

LONGEST_EXPRESSION = 500

_MOST_ROUNDS = 10_000
_MOST_BYTES_HANDLED = 40_000_000
_FEW_COPIES = 10
_LOOP = re.compile(r"\b(?:all|exists|exists_one|filter|map)\s*(?:\(|//)")
_VARIABLE = re.compile(r"(?<![\w.])(?:state|payload|target)\b")
_UP_TO_COMMENT = re.compile(
    r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//.*\n|/(?!/)|[^"'/])*+//(.*)"""
)
_STATUS = re.compile(r"^[A-Z_]+: (?:ERROR: <input>:)?| \(in container ''\)| \[[A-Z_]+\]$")
_ERROR = cel.Type.ERROR
_ENVIRONMENT = cel.NewEnv(
    # A pattern's cost cannot be estimated. The schemas have `pattern`.
    config=cel.NewEnvConfigFromYaml("stdlib: {exclude_functions: [{name: matches}]}"),
    variables={
        "state": cel.Type.Map(cel.Type.STRING, cel.Type.DYN),
        "payload": cel.Type.DYN,
        "target": cel.Type.DYN,
    },
    extensions=[ext_math.ExtMath()],
)


class ExpressionError(ValueError):
    pass


class Variables:
    """JSON has one kind of number, and CEL does no sums across its two."""

    def __init__(self, state: dict[str, Any], payload: Any = None, target: str | None = None):
        self._values = {"state": state, "payload": payload, "target": target}

    @cached_property
    def with_integers(self) -> cel.Activation:
        return _ENVIRONMENT.Activation(_with_numbers(self._values, _whole_if_it_is))

    @cached_property
    def with_fractions(self) -> cel.Activation:
        return _ENVIRONMENT.Activation(_with_numbers(self._values, float))

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {name: len(to_json(value)) for name, value in self._values.items()}

    @cached_property
    def longest_collection(self) -> int:
        return _longest(self._values)


class Expression:
    def __init__(self, source: str) -> None:
        try:
            self._program = _ENVIRONMENT.compile(source)
        except RuntimeError as error:
            raise ExpressionError(f"{source[:80]!r} is not valid CEL: {_fault(error)}") from None
        self.source = source
        commented = _UP_TO_COMMENT.fullmatch(source.rstrip())
        self.comment = commented[1].strip() if commented else ""
        self.reads_only_state = set(_VARIABLE.findall(source)) <= {"state"}
        self.may_be_boolean = self._program.return_type().name() in ("BOOL", "DYN")
        self._loops = len(_LOOP.findall(source))
        self._copies = max(1, 1 + source.count("+") + source.count(",") - self._loops)
        # What a single loop runs over is read once. With several, anything may be in another.
        repeated = _LOOP.split(source)[1] if self._loops == 1 else source
        self._read_in_each_round = _VARIABLE.findall(repeated) if self._loops else []

    def value(self, variables: Variables) -> Any:
        if is_out_of_time() or self._cost(variables) > _MOST_BYTES_HANDLED:
            raise ExpressionError("it would take too long on this state")
        try:
            result = self._program.eval(variables.with_integers)
            if (has_failed := result.type() == _ERROR) and "double" in result.value():
                result = self._program.eval(variables.with_fractions)
                has_failed = result.type() == _ERROR
        except (RuntimeError, OverflowError) as error:
            raise ExpressionError(_fault(error)) from None
        if has_failed:
            raise ExpressionError(_fault(result.value()))
        return _with_numbers(result.plain_value(), _whole_if_it_is)

    def _cost(self, variables: Variables) -> int:
        if not self._loops and self._copies < _FEW_COPIES:
            return 0
        handled = sum(variables.sizes.values())
        if self._loops:
            rounds = min(_MOST_ROUNDS, variables.longest_collection**self._loops)
            handled += rounds * sum(variables.sizes[name] for name in self._read_in_each_round)
        return int(self._copies ** (self._loops + 1) * handled)


compiled = lru_cache(4096)(Expression)


def _fault(error: object) -> str:
    return _STATUS.sub("", str(error).partition("\n")[0])[:LONGEST_PROBLEM]


def _whole_if_it_is(number: float) -> float:
    return int(number) if abs(number) <= 2**53 and number == int(number) else number


def _with_numbers(value: Any, convert: Callable[[float], float]) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _with_numbers(item, convert) for key, item in value.items()}
    if kind is list:
        return [_with_numbers(item, convert) for item in value]
    return convert(value) if kind is float or (kind is int and convert is float) else value


def _longest(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return max([len(value), *map(_longest, value.values() if isinstance(value, dict) else value)])
