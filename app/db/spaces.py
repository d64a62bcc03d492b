"""Running a statement in a persona's space without entering it.

To enter a space takes a transaction, and so two more round trips. `offhours.run_in` sets the search
path for one statement instead. That statement comes to it as text, in which PostgreSQL's own
`format` has quoted the arguments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

from asyncpg.types import Type
from cachetools import LRUCache

from app.db.connections import PooledConnection
from app.db.statements import BEGIN, Call, combine, replace_placeholders

ENTER_SPACE = "set_config('search_path', {} || ',' || current_setting('search_path'), true)"


class _Row(tuple[Any, ...]):
    """The driver gives a row inside an array as a bare tuple. This reads as a `Row` does."""

    __slots__ = ()
    places: ClassVar[dict[str, int]]

    def items(self) -> Iterator[tuple[str, Any]]:
        return zip(self.places, self, strict=False)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.places[key] if isinstance(key, str) else key)

    def __getattr__(self, name: str) -> Any:
        if name not in self.places:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True, eq=False)
class Wrapped:
    sql: str
    """A SELECT that takes the statement's arguments, and then the name of a space."""
    row: type[_Row]
    array_types: tuple[str, ...]


_wrapped: LRUCache[str, Wrapped] = LRUCache(500)


async def wrap(connection: PooledConnection, space_name: str, sql: str) -> Wrapped:
    """The first time, it asks PostgreSQL for the types of the arguments and of the result."""
    if known := _wrapped.get(sql):
        return known
    if connection.is_in_transaction():
        described = await connection.prepare(sql)
    else:
        await connection.execute(f"{BEGIN}; {entering(space_name)}")
        try:
            described = await connection.prepare(sql)
        finally:
            await connection.execute("ROLLBACK")
    given, columns = [*map(_name, described.get_parameters())], described.get_attributes()
    template = replace_placeholders(sql.replace("%", "%%"), lambda n: f"%{n}$L::{given[n - 1]}")
    arguments = "".join(f", ${n}::{type_}" for n, type_ in enumerate(given, 1))
    inner = "format('{}'{})".format(template.replace("'", "''"), arguments)
    result = ", ".join(f"c{n} {_name(column.type)}" for n, column in enumerate(columns))
    places = {column.name: place for place, column in enumerate(columns)}
    wrapped = _wrapped[sql] = Wrapped(
        f"SELECT ARRAY(SELECT r FROM offhours.run_in(${len(given) + 1}, {inner}) AS r({result}))",
        type("Row", (_Row,), {"__slots__": (), "places": places}),
        tuple(_name(column.type) for column in columns if column.type.kind == "array"),
    )
    return wrapped


async def read_all(
    connection: PooledConnection, space_name: str, checks: Sequence[Call], calls: Sequence[Call]
) -> list[list[Any]]:
    """The rows of each call, in one round trip. The checks run first, and outside the space."""
    wrapped = tuple([await wrap(connection, space_name, call[0]) for call in calls])
    arguments = [argument for check in checks for argument in check[1:]]
    arguments += [argument for call in calls for argument in (*call[1:], space_name)]
    sql = _as_one(tuple(check[0] for check in checks), wrapped)
    results = (await connection.fetchrow(sql, *arguments))[len(checks) :]
    return [[*map(one.row, rows)] for one, rows in zip(wrapped, results, strict=False)]


def entering(space_name: str) -> str:
    return "SELECT " + ENTER_SPACE.format(f"'{space_name}'")


@lru_cache(256)
def _as_one(checks: tuple[str, ...], wrapped: tuple[Wrapped, ...]) -> str:
    # The driver learns to decode an array type only when it meets one as a column.
    arrays = (f"SELECT NULL::{type_}" for one in wrapped for type_ in one.array_types)
    return combine((*checks, *(one.sql for one in wrapped), *arrays), gives_id=False)


def _name(type_: Type) -> str:
    """The type's name in SQL. The driver names an array type as its element's, plus brackets."""
    element = type_.name.removesuffix("[]")
    return f'"{type_.schema}"."{element}"{type_.name.removeprefix(element)}'
