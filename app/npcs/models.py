from sqlalchemy import Column, Table, Text

from app.db.tables import shared_metadata

rulesets = Table(
    "rulesets",
    shared_metadata,
    Column("id", Text, primary_key=True),
    # JSON as text: jsonb would reorder a schema's properties, and a grammar follows their order.
    Column("document", Text, nullable=False),
)
