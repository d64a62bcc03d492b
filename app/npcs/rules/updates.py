"""Writing computed values into a state, by paths such as `stock[payload.item]`. Pure."""

import re
from collections.abc import Sequence
from typing import Any

import rfc8785

from app.kit.fields import check_depth
from app.npcs.rules.expressions import Expression, ExpressionError, Variables, compiled
from app.npcs.schemas import check_size

# The state has to fit in the next request, which has a limit of its own.
_DEEPEST = 24
_KEY = r"[^.\[\]]+"
_STEP = re.compile(rf"({_KEY})|\[([^\[\]]+)\]")
_PATH = re.compile(rf"{_KEY}(?:\.{_KEY}|\[[^\[\]]+\]){{0,{_DEEPEST - 1}}}")


class Update:
    def __init__(self, path: str, source: str) -> None:
        if not _PATH.fullmatch(path):
            raise ExpressionError(f"{path[:80]!r} is not a path such as a.b or a[payload.item]")
        self.path = path
        self._steps: list[str | Expression] = [
            key or compiled(computed) for key, computed in _STEP.findall(path)
        ]
        self._expression = compiled(source)

    def applied_to(self, state: dict[str, Any], variables: Variables) -> dict[str, Any]:
        """The top-level key that it changes, whole."""
        keys = [s if isinstance(s, str) else s.value(variables) for s in self._steps]
        value = self._expression.value(variables)
        try:
            rfc8785.dumps(value)
        except ValueError:
            raise ExpressionError("it gives a value that JSON cannot hold exactly") from None
        return {keys[0]: _with(state, keys, value)[keys[0]]}


def check_change(state: dict[str, Any], change: dict[str, Any]) -> None:
    """A state that the mind would refuse next time must never be given out."""
    try:
        check_depth(change, _DEEPEST)
        check_size(state | change)
    except ValueError:
        raise ExpressionError("the state would be too large or too deep") from None


def _with(container: Any, keys: Sequence[Any], value: Any) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(container, list) and re.fullmatch("[0-9]{1,9}", str(key)):
        if (index := int(key)) >= len(container):
            raise ExpressionError(f"the list has no item {index}")
        return [*container[:index], _with(container[index], rest, value), *container[index + 1 :]]
    if container is None:
        container = {}
    if not isinstance(container, dict) or type(key) not in (str, int):
        raise ExpressionError(f"{str(key)[:40]!r} names no place in the state")
    return container | {str(key): _with(container.get(str(key)), rest, value)}
