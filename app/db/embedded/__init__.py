"""A private PostgreSQL cluster, for running with no database of one's own."""

from app.db.embedded.lifecycle import EmbeddedPostgres

__all__ = ["EmbeddedPostgres"]
