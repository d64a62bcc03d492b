"""SQLAlchemy writes the SQL and asyncpg runs it.

Going through SQLAlchemy's own engine costs more CPU than most of our queries do. A statement is
compiled once for as long as the object lives, so those on a busy path are kept at module level.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, cast
from weakref import WeakKeyDictionary

from sqlalchemy import ClauseElement, Executable
from sqlalchemy.dialects.postgresql.asyncpg import PGDialect_asyncpg
from sqlalchemy.sql.compiler import SQLCompiler

_PLACEHOLDER = re.compile(r"\$(\d+)")
_DIALECT = PGDialect_asyncpg()  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Compiled:
    sql: str
    names: tuple[str, ...]
    constants: Mapping[str, Any]
    """The values that are written in the statement itself."""

    def arguments(self, given: Mapping[str, Any]) -> list[Any]:
        return [given[name] if name in given else self.constants[name] for name in self.names]


_compiled: WeakKeyDictionary[Executable, dict[tuple[str, ...], Compiled]] = WeakKeyDictionary()


def compile_statement(statement: Executable, given: Mapping[str, Any]) -> Compiled:
    """The names given choose the columns of an INSERT or an UPDATE."""
    by_names, names = _compiled.setdefault(statement, {}), tuple(given)
    if names not in by_names:
        compiler = cast(ClauseElement, statement).compile(dialect=_DIALECT, column_keys=[*names])
        expanded = cast(SQLCompiler, compiler).construct_expanded_state(dict(given))
        constants = {k: v for k, v in expanded.parameters.items() if k not in given}
        by_names[names] = Compiled(expanded.statement, tuple(expanded.positiontup or ()), constants)
    return by_names[names]


@lru_cache(256)
def combine(writes: tuple[str, ...]) -> str:
    """Independent writes as one statement, which takes their arguments one after another."""
    parts, taken = [], 0
    for sql in writes:
        numbers = [int(number) for number in _PLACEHOLDER.findall(sql)]
        parts.append(_PLACEHOLDER.sub(partial(_renumber, taken), sql))
        taken += max(numbers, default=0)
    *earlier, last = parts
    steps = ", ".join(f"write_{place} AS ({sql})" for place, sql in enumerate(earlier))
    return f"WITH {steps} {last}" if earlier else last


def _renumber(offset: int, placeholder: re.Match[str]) -> str:
    return f"${int(placeholder[1]) + offset}"
