from random import Random
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from app.db.database import Database
from app.jobs.attempts import Retries
from app.kit.errors import UnavailableError
from tests.support.api import Persona
from tests.support.db.database import with_database
from tests.support.db.postgres import fetch_value
from tests.support.media.samples import photo
from tests.support.servers import eventually

TOKEN = "SELECT token FROM offhours.claims WHERE arguments LIKE '%' || $1 || '%'"
END_JOB = "DELETE FROM offhours.pgqueuer WHERE convert_from(payload, 'UTF8') LIKE '%' || $1 || '%'"


def test_work_that_has_lost_its_job_is_begun_again_and_other_work_is_left(start_server, script):
    server = start_server()
    url, persona = server.settings["database_url"], Persona.create(server)
    lost, kept = persona.chat("lost"), persona.chat("kept")
    with script.holding("Description"):
        for chat in (lost, kept):
            chat.send_file(photo(), wait=0)
        before = eventually(lambda: fetch_value(url, TOKEN, "lost"))
        untouched = eventually(lambda: fetch_value(url, TOKEN, "kept"))
        fetch_value(url, END_JOB, "lost")  # As a run that thaws after a takeover does.

        eventually(lambda: fetch_value(url, TOKEN, "lost") not in (before, None))

        assert fetch_value(url, TOKEN, "kept") == untouched
    eventually(lambda: lost.messages("user")[0]["attachments"][0]["description"])


@pytest.mark.anyio
async def test_attempts_that_the_database_cut_short_are_not_taken_for_crashes():
    claim = SimpleNamespace(attempts=1, give_up=AsyncMock())
    retries, work = Retries(3, 0, Random(0)), AsyncMock(side_effect=UnavailableError("a", "b"))
    with pytest.raises(UnavailableError):
        await retries.attempt(claim, work, "test")

    claim.attempts, work.side_effect = 20, None
    await retries.attempt(claim, work, "test")
    assert (work.await_count, claim.give_up.await_count) == (2, 0)
    await Retries(3, 0, Random(0)).attempt(claim, work, "test")
    assert (work.await_count, claim.give_up.await_count) == (2, 1)


@pytest.mark.parametrize(("uptime", "is_tried"), [(60, True), (86_400, False)])
@pytest.mark.anyio
async def test_a_new_process_learns_of_an_outage_from_the_database(uptime, is_tried):
    claim, work = SimpleNamespace(attempts=20, give_up=AsyncMock()), AsyncMock()
    await Retries(3, 0, Random(0), AsyncMock(return_value=uptime)).attempt(claim, work, "test")
    assert (work.called, claim.give_up.called) == (is_tried, not is_tried)


def test_the_database_says_how_long_it_has_been_up(database_url):
    started_at = fetch_value(database_url, "SELECT pg_postmaster_start_time()")
    uptime = with_database(database_url, Database.seconds_since_start)
    assert 0 < uptime < (fetch_value(database_url, "SELECT now()") - started_at).total_seconds()
