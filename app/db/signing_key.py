"""The signing key lives in the database, so that every replica has the same one."""

import secrets

from sqlalchemy import Column, Integer, LargeBinary, Table, select
from sqlalchemy.dialects.postgresql import insert

from app.db.database import Database
from app.db.tables import shared_metadata
from app.kit.signing import Signer

signing_keys = Table(
    "signing_keys",
    shared_metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("secret", LargeBinary, nullable=False),
)


async def load_signer(database: Database) -> Signer:
    first_ever = insert(signing_keys).values(id=1, secret=secrets.token_bytes(32))
    async with database.transaction() as transaction:
        await transaction.execute(first_ever.on_conflict_do_nothing())
        return Signer(await transaction.scalar(select(signing_keys.c.secret)))
