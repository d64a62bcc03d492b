"""What the layer over asyncpg cannot do right, it must refuse."""

import asyncpg
import pytest
from sqlalchemy import Column, Index, Integer, MetaData, Table, Text, any_, bindparam, select, text
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateIndex, CreateTable

from app.jobs.catalog import Lane
from tests.support.db.database import with_database

pupils = Table("pupils", MetaData(), Column("name", Text, primary_key=True), Column("age", Integer))
ONE_NEWBORN = Index("one_newborn", pupils.c.age, unique=True, postgresql_where=text("age = 0"))
SET_AGE = pupils.update().where(pupils.c.name == bindparam("who"))
GROW = pupils.update().values(age=pupils.c.age + 1).where(pupils.c.name == bindparam("who"))


@pytest.fixture
def ages_after(database_url):
    async def set_up(database):
        for statement in (CreateTable(pupils), CreateIndex(ONE_NEWBORN)):
            await database.rows(text(str(statement.compile(dialect=postgresql.dialect()))))
        await database.rows(text("INSERT INTO pupils VALUES ('alice', 0), ('bob', 30)"))

    def run(change):
        async def work(database):
            async with database.transaction() as transaction:
                await change(transaction)
            return {row.name: row.age for row in await database.rows(select(pupils))}

        return with_database(database_url, work)

    with_database(database_url, set_up)
    return run


def test_a_list_is_bound_afresh_or_refused(ages_after):
    expanding = select(pupils.c.age).where(pupils.c.name.in_(bindparam("names", expanding=True)))
    as_array = select(pupils.c.age).where(pupils.c.name == any_(bindparam("names")))

    async def read(transaction):
        with pytest.raises(TypeError, match="ANY"):
            await transaction.rows(expanding, {"names": ["alice"]})
        assert await transaction.scalar(as_array, {"names": ["alice"]}) == 0
        assert await transaction.scalar(as_array, {"names": ["bob", "carol"]}) == 30

    ages_after(read)


@pytest.mark.parametrize("start", ["SELECT", "\n    SELECT", "select"])
def test_a_guard_runs_however_it_is_laid_out(ages_after, start):
    async def change(transaction):
        transaction.only_if(text(f"{start} 1 / :zero"), {"zero": 0})
        transaction.write_later(GROW, {"who": "bob"})

    with pytest.raises(asyncpg.DivisionByZeroError):
        ages_after(change)


@pytest.mark.parametrize(
    "sql", ["WITH x AS (SELECT 1) TABLE x", "/* why */ SELECT 1", "DELETE FROM pupils"]
)
def test_a_guard_that_might_not_run_is_refused(ages_after, sql):
    async def change(transaction):
        transaction.only_if(text(sql), {})

    with pytest.raises(TypeError, match="SELECT"):
        ages_after(change)


def test_two_put_off_changes_to_one_row_both_count(ages_after):
    async def change(transaction):
        for _ in range(3):
            transaction.write_later(GROW, {"who": "bob"})

    assert ages_after(change)["bob"] == 33


def test_put_off_writes_keep_their_order_and_fail_together(ages_after):
    def setting(*ages):
        async def change(transaction):
            for who, age in ages:
                transaction.write_later(SET_AGE, {"who": who, "age": age})

        return change

    assert ages_after(setting(("alice", 1), ("bob", 0))) == {"alice": 1, "bob": 0}
    with pytest.raises(asyncpg.UniqueViolationError):
        ages_after(setting(("alice", 9), ("alice", 0)))
    assert ages_after(setting()) == {"alice": 1, "bob": 0}


def test_a_placeholder_inside_a_literal_stays_text(ages_after):
    async def change(transaction):
        transaction.only_if(text("SELECT 1 / :one"), {"one": 1})
        transaction.write_later(text("INSERT INTO pupils VALUES ('$1', :age)"), {"age": 5})

    assert ages_after(change)["$1"] == 5


def test_rows_that_name_different_columns_are_refused(ages_after):
    async def change(transaction):
        await transaction.for_each(pupils.insert(), [{"name": "carol"}, {"name": "di", "age": 4}])

    with pytest.raises(TypeError, match="same columns"):
        ages_after(change)


def test_no_two_lanes_are_one():
    assert len(Lane) == len(Lane.__members__)
