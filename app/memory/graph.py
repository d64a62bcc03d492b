"""Topics as one conversation sees them: a graph of aliases, parents and shared facts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial

from sqlalchemy import select

from app.kit.errors import NotFoundError
from app.kit.tasks import off_loop
from app.memory import naming
from app.memory.models import Topic, fact_topics, facts, topics
from app.memory.schemas import RelatedTopic, TopicDetail, TopicView
from app.memory.scope import Scope, current_facts, visible
from app.registry.spaces import Space

# A conversation's own view of a topic goes first, and so outranks the persona's.
_TOPICS = select(topics).where(visible(topics)).order_by(topics.c.conversation_id.nulls_last())
_LINKS = (
    current_facts().join(fact_topics).join(topics).with_only_columns(facts.c.seq, topics.c.name)
)


class TopicGraph:
    def __init__(self, given: Iterable[Topic], links: Iterable[tuple[int, str]]) -> None:
        found = list(given)
        parents = [Topic(topic.parent) for topic in found if topic.parent]
        self._topics = {topic.name: topic for topic in naming.tidy([*found, *parents])}
        self._facts: dict[str, set[int]] = defaultdict(set)
        for seq, name in links:
            self._facts[name].add(seq)

    def views(self, after: str, limit: int) -> list[TopicView]:
        return [*map(self._view, sorted(name for name in self._topics if name > after)[:limit])]

    def names_for(self, spoken: str) -> list[str]:
        """The topics that go by this name or alias, the exact name first."""
        name, alias = naming.normalize(spoken), naming.normalize_alias(spoken)
        by_alias = sorted(topic.name for topic in self._topics.values() if alias in topic.aliases)
        return list(dict.fromkeys(n for n in (name, *by_alias, alias) if n in self._topics))

    def with_descendants(self, names: list[str]) -> set[str]:
        children = defaultdict(list)
        for topic in self._topics.values():
            children[topic.parent].append(topic.name)
        family, unvisited = set(), list(names)
        while unvisited:
            family.add(name := unvisited.pop())
            unvisited += children.pop(name, ())
        return family

    def detail(self, spoken: str) -> TopicDetail:
        if not (names := self.names_for(spoken)):
            raise NotFoundError("topic_not_found", f"There is no topic {spoken!r}.")
        name = names[0]
        own = self._facts[name]
        shared = Counter({other: len(own & seqs) for other, seqs in sorted(self._facts.items())})
        return TopicDetail(
            **dict(self._view(name)),
            children=sorted(topic.name for topic in self._topics.values() if topic.parent == name),
            related=[
                RelatedTopic(name=other, shared_facts=count)
                for other, count in shared.most_common()
                if count and other != name
            ],
        )

    def _view(self, name: str) -> TopicView:
        return TopicView(**vars(self._topics[name]), fact_count=len(self._facts.get(name, ())))


async def load_graph(space: Space, scope: Scope) -> TopicGraph:
    rows = await space.transaction.rows(_TOPICS, scope.parameters)
    links = await space.transaction.rows(_LINKS, scope.parameters)
    found = (Topic(row.name, row.category, tuple(row.aliases), row.parent) for row in rows)
    pairs = ((seq, name) for seq, name in links)
    return await off_loop(partial(TopicGraph, found, pairs), 50 * len(rows) + len(links))
