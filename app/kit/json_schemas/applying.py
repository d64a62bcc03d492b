"""Applying a caller's schema at a bounded cost.

A short schema can take for ever: through a pattern, or through references that branch.
"""

import asyncio
import json
import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any, TypeVar

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry

from app.text import patterns

Result = TypeVar("Result")

LONGEST_PROBLEM = 200

_SECONDS_ON_THE_LOOP = 0.02
_SECONDS_IN_A_THREAD = 2
_deadline = ContextVar("deadline", default=math.inf)

# jsonschema has no setting for its pattern engine. These modules use only `re.search`.
for _name in ("_keywords", "_legacy_keywords", "_utils"):
    vars(import_module(f"jsonschema.{_name}"))["re"] = SimpleNamespace(search=patterns.search)


async def applying_rules(step: Callable[[], Result]) -> Result:
    """Run a pure step. Nearly all are quick, and one that is not runs again in a thread."""

    def within(seconds: float) -> tuple[Result, bool]:
        token = _deadline.set(deadline := time.thread_time() + seconds)
        try:
            return step(), time.thread_time() < deadline
        finally:
            _deadline.reset(token)

    result, is_in_time = within(_SECONDS_ON_THE_LOOP)
    return result if is_in_time else (await asyncio.to_thread(within, _SECONDS_IN_A_THREAD))[0]


def is_out_of_time() -> bool:
    return time.thread_time() > _deadline.get()


def compile_schema(schema: dict[str, Any]) -> Validator:
    # At a `$schema`, jsonschema would go back to its own validator.
    plain = json.loads(
        json.dumps(schema),
        object_hook=lambda node: {
            k: v for k, v in node.items() if (k, type(v)) != ("$schema", str)
        },
    )
    # Given a registry, it no longer falls back to fetching a URL.
    return _bounded(validator_for(schema, Draft202012Validator))(plain, registry=Registry())


def problem_with(value: Any, validator: Validator) -> str | None:
    try:
        error = best_match(validator.iter_errors(value))
    except Exception:
        # It refers to itself without end, or is too slow. What cannot be checked is refused.
        return "its schema cannot be applied"
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    return f"{place}: {error.message}".removeprefix(": ")[:LONGEST_PROBLEM]


@cache
def _bounded(draft: Any) -> Callable[..., Validator]:
    def in_time(check: Callable[..., Any]) -> Callable[..., Any]:
        def checked(*arguments: Any) -> Any:
            if is_out_of_time():
                raise TimeoutError
            return check(*arguments)

        return checked

    keywords = draft.VALIDATORS | {"uniqueItems": _unique_items}
    bounded: Callable[..., Validator] = extend(  # type: ignore[no-untyped-call]
        draft, {name: in_time(check) for name, check in keywords.items()}
    )
    return bounded


def _unique_items(
    _validator: Validator, must_differ: bool, items: Any, _schema: Any
) -> Iterator[ValidationError]:
    """The library's own compares every object with every other."""
    if must_differ and isinstance(items, list) and len({*map(_hashable, items)}) < len(items):
        yield ValidationError(f"{items!r} has non-unique elements")


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value
