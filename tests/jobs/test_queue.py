import asyncio
from contextlib import suppress

from app.db.migrations import migrate
from app.jobs import queue
from app.jobs.catalog import Job
from app.jobs.worker import Worker
from tests.support.db.database import with_database
from tests.support.db.postgres import fetch_value

QUEUED = (
    "SELECT array_agg(convert_from(payload, 'UTF8')::jsonb->>'persona_id') FROM offhours.pgqueuer"
)


class AbandonedError(Exception):
    pass


async def abandon(_transaction, _items):
    raise AbandonedError


def test_an_enqueue_that_is_the_first_statement_rolls_back_with_its_transaction(database_url):
    async def enqueue_three(database):
        await migrate(database)
        with suppress(AbandonedError):
            async with database.transaction() as transaction:
                queue.enqueue(transaction, Job.WAKE_TURNS, persona_id="never written")
                raise AbandonedError
        with suppress(AbandonedError):
            async with database.transaction() as transaction:
                queue.enqueue(transaction, Job.WAKE_TURNS, persona_id="written, then undone")
                transaction.batch(abandon)  # Fails after the job's INSERT, before the commit.
        async with database.transaction() as transaction:
            queue.enqueue(transaction, Job.WAKE_TURNS, persona_id="kept")

    with_database(database_url, enqueue_three)

    assert fetch_value(database_url, QUEUED) == ["kept"]


def test_a_failing_handler_is_retried_until_it_succeeds(database_url):
    job = Job.INDEX_FACTS
    attempts, succeeded = [], asyncio.Event()

    async def fail_twice(persona_id):
        attempts.append(persona_id)
        if len(attempts) <= 2:
            raise RuntimeError("private words")
        succeeded.set()

    async def work(database):
        await migrate(database)
        handlers = dict.fromkeys(Job, fail_twice)
        async with Worker(database, handlers, [], is_busy=lambda: False).running():
            async with database.transaction() as transaction:
                queue.enqueue(transaction, job, persona_id="mira")
            await asyncio.wait_for(succeeded.wait(), 60)

    with_database(database_url, work)

    assert attempts == ["mira"] * 3
    assert fetch_value(database_url, QUEUED) is None
    history = fetch_value(database_url, "SELECT json_agg(log) FROM offhours.pgqueuer_log log")
    assert "successful" in history
    assert "private words" not in history


def test_a_crowd_of_the_same_job_runs_once_more_after_the_one_under_way(database_url):
    runs, began, may_end = [], asyncio.Event(), asyncio.Event()

    async def handle(persona_id):
        runs.append(persona_id)
        began.set()
        await may_end.wait()

    async def work(database):
        async def enqueue():
            async with database.transaction() as transaction:
                queue.enqueue(transaction, Job.INDEX_FACTS, persona_id="mira")

        async def until_queued(count):
            async with asyncio.timeout(60):
                while (await queue.depths(database)).total() != count:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)

        async with Worker(database, {Job.INDEX_FACTS: handle}, [], lambda: False).running():
            await enqueue()
            await asyncio.wait_for(began.wait(), 60)
            for _ in range(5):
                await enqueue()
            await until_queued(2)
            assert runs == ["mira"]
            may_end.set()
            await until_queued(0)

    with_database(database_url, work)

    assert runs == ["mira"] * 2
