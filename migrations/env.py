"""Runs either history on the connection that `app.db.migrations` hands over."""

from alembic import context
from alembic.util import CommandError

given = context.config.attributes

if context.is_offline_mode():
    # The script runs inside the caller's transaction, so it must not open its own.
    context.configure(dialect_name="postgresql", literal_binds=True, transactional_ddl=False)
elif "connection" in given:
    context.configure(connection=given["connection"], version_table_schema=given["schema"])
else:
    raise CommandError("Run `offhours migrate`, which also upgrades every persona's schema.")

context.run_migrations()
