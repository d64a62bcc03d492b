"""The two families of tables."""

from sqlalchemy import ColumnElement, DateTime, Delete, MetaData, Table, select, tuple_

SHARED_SCHEMA = "offhours"

shared_metadata = MetaData(schema=SHARED_SCHEMA)

# These tables name no schema. A transaction reaches one persona's copy through its search path,
# so outside a space every query on them fails.
space_metadata = MetaData()

Timestamp = DateTime(timezone=True)


def delete_unheld(table: Table, *conditions: ColumnElement[bool]) -> Delete:
    """For clearing out old rows. It skips locked ones, so it cannot deadlock with an erasure."""
    key = tuple_(*table.primary_key)
    unheld = select(*table.primary_key).where(*conditions).with_for_update(skip_locked=True)
    return table.delete().where(key.in_(unheld))
