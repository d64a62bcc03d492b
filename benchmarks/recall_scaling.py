"""How the time of a recall grows with its conversation, and with the persona's other ones."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle, islice

from benchmarks.locomo import Conversation, Message
from benchmarks.searchers import import_history, recall
from benchmarks.timing import meets, take_turns
from tests.support.api import Persona
from tests.support.db.postgres import fetch_value
from tests.support.servers import Server

SMALL, LARGE, BESIDE = "1,000", "10,000", "1,000 beside 10,000"
_ROUNDS, _SITTING = 200, 20
_START = datetime(2022, 1, 1, tzinfo=UTC)


def measure(server: Server, conversations: Sequence[Conversation]) -> bool:
    alone, crowded = Persona.create(server), Persona.create(server)
    chats = {SMALL: alone.chat(), LARGE: crowded.chat("large"), BESIDE: crowded.chat()}
    url = server.settings["database_url"]
    for persona in (alone, crowded):
        # Otherwise Postgres might gather statistics before the pass that is meant to have none.
        table = f"{persona.get()['space_name']}.search_index"
        fetch_value(url, f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
    for name, chat in chats.items():
        import_history(chat, _history(conversations, 10_000 if name == LARGE else 1000))

    searches = {name: partial(recall, chat) for name, chat in chats.items()}
    questions = [question.text for each in conversations for question in each.questions]
    queries = list(islice(cycle(questions), _ROUNDS))
    met = []
    for stage in ("before ANALYZE", "after ANALYZE"):
        timed = list(take_turns(searches, queries))
        medians = {
            name: statistics.median(taken for whose, _, _, taken in timed if whose == name)
            for name in chats
        }
        print(f"\nMedian recall, {stage}")
        for name, median in medians.items():
            print(f"{name} messages: {median:.2f} ms")
        met.append(meets(f"{LARGE} over {SMALL}", medians[LARGE] / medians[SMALL], most=3))
        met.append(meets(f"{BESIDE} over {SMALL}", medians[BESIDE] / medians[SMALL], most=1.2))
        fetch_value(url, "ANALYZE")
    return all(met)


def _history(conversations: Sequence[Conversation], size: int) -> list[Message]:
    """The file's messages, repeated as needed, at one sitting a day."""
    messages = cycle(message for each in conversations for message in each.messages)
    return [
        replace(message, id=str(number), sent_at=_START + timedelta(days=number // _SITTING))
        for number, message in enumerate(islice(messages, size))
    ]
