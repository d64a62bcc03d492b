"""A turn's whole part in counting: one small row, which goes with a commit that happens anyway."""

from datetime import UTC

from app.db.transaction import Transaction
from app.insights.models import Activity, activity
from app.registry.rooms import seat_id
from app.registry.spaces import Space

_INSERT = activity.insert().inline()


def activity_in(space: Space, conversation_id: str) -> Activity:
    """This commit's row, to be changed in place. A second one would cost a round trip."""
    noted, key = space.transaction.batch(_write), (space.persona.id, conversation_id)
    for one in noted:
        if (one.persona_id, one.conversation_id) == key:
            return one
    noted.append(Activity(*key, space.now.astimezone(UTC).date()))
    return noted[-1]


def visitor_id(room_id: str, person_id: str) -> str:
    """Each person in a room is counted as if they had a conversation with this id."""
    return f"{seat_id(room_id)}/{person_id}"


async def _write(transaction: Transaction, noted: list[Activity]) -> None:
    for one in noted:
        transaction.write_later(_INSERT, vars(one))
