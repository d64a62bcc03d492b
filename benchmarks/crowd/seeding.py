"""A few conversations made through the API, and their rows copied to thousands in SQL."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import asyncpg
from sqlalchemy import Table

from app.availability.models import presence
from app.conversations.models import conversations, traces, turns
from app.memory.models import fact_topics, facts, search_index, topics
from app.registry.people import people
from app.registry.usage import usage
from benchmarks.load.chatter import Chatter
from benchmarks.load.world import World

P = "/v1/personas/p"
CAT = "Mira has a cat named Biscuit."
SWIMS = "Mira swims in the Tagus at night."
HERBS = "Mira hates coriander."
DEFINITION: dict[str, Any] = {
    "display_name": "Mira",
    "biography": f"Mira restores old books in Lisbon. {CAT}",
    "facts": [CAT, SWIMS, HERBS],
    "auto_schedule": False,
    "settings": {"pace": "instant", "proactive": {"enabled": True}},
}
KINDS = 10
"""How many conversations are made through the API, for each crowd."""

_NUMBERS_A_COPY = 1000
_NUMBERED = {"seq", "fact_seq", "topic_id", "learned_seq"}
_NAMED = {"id", "conversation_id", "person_id", "turn_id", "supersedes"}
_OF_FACTS = "fact_seq IN (SELECT seq FROM facts WHERE conversation_id = ANY($1))"
_OF_CONVERSATIONS = "conversation_id = ANY($1)"
_COPIED = {
    facts: _OF_CONVERSATIONS,
    search_index: _OF_CONVERSATIONS,
    traces: f"turn_id IN (SELECT id FROM offhours.turns WHERE {_OF_CONVERSATIONS})",
    turns: _OF_CONVERSATIONS,
    topics: _OF_CONVERSATIONS,
    fact_topics: _OF_FACTS,
    conversations: "id = ANY($1)",
    people: "id = ANY($1)",
    usage: _OF_CONVERSATIONS,
    presence: _OF_CONVERSATIONS,
}
_IS_IDLE = """
    SELECT NOT EXISTS (SELECT FROM offhours.pgqueuer WHERE entrypoint <> 'persona.pass')
       AND NOT EXISTS (SELECT FROM offhours.conversations WHERE learn_at IS NOT NULL)
"""


async def fetch(world: World, statement: str, *arguments: Any) -> Any:
    connection = await asyncpg.connect(world.database_url)
    try:
        return await connection.fetchval(statement, *arguments)
    finally:
        await connection.close()


async def until_idle(world: World) -> None:
    async with asyncio.timeout(600):
        while not await fetch(world, _IS_IDLE):  # noqa: ASYNC110
            await asyncio.sleep(0.2)


async def add_crowd(world: World, size: int) -> None:
    """Each has a person, an exchange, its trace and two memories. Ids are like `c3-17`."""
    call, chatter = world.client.call, Chatter(seed=6)
    await call("PUT", f"{P}/definition", DEFINITION)
    ids = [f"c{number}" for number in range(KINDS)]
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    for id_ in ids:
        await call("PUT", f"{P}/conversations/{id_}", {"person_id": id_})
        await call("POST", f"{P}/conversations/{id_}/messages?wait=30", {"text": chatter.line()})
        said = SWIMS if id_ == "c0" else "Mira was up late, mending an atlas."
        about_her = {"statement": said, "conversation_id": id_, "metadata": {"about": "persona"}}
        await call("POST", f"{P}/facts", about_her)
    date = {"start_at": tomorrow.isoformat(), "end_at": (tomorrow + timedelta(hours=1)).isoformat()}
    await call("POST", f"{P}/schedule/events", {"title": "A call", "conversation_id": "c1", **date})
    later = {"context": "Ask about the exam.", "at": tomorrow.isoformat()}
    await call("POST", f"{P}/conversations/c2/turns", later)
    await until_idle(world)
    await _copy(world, ids, size)


async def add_sleepers(world: World, size: int) -> None:
    """She has to be away. Each has a message that waits for her."""
    ids, chatter = [f"s{number}" for number in range(KINDS)], Chatter(seed=7)
    for id_ in ids:
        await world.client.call("PUT", f"{P}/conversations/{id_}", {"person_id": id_})
        await world.client.call(
            "POST", f"{P}/conversations/{id_}/messages", {"text": chatter.line()}
        )
    await until_idle(world)
    await _copy(world, ids, size)


async def _copy(world: World, ids: Sequence[str], size: int) -> None:
    space = await fetch(world, "SELECT space_name FROM offhours.personas")
    copies, tables = size // len(ids) - 1, iter(_COPIED.items())
    sequences = [f"{space}.facts_seq_seq", f"{space}.topics_id_seq"]

    async def work() -> None:
        # Foreign keys are not checked, so that the tables can be filled side by side.
        settings = {"search_path": f"{space},public", "session_replication_role": "replica"}
        connection = await asyncpg.connect(world.database_url, server_settings=settings)
        for table, which in tables:
            await connection.execute(_copying(table, which), ids, copies)
        await connection.close()

    await asyncio.gather(work(), work())
    for name in sequences:
        await fetch(
            world, f"SELECT setval('{name}', nextval('{name}') + $1)", size * _NUMBERS_A_COPY
        )


def _copying(table: Table, which: str) -> str:
    def copied(name: str) -> str:
        if name in _NUMBERED or (table is topics and name == "id"):
            return f"{name} + n * {_NUMBERS_A_COPY}"
        if name == "message_ids":
            return "ARRAY(SELECT unnest(message_ids) || '-' || n)"
        return f"{name} || '-' || n" if name in _NAMED else name

    names = [column.name for column in table.c]
    return f"""
        WITH original AS MATERIALIZED (SELECT * FROM {table.fullname} WHERE {which})
        INSERT INTO {table.fullname} ({", ".join(names)})
        SELECT {", ".join(map(copied, names))} FROM generate_series(1, $2) AS n, original
    """
