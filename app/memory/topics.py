"""Topics and their links to facts. A topic belongs to the conversation that named it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from sqlalchemy import BigInteger, any_, bindparam, exists, func, literal_column, select
from sqlalchemy.dialects.postgresql import ARRAY, insert

from app.kit.tasks import off_loop
from app.memory import naming
from app.memory.models import Fact, Topic, fact_topics, size_of, topics
from app.memory.scope import Scope, visible
from app.registry.spaces import Space

SYNONYMS = select(func.jsonb_agg(func.array_append(topics.c.aliases, topics.c.name))).where(
    visible(topics), func.cardinality(topics.c.aliases) > 0
)

_NAMED_BEINGS = select(topics.c.name).where(
    visible(topics), topics.c.category.in_(["person", "pet"])
)
_NAMES_BY_FACT = (
    select(fact_topics.c.fact_seq, topics.c.name)
    .join(topics)
    .where(fact_topics.c.fact_seq == any_(bindparam("seqs")))
    .order_by(fact_topics.c.fact_seq, topics.c.name)
)
_UNLINK = (
    fact_topics.delete()
    .where(fact_topics.c.fact_seq == bindparam("seq"), fact_topics.c.topic_id == topics.c.id)
    .where(topics.c.name == bindparam("outdated"))
    .returning(fact_topics.c.topic_id)
)
_DROP_UNUSED = topics.delete().where(
    topics.c.id == any_(bindparam("ids")), ~exists().where(fact_topics.c.topic_id == topics.c.id)
)
_NEW = insert(topics).values({c: bindparam(f"new_{c.name}") for c in topics.c if c.name != "id"})
_KEY = [literal_column("coalesce(conversation_id, '')"), topics.c.name]
_MERGE = _NEW.on_conflict_do_update(
    index_elements=_KEY,
    set_={
        "category": func.coalesce(topics.c.category, _NEW.excluded.category),
        "parent": func.coalesce(topics.c.parent, _NEW.excluded.parent),
        "aliases": func.offhours.sorted_union(topics.c.aliases, _NEW.excluded.aliases),
    },
).returning(topics.c.id)
_MERGE_AND_LINK = fact_topics.insert().from_select(
    ["fact_seq", "topic_id"],
    select(func.unnest(bindparam("seqs", type_=ARRAY(BigInteger))), _MERGE.cte("merged").c.id),
)
_REPLACE = _NEW.on_conflict_do_update(
    index_elements=_KEY,
    set_={name: _NEW.excluded[name] for name in ("category", "parent", "aliases")},
)


async def people_and_pets(space: Space, scope: str | None) -> list[str]:
    """The people and pets that are topics already."""
    rows = await space.transaction.rows(_NAMED_BEINGS, Scope(scope).parameters)
    return [name for (name,) in rows]


async def tag(
    knowledge: Sequence[Fact], given: Mapping[str, Sequence[Topic]], known: Sequence[str]
) -> dict[str, list[Topic]]:
    """The topics given for each fact, and the people and pets that it introduces or mentions."""

    def find() -> dict[str, list[Topic]]:
        tags = {f.id: [*given.get(f.id, ()), *naming.introduced_in(f.statement)] for f in knowledge}
        named = naming.tidy(topic for found in tags.values() for topic in found)
        beings = naming.Names([*known, *(t.name for t in named if t.category in ("person", "pet"))])
        for fact in knowledge:
            tags[fact.id] += map(Topic, sorted(beings.mentioned_in(fact.statement)))
        return tags

    return await off_loop(find, size_of(knowledge) + 10 * len(known))


async def link(
    space: Space, scope: str | None, stored: Sequence[Fact], tags: Mapping[str, Sequence[Topic]]
) -> None:
    if not (links := [(fact.seq, topic) for fact in stored for topic in tags[fact.id]]):
        return
    merged = await off_loop(lambda: naming.tidy(topic for _, topic in links), 50 * len(links))
    # A fixed order keeps two writers from deadlocking.
    in_order = sorted(merged, key=lambda topic: topic.name)
    seqs: dict[str, list[int]] = {topic.name: [] for topic in in_order}
    for seq, topic in links:
        seqs[topic.name].append(seq)
    rows = [_row(scope, topic) | {"seqs": seqs[topic.name]} for topic in in_order]
    await space.transaction.for_each(_MERGE_AND_LINK, rows)


async def put(space: Space, scope: str | None, topic: Topic) -> None:
    await space.transaction.execute(_REPLACE, _row(scope, topic))


async def names_by_fact(space: Space, found: Sequence[Fact]) -> dict[int, list[str]]:
    rows = await space.transaction.rows(_NAMES_BY_FACT, {"seqs": [fact.seq for fact in found]})
    return {seq: [row.name for row in group] for seq, group in groupby(rows, lambda row: row[0])}


async def after_correction(
    space: Space, old: Fact, statement: str, given: Sequence[Topic]
) -> list[Topic]:
    """The given topics, or else the old fact's, less those that only the old wording named."""
    before = (await names_by_fact(space, [old])).get(old.seq, [])
    gone = outdated(before, old, replace(old, statement=statement))
    return [t for t in given or map(Topic, before) if naming.normalize(t.name) not in gone]


async def unlink_outdated(space: Space, reworded: Sequence[tuple[Fact, Fact]]) -> None:
    """For facts that were changed in place. A topic that is left with no fact goes."""
    names = await names_by_fact(space, [old for old, _ in reworded])
    links = (
        {"seq": old.seq, "outdated": name}
        for old, new in reworded
        for name in outdated(names.get(old.seq, []), old, new)
    )
    if rows := await asyncio.to_thread(list, links):
        ids = [id_ for (id_,) in await space.transaction.for_each(_UNLINK, rows)]
        await space.transaction.execute(_DROP_UNUSED, {"ids": ids})


def outdated(names: Sequence[str], old: Fact, new: Fact) -> set[str]:
    """Those that only the old wording mentions. An event also has words in its notes."""
    before, after = (
        naming.Names(names).mentioned_in(
            f"{fact.statement}\n{fact.metadata.get('description')}\n{fact.metadata.get('outcome')}"
        )
        for fact in (old, new)
    )
    return before - after


async def drop_used_only_by(space: Space, going: Sequence[Fact]) -> None:
    links, seqs = fact_topics.c.topic_id == topics.c.id, [fact.seq for fact in going]
    await space.transaction.execute(
        topics.delete().where(
            exists().where(links, fact_topics.c.fact_seq.in_(seqs)),
            ~exists().where(links, fact_topics.c.fact_seq.not_in(seqs)),
        )
    )


def _row(scope: str | None, topic: Topic) -> dict[str, object]:
    columns = vars(topic) | {"conversation_id": scope, "aliases": list(topic.aliases)}
    return {f"new_{name}": value for name, value in columns.items()}
