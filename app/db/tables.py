"""The two families of tables."""

from sqlalchemy import DateTime, MetaData

SHARED_SCHEMA = "offhours"

shared_metadata = MetaData(schema=SHARED_SCHEMA)

# These tables name no schema. A transaction reaches one persona's copy through its search path,
# so outside a space every query on them fails.
space_metadata = MetaData()

Timestamp = DateTime(timezone=True)
