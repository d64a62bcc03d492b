"""Topics and their links to facts."""

import re
import unicodedata
from collections.abc import Sequence

from sqlalchemy import func, literal_column
from sqlalchemy.dialects.postgresql import insert

from app.memory.models import Fact, Topic, fact_topics, topics
from app.registry.spaces import Space

_LONGEST_NAME = 80


def normalize(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_/]+", " ", folded).strip(" .,:;!?\"'#-")[:_LONGEST_NAME].strip()


async def link(space: Space, tagged: Sequence[tuple[Fact, Sequence[Topic]]]) -> None:
    """A topic belongs to the conversation of the fact that named it."""
    wanted = {
        (fact.conversation_id or "", name): topic
        for fact, fact_tags in tagged
        for topic in fact_tags
        if (name := normalize(topic.name))
    }
    # A fixed order keeps two writers from deadlocking.
    ids = {key: await _upsert(space, *key, wanted[key]) for key in sorted(wanted)}
    links = {
        (fact.seq, ids[fact.conversation_id or "", name])
        for fact, fact_tags in tagged
        for topic in fact_tags
        if (name := normalize(topic.name))
    }
    if links:
        rows = [{"fact_seq": seq, "topic_id": topic_id} for seq, topic_id in links]
        await space.transaction.execute(fact_topics.insert(), rows)


async def _upsert(space: Space, conversation_id: str, name: str, topic: Topic) -> int:
    new = insert(topics).values(
        name=name, conversation_id=conversation_id or None, category=topic.category, aliases=[]
    )
    statement = new.on_conflict_do_update(
        index_elements=[literal_column("coalesce(conversation_id, '')"), topics.c.name],
        set_={"category": func.coalesce(topics.c.category, new.excluded.category)},
    )
    return int(await space.transaction.scalar(statement.returning(topics.c.id)))
