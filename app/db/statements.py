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

Parameters = Mapping[str, Any] | None
Call = tuple[str, *tuple[Any, ...]]
"""SQL, and then its arguments."""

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


def bind(statement: Executable, parameters: Parameters) -> Call:
    compiled = compile_statement(statement, parameters or {})
    return compiled.sql, *compiled.arguments(parameters or {})


@lru_cache(256)
def combine(statements: tuple[str, ...]) -> str:
    """Independent statements as one, which takes their arguments one after another.

    The SELECTs run first, in order, and then the writes. It returns its transaction's id.
    """
    selects, writes, taken = ["pg_current_xact_id()::xid"], [], 0
    for place, sql in enumerate(statements):
        renumbered = _PLACEHOLDER.sub(partial(_renumber, taken), sql)
        taken += max(map(int, _PLACEHOLDER.findall(sql)), default=0)
        if sql.startswith("SELECT"):
            selects.append(f"({renumbered})")
        else:
            writes.append(f"write_{place} AS ({renumbered})")
    query = f"SELECT {', '.join(selects)}"
    return f"WITH {', '.join(writes)} {query}" if writes else query


def _renumber(offset: int, placeholder: re.Match[str]) -> str:
    return f"${int(placeholder[1]) + offset}"
