"""Reading in a space with no transaction. Arguments pass through text, and must stay whole."""

from datetime import UTC, datetime

import asyncpg
import pytest
from sqlalchemy import text

from tests.support.db.database import with_database
from tests.support.db.postgres import run_script

ECHO = text("""
    SELECT CAST(:words AS text) AS words, CAST(:list AS text[]) AS list, CAST(:raw AS bytea) AS raw,
           CAST(:at AS timestamptz) AS at, CAST(:ratio AS float8) AS ratio,
           CAST(:data AS jsonb) AS data, CAST(:numbers AS bigint[]) AS numbers
    FROM things WHERE name NOT LIKE '%$1''s%'
""")
NAMES = text("SELECT name FROM things")


@pytest.fixture
def peek(database_url):
    for space in ("space_a", "space_b"):
        create = f"CREATE SCHEMA {space}; CREATE TABLE {space}.things AS SELECT '{space}' AS name"
        run_script(database_url, create)

    def run(space, work):
        async def in_space(database):
            async with database.transaction() as transaction:
                transaction.enter_space(space)
                with transaction.peeks.on():
                    return await work(transaction)

        return with_database(database_url, in_space)

    return run


@pytest.mark.parametrize("words", ["'); DROP TABLE things; --", "\\' %s %1$L $1 $$ 猫", "", None])
def test_arguments_stay_values(peek, words):
    given = {
        "words": words,
        "list": [words, '{a,"b"}', "NULL"],
        "raw": b"\0'\\",
        "ratio": 0.1 + 0.2,
    }
    given |= {"at": datetime(2027, 3, 1, 2, 3, 4, 5, UTC), "data": {"a": words}, "numbers": [2**62]}

    (row,) = peek("space_a", lambda transaction: transaction.rows(ECHO, given))

    assert dict(row.items()) == given


def test_one_statement_serves_each_space_and_leaves_the_search_path_as_it_was(peek):
    async def read(transaction):
        name = await transaction.scalar(NAMES)
        return name, await transaction.peek(text("SELECT to_regclass('things')"))

    assert [peek(space, read) for space in ("space_a", "space_b")] == [
        ("space_a", None),
        ("space_b", None),
    ]


def test_reads_side_by_side_may_read_again_and_a_failure_leaves_the_connection_usable(peek):
    async def read(transaction):
        async def twice():
            return [await transaction.scalar(NAMES), await transaction.scalar(NAMES)]

        with pytest.raises(asyncpg.UndefinedTableError):
            await transaction.peeks.together(twice(), transaction.rows(text("SELECT FROM gone")))
        return await transaction.peeks.together(twice(), transaction.scalar(NAMES))

    assert peek("space_a", read) == [["space_a", "space_a"], "space_a"]


def test_a_check_that_goes_with_a_peek_stops_it_and_runs_again_before_a_write(peek, database_url):
    run_script(database_url, "CREATE SEQUENCE checks MINVALUE 0; CREATE TABLE notes ()")
    fails_every_third_time = text("SELECT 1 / (nextval('checks') % 3)")

    async def read(transaction):
        transaction.only_if(fails_every_third_time, {})
        transaction.expect_no_writes()
        return await transaction.scalar(NAMES)

    async def read_and_write(transaction):
        assert await read(transaction) == "space_a"
        transaction.write_later(text("INSERT INTO notes DEFAULT VALUES"), {})

    with pytest.raises(asyncpg.DivisionByZeroError):
        peek("space_a", read)
    assert peek("space_a", read) == "space_a"
    with pytest.raises(asyncpg.DivisionByZeroError):
        peek("space_a", read_and_write)
