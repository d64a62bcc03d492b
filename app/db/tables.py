"""The two families of tables."""

from datetime import date, datetime
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

from sqlalchemy import Column, ColumnElement, Delete, MetaData, Table, select, tuple_, types
from sqlalchemy.dialects.postgresql import JSONB

SHARED_SCHEMA = "offhours"

shared_metadata = MetaData(schema=SHARED_SCHEMA)

# These tables name no schema. A transaction reaches one persona's copy through its search path,
# so outside a space every query on them fails.
space_metadata = MetaData()

Timestamp = types.DateTime(timezone=True)

_SCALARS = {bool: types.Boolean, int: types.Integer, float: types.Double, date: types.Date}
_TYPES: dict[type, Any] = _SCALARS | {datetime: Timestamp, dict: JSONB, list: JSONB}


def columns_of(record: type, *given: Column[Any]) -> list[Column[Any]]:
    """A column for each field of a dataclass, in its order. `given` replaces those of its name."""
    columns = {}
    for name, hint in get_type_hints(record).items():
        is_optional = NoneType in get_args(hint)
        kind = get_args(hint)[0] if is_optional else hint
        column_type = _TYPES.get(get_origin(kind) or kind, types.Text)
        columns[name] = Column(name, column_type, nullable=is_optional)
    return list((columns | {column.name: column for column in given}).values())


def delete_unheld(table: Table, *conditions: ColumnElement[bool]) -> Delete:
    """For clearing out old rows. It skips locked ones, so it cannot deadlock with an erasure."""
    key = tuple_(*table.primary_key)
    unheld = select(*table.primary_key).where(*conditions).with_for_update(skip_locked=True)
    return table.delete().where(key.in_(unheld))
