"""Link codes, with which a user shows that a chat on another network is theirs too."""

import secrets
from datetime import timedelta

from sqlalchemy import Column, ForeignKey, LargeBinary, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from app.conversations.configuring import change_settings
from app.conversations.store.held import HeldConversation
from app.db.tables import Timestamp, delete_unheld, shared_metadata
from app.db.transaction import Transaction
from app.kit.errors import InvalidError
from app.people import service
from app.people.schemas import LinkCode
from app.registry.people import hold, people
from app.registry.settings import ConversationChange
from app.runtime import Runtime
from app.web.access.keys import digest_of

_LASTS = timedelta(minutes=10)
# Sixty bits cannot be guessed in that time. No letter looks like another, or like a digit.
_ALPHABET, _LENGTH = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ", 12

link_codes = Table(
    "link_codes",
    shared_metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("person_id", ForeignKey(people.c.id, ondelete="CASCADE"), nullable=False),
    Column("persona_ids", ARRAY(Text)),
    Column("expires_at", Timestamp, nullable=False),
)


async def make_code(runtime: Runtime, person_id: str, among: list[str] | None) -> LinkCode:
    """A link code, which is limited to the same personas as the key that asked for it."""
    code = "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))
    made = LinkCode(code=code, expires_at=runtime.clocks.wall.now() + _LASTS)
    async with runtime.database.transaction() as transaction:
        await hold(transaction, await service.get(transaction, person_id, among))
        row = {"digest": digest_of(code), "person_id": person_id, "persona_ids": among}
        await transaction.execute(link_codes.insert(), row | {"expires_at": made.expires_at})
    return made


async def redeem(conversation: HeldConversation, code: str) -> None:
    space, typed = conversation.space, "".join(c for c in code.upper() if c in _ALPHABET)
    using = link_codes.delete().where(
        link_codes.c.digest == digest_of(typed),
        link_codes.c.expires_at > space.runtime.clocks.wall.now(),
    )
    row = await space.transaction.first(using.returning(link_codes))
    if row is None or (row.persona_ids is not None and space.persona.id not in row.persona_ids):
        raise InvalidError("invalid_link_code", "That code is wrong, used or expired.")
    await change_settings(conversation, ConversationChange(person_id=row.person_id))


async def revoke_codes(transaction: Transaction, person_id: str, among: list[str] | None) -> None:
    """All of them, or those that a key with one of these personas made."""
    theirs = link_codes.delete().filter_by(person_id=person_id)
    if among is not None:
        theirs = theirs.where(link_codes.c.persona_ids.overlap(among))
    await transaction.execute(theirs)


async def prune_codes(runtime: Runtime) -> None:
    expired = link_codes.c.expires_at < runtime.clocks.wall.now()
    await runtime.database.rows(delete_unheld(link_codes, expired))
