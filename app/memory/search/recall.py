"""Finding the facts that bear on a query, by words and by meaning, with no chat model."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import structlog
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import ColumnElement, Integer, any_, bindparam, case, func, literal_column, select

from app.adapters.ports import ModelError, Vectors
from app.db.database import Query
from app.kit.tasks import SMALL, off_loop
from app.memory import facts as fact_store
from app.memory import topics
from app.memory.models import Fact, facts, search_index
from app.memory.scope import Scope, current_facts, visible
from app.memory.search.query import Asker, Question, read_question, with_synonyms
from app.memory.search.ranking import Corpus, Hit, rank
from app.memory.search.terms import TERM
from app.registry.spaces import Space
from app.runtime import Runtime
from app.text.dates.phrases import phrases_in

log = structlog.get_logger()

_ARRAY_HEADER_BYTES = 20
# A conversation may have superseded some of the persona's own facts, which the scan cannot see.
_SPARE = 5


def _packed(column: ColumnElement[Any]) -> ColumnElement[bytes]:
    """A whole column as one binary value, which NumPy reads without a loop."""
    return func.array_send(func.array_agg(column))


_INDEX = search_index.c
_BY_SEQS = current_facts().where(facts.c.seq == any_(bindparam("seqs")))


@cache
def _scan_with(pgvector: str) -> Query:
    """A provider may keep pgvector in a schema that is not on the role's path, so it is named."""
    dimensions = literal_column(f"{pgvector}.vector_dims(search_index.embedding)", Integer)
    is_comparable = (_INDEX.model == bindparam("model")) & (dimensions == bindparam("dimensions"))
    distance_to = _INDEX.embedding.op(f"OPERATOR({pgvector}.<#>)")
    distance = case(
        (is_comparable, distance_to(bindparam("vector", type_=HALFVEC()))),
        else_=literal_column("'NaN'::float8"),
    )
    return select(
        _packed(_INDEX.fact_seq),
        _packed(_INDEX.seconds),
        _packed(_INDEX.traits),
        _packed(distance),
        _packed(func.octet_length(_INDEX.terms)),
        func.string_agg(_INDEX.terms, literal_column("''::bytea")),
        topics.SYNONYMS.scalar_subquery(),
    ).where(visible(search_index))


@dataclass(frozen=True)
class Probe:
    question: Question
    vector: Vectors | None


@dataclass(frozen=True)
class Recalled:
    fact: Fact
    score: float
    neighbours: list[Fact]


async def make_probe(runtime: Runtime, text: str, asker: Asker) -> Probe:
    """If the embedder fails, words alone are searched."""
    question = await ask(text, asker)
    try:
        return Probe(question, (await runtime.models.embedder.embed([question.as_told]))[0])
    except ModelError as error:
        log.warning("recall.embedding_failed", cause=str(error))
        return Probe(question, None)


async def ask(text: str, asker: Asker) -> Question:
    size = 5 * len(text) + SMALL * len(phrases_in(text))
    return await off_loop(lambda: read_question(text, asker), size)


async def recall(
    space: Space,
    scope: Scope,
    probe: Probe,
    limit: int,
    without_seqs: Collection[int] = (),
    *,
    with_neighbours: bool = False,
) -> list[Recalled]:
    corpus, synonyms = await _scan(space, scope, probe)
    if corpus is None:
        return []

    def best() -> list[Hit]:
        question = with_synonyms(probe.question, synonyms)
        return rank(corpus, question, limit + _SPARE, without_seqs)

    size = 50 * sum(map(len, synonyms)) + len(corpus.terms) // 20
    hits = await off_loop(best, size)
    seqs = [hit.seq for hit in hits]
    if with_neighbours:
        seqs += [seq for hit in hits[:limit] for seq in hit.neighbour_seqs]
    found = {fact.seq: fact for fact in await fact_store.read(space, _BY_SEQS, scope, seqs=seqs)}
    return [
        Recalled(found[hit.seq], hit.score, [found[n] for n in hit.neighbour_seqs if n in found])
        for hit in hits
        if hit.seq in found
    ][:limit]


async def _scan(space: Space, scope: Scope, probe: Probe) -> tuple[Corpus | None, list[list[str]]]:
    """One exact pass over everything in reach, which also brings the topics' other names."""
    (row,) = await space.transaction.rows(
        _scan_with(space.runtime.database.pgvector_schema),
        {
            **scope.parameters,
            "model": space.runtime.models.embedder.model_id,
            "vector": probe.vector,
            "dimensions": 0 if probe.vector is None else len(probe.vector),
        },
    )
    seqs, seconds, traits, distances, term_bytes, terms, synonyms = row
    if seqs is None:
        return None, []
    corpus = Corpus(
        seqs=_unpack(seqs, ">i8").astype(np.int64),
        seconds=_unpack(seconds, ">f8").astype(np.float64),
        traits=_unpack(traits, ">i2").astype(np.int64),
        similarities=-_unpack(distances, ">f8").astype(np.float64),
        term_counts=_unpack(term_bytes, ">i4").astype(np.int64) // TERM.itemsize,
        terms=np.frombuffer(terms, TERM),
    )
    return corpus, synonyms or []


def _unpack(packed: bytes, element: str) -> Any:
    """In Postgres's binary form of an array, each element follows its length."""
    layout = np.dtype([("length", ">i4"), ("value", element)])
    return np.frombuffer(packed, layout, offset=_ARRAY_HEADER_BYTES)["value"]
