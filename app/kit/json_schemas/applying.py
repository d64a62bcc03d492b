"""Applying a caller's schema at a bounded cost.

A short schema can take for ever: through a pattern, or through references that branch.
"""

import asyncio
import json
import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry

from app.kit.json_schemas.checking import LONGEST_PROBLEM
from app.kit.json_schemas.keywords import KEYWORDS, root_schema

Result = TypeVar("Result")

_SECONDS_ON_THE_LOOP = 0.02
_SECONDS_IN_A_THREAD = 2
_deadline = ContextVar("deadline", default=math.inf)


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
    token = root_schema.set(cast("dict[str, Any]", validator.schema))
    try:
        error = best_match(validator.iter_errors(value))
    except Exception:
        # It refers to itself without end, or is too slow. What cannot be checked is refused.
        return "its schema cannot be applied"
    finally:
        root_schema.reset(token)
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

    keywords = {name: KEYWORDS.get(name, check) for name, check in draft.VALIDATORS.items()}
    bounded: Callable[..., Validator] = extend(  # type: ignore[no-untyped-call]
        draft, {name: in_time(check) for name, check in keywords.items()}
    )
    return bounded
