"""Running a user's regular expression, which may be one that backtracks for ever."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

import regex
from pydantic_core import SchemaError, SchemaValidator, core_schema

_BACKTRACKING_SECONDS = 0.02
# The backtracking engine has no limit on compiling, and counted repeats are what make that slow.
_COUNTED_REPEAT = re.compile(r"\{\s*(\d+)")
_MOST_REPEATS = 10_000


class PatternError(Exception):
    """The pattern is malformed, or took too long."""


def search(pattern: str, text: str) -> bool:
    try:
        return _compile(pattern)(text)
    except (regex.error, TimeoutError, RecursionError, ValueError) as error:
        raise PatternError from error


@lru_cache(512)
def _compile(pattern: str) -> Callable[[str], bool]:
    """Rust's engine, which pydantic carries, takes linear time and knows Unicode.

    It has no lookarounds or backreferences. A pattern with those backtracks, under a time limit.
    """
    try:
        linear = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        if math.prod(max(1, int(n)) for n in _COUNTED_REPEAT.findall(pattern)) > _MOST_REPEATS:
            raise PatternError from None
        backtracking = regex.compile(pattern)
        return lambda text: bool(backtracking.search(text, timeout=_BACKTRACKING_SECONDS))
    return linear.isinstance_python
