"""Moving noted activity into the totals, and forgetting whose it was."""

from collections import defaultdict
from datetime import date

from sqlalchemy import text
from sqlalchemy.dialects.postgresql import insert

from app.db.transaction import Transaction
from app.insights import counting
from app.insights.models import TOTALS, Activity, Visitor, activity, insights, visitors
from app.insights.noting import visitor_id
from app.jobs.catalog import Chore
from app.runtime import Runtime

_BATCH = 500

# One process counts at a time. It holds this until it commits, so take it after all other locks.
_ONE_AT_A_TIME = text("SELECT pg_advisory_xact_lock(hashtext('offhours.insights'))")
_NEWEST = text("SELECT max(id) FROM offhours.activity")
_TAKE = text(f"""
    DELETE FROM offhours.activity WHERE id = ANY(ARRAY(
        SELECT id FROM offhours.activity WHERE id <= :through ORDER BY id LIMIT {_BATCH}
    )) RETURNING {", ".join(activity.c.keys())}
""")
_VISITORS = ", ".join(visitors.c.keys())
_THEIRS_AND_THEIR_PEOPLES = text(f"""
    WITH theirs AS (
        SELECT {_VISITORS} FROM offhours.visitors
        JOIN unnest(CAST(:personas AS text[]), CAST(:conversations AS text[]))
            AS noted (persona_id, conversation_id) USING (persona_id, conversation_id)
    )
    SELECT * FROM theirs UNION SELECT {_VISITORS} FROM offhours.visitors
    WHERE person_id = ANY(CAST(:people AS text[]) || ARRAY(SELECT person_id FROM theirs))
""")
_NEW_VISITOR, _NEW_DAY = insert(visitors), insert(insights)
_SAVE_VISITOR = _NEW_VISITOR.on_conflict_do_update(
    index_elements=visitors.primary_key,
    set_={one.name: _NEW_VISITOR.excluded[one.name] for one in visitors.c if not one.primary_key},
)
_ADD_TO_DAY = _NEW_DAY.on_conflict_do_update(
    index_elements=insights.primary_key,
    set_={name: insights.c[name] + _NEW_DAY.excluded[name] for name in TOTALS},
)
# A person's other conversations take over the two dates, so that they are not counted twice.
_FORGET = """
    WITH gone AS (DELETE FROM offhours.visitors WHERE {0} RETURNING *), dates AS (
        SELECT scope, person_id, min(first_day) AS first, max(last_day) AS last
        FROM gone GROUP BY scope, person_id
    )
    UPDATE offhours.visitors AS v
    SET first_day = least(first_day, first), last_day = greatest(last_day, last)
    FROM dates WHERE (v.scope, v.person_id) = (dates.scope, dates.person_id) AND NOT ({0})
"""
_FORGET_PERSONA = text(_FORGET.format("persona_id = :persona"))
_FORGET_CONVERSATION = text(_FORGET.format("persona_id = :persona AND conversation_id = :key"))
_FORGET_IN_ROOM = text(_FORGET.format("starts_with(conversation_id, :start)"))
_FORGET_MEMBER = text(_FORGET.format("conversation_id = :key"))


async def catch_up(runtime: Runtime) -> None:
    """Count all that was noted before now, a batch to a commit."""
    ((through,),) = await runtime.database.rows(_NEWEST)
    more = through is not None
    while more:
        async with runtime.database.transaction() as transaction:
            await transaction.execute(_ONE_AT_A_TIME)
            more = await _count_a_batch(transaction, through)


async def catch_up_within(transaction: Transaction) -> None:
    """As the last step of an erasure, since what is noted has ids and the totals have none."""
    await transaction.execute(_ONE_AT_A_TIME)
    through = await transaction.scalar(_NEWEST)
    more = through is not None
    while more:
        more = await _count_a_batch(transaction, through)


async def forget_conversation(transaction: Transaction, persona_id: str, id_: str) -> None:
    await catch_up_within(transaction)
    await transaction.execute(_FORGET_CONVERSATION, {"persona": persona_id, "key": id_})


async def forget_members(transaction: Transaction, room_id: str, person_id: str | None) -> None:
    """One of a room's people, or all of them."""
    await catch_up_within(transaction)
    if person_id:
        await transaction.execute(_FORGET_MEMBER, {"key": visitor_id(room_id, person_id)})
    else:
        await transaction.execute(_FORGET_IN_ROOM, {"start": visitor_id(room_id, "")})


async def forget_persona(transaction: Transaction, persona_id: str) -> None:
    """Her part of the server's totals stays."""
    await catch_up_within(transaction)
    await transaction.execute(_FORGET_PERSONA, {"persona": persona_id})
    await transaction.execute(insights.delete().filter_by(scope=persona_id))


async def _count_a_batch(transaction: Transaction, through: int) -> bool:
    """Whether there may be more."""
    rows = sorted(map(tuple, await transaction.rows(_TAKE, {"through": through})))
    if not (happened := [Activity(*row[1:]) for row in rows]):
        return False
    personas, conversations = zip(
        *{(a.persona_id, a.conversation_id) for a in happened}, strict=True
    )
    people = list({one.person_id for one in happened})
    whose = {"personas": personas, "conversations": conversations, "people": people}
    found = await transaction.rows(_THEIRS_AND_THEIR_PEOPLES, whose)
    before = {row[:3]: Visitor(*row) for row in found}
    after = {row[:3]: Visitor(*row) for row in found}
    days: defaultdict[tuple[str, date], dict[str, int]] = defaultdict(dict)
    for (scope, day, name), number in counting.count(happened, after).items():
        if number:
            days[scope, day][name] = number
    changed = [vars(one) for key, one in after.items() if one != before.get(key)]
    await transaction.for_each(_SAVE_VISITOR, changed)
    nothing = dict.fromkeys(TOTALS, 0)
    added = [{"scope": scope, "day": day} | nothing | days[scope, day] for scope, day in days]
    await transaction.for_each(_ADD_TO_DAY, added)
    return len(happened) == _BATCH


CHORES = [Chore(30, catch_up)]
