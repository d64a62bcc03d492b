"""How often a turn goes to the database. A change that raises a count must be worth it."""

import re

import pytest

from tests.support.api import Persona, pace
from tests.support.db.round_trips import counting_round_trips
from tests.support.memory import lesson, lessons, past
from tests.support.script import reply

# Polling, which does not grow with the turns, and what each new connection asks once.
NOT_COUNTED = re.compile(
    r"^\s*(PREPARE|SET citus|SELECT 1$|SELECT pg_notify|SELECT job,|\(SELECT 0, ARRAY)"
    r"|pg_type|pg_extension|'jit'|offhours\.webhooks|offhours\.claims|events\.id >|number_backlog"
    r"|SELECT \* FROM claimed|job_status"
)
SLOW = pace(first_reply_seconds=1, chars_per_second=1.5)


@pytest.fixture
def counted(database_url, start_server, clock):
    """A persona, and the fewest round trips that some work takes, in three tries."""
    with counting_round_trips(database_url) as (url, trips):
        server = start_server(database_url=url)
        server.settings["database_url"] = database_url

        def count(work, before=lambda: None):
            tries = []
            for _ in range(3):
                before()
                server.settle()
                trips.clear()
                work()
                server.settle()
                tries.append([sql for sql in trips if not NOT_COUNTED.search(sql)])
            return min(map(len, tries))

        yield Persona.create(server, facts=["She hates coriander."]), count
        server.stop()


def with_a_past(persona, **settings):
    chat = persona.chat(**settings)
    chat.post("/history", {"messages": [past(f"story {n} " * 30) for n in range(300)]}, wait=30)
    return chat


def test_a_turn_of_two_bubbles_takes_eight(counted, script, clock):
    persona, count = counted
    chat = with_a_past(persona, pace=SLOW, budget={"tokens_per_day": 10**6})
    numbers = iter(range(100))

    def turn():
        script["Plan"] = reply(f"oh nice {next(numbers)}", f"tell me more {next(numbers)}")
        chat.send("I baked bread", external_id=f"m{next(numbers)}")
        for _ in range(6):
            clock.advance(seconds=4)
            persona.server.settle()

    assert count(turn) == 8
    assert len(chat.texts("persona")) == 6


def test_an_instant_turn_takes_six_and_its_person_one_more(counted):
    persona, count = counted
    chat = with_a_past(persona)
    assert count(lambda: chat.send("I baked bread")) == 6
    # A question is looked up in her calendar too.
    assert count(lambda: chat.send("when is the concert?")) == 6
    chat.put("", {"person_id": "kim"})
    assert count(lambda: chat.send("I baked bread")) == 7


def test_learning_from_an_exchange_takes_ten(counted, script, clock):
    persona, count = counted
    chat, numbers = persona.chat(), iter(range(100))

    def talk():
        topics = [{"name": "baking", "category": "interest"}]
        script["Lessons"] = lessons(lesson(f"Baked loaf {next(numbers)}.", topics=topics))
        chat.send("I baked bread")

    assert count(lambda: clock.advance(seconds=61), before=talk) == 10
    assert len(persona.all("/facts", conversation_id=chat.id, kind="persona.memory")) == 3
