"""Timing things side by side, so that a busy machine slows them all alike."""

import random
import time
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.searchers import Search

_WARM_UP = 20


def take_turns(
    searches: Mapping[str, Search], queries: Sequence[str]
) -> Iterator[tuple[str, int, list[str], float]]:
    """Each search's name, the query's place, what was found, and the milliseconds that it took."""
    for query in queries[:_WARM_UP]:
        for search in searches.values():
            # Other words, so that no cache holds a timed query.
            search(query[::-1])
    shuffler = random.Random(0)
    for place, query in enumerate(queries):
        for name in shuffler.sample(list(searches), len(searches)):
            started = time.perf_counter()
            found = searches[name](query)
            yield name, place, found, (time.perf_counter() - started) * 1000


def meets(label: str, value: float, *, least: float = 0, most: float = float("inf")) -> bool:
    target = f"at least {least}" if least else f"at most {most}"
    if least and most < float("inf"):
        target = f"{least} to {most}"
    met = least <= value <= most
    print(f"{label}: {value:.3f}, target {target}{'' if met else ', MISSED'}")
    return met
