"""SQLAlchemy writes the SQL and asyncpg runs it.

Going through SQLAlchemy's own engine costs more CPU than most of our queries do. A statement is
compiled once for as long as the object lives, so those on a busy path are kept at module level.
"""

import re
from collections.abc import Callable, Mapping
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

# A frozen replica must not keep its row locks.
BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"

_LITERAL_OR_PLACEHOLDER = re.compile(r"'[^']*'|\$(\d+)")
_QUERY_OR_WRITE = re.compile(
    r"(?i)\s*(?:SELECT\b|(?:INSERT\s+INTO|UPDATE|DELETE\s+FROM)\s+(?:\w+\.)?(\w+))"
)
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
        element = cast(ClauseElement, statement)
        compiler = cast(SQLCompiler, element.compile(dialect=_DIALECT, column_keys=[*names]))
        if any(bound.key in given for bound in compiler.post_compile_params):
            raise TypeError("IN would write its values into SQL that is kept. Use = ANY instead.")
        expanded = compiler.construct_expanded_state(dict(given))
        constants = {k: v for k, v in expanded.parameters.items() if k not in given}
        by_names[names] = Compiled(expanded.statement, tuple(expanded.positiontup or ()), constants)
    return by_names[names]


def bind(statement: Executable, parameters: Parameters) -> Call:
    compiled = compile_statement(statement, parameters or {})
    return compiled.sql, *compiled.arguments(parameters or {})


@lru_cache(256)
def table_written_by(sql: str) -> str | None:
    """None for a SELECT. Any other kind of statement cannot share a round trip."""
    if not (found := _QUERY_OR_WRITE.match(sql)):
        raise TypeError("Only a plain SELECT, INSERT, UPDATE or DELETE can be put off.")
    return found[1] and found[1].lower()


@lru_cache(256)
def combine(statements: tuple[str, ...], *, gives_id: bool = True) -> str:
    """Several statements as one, which takes their arguments one after another.

    The SELECTs run first, in order. The writes follow in no set order, and do not see each other's
    rows. It gives its transaction's id, and then the value of each SELECT.
    """
    selects, writes, taken = ["pg_current_xact_id()::xid"] if gives_id else [], [], 0
    for place, sql in enumerate(statements):
        renumbered = replace_placeholders(sql, partial(_renumber, taken))
        taken += max(
            (int(number or 0) for number in _LITERAL_OR_PLACEHOLDER.findall(sql)), default=0
        )
        if table_written_by(sql):
            writes.append(f"write_{place} AS ({renumbered})")
        else:
            selects.append(f"({renumbered})")
    query = f"SELECT {', '.join(selects)}"
    return f"WITH {', '.join(writes)} {query}" if writes else query


def replace_placeholders(sql: str, new: Callable[[int], str]) -> str:
    return _LITERAL_OR_PLACEHOLDER.sub(lambda one: new(int(one[1])) if one[1] else one[0], sql)


def _renumber(offset: int, number: int) -> str:
    return f"${number + offset}"
