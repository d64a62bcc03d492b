"""Holding a conversation, below the API."""

from datetime import timedelta

import asyncpg
import pytest

from app.adapters import metered
from app.adapters.ports import Usage
from app.conversations.store import messages
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message
from app.conversations.turns import lease, lifecycle
from app.personas import service as persona_service
from app.personas.schemas import PersonaCreate
from app.registry import usage, usage_reports
from tests.support.db.database import with_runtime
from tests.support.db.postgres import fetch_value


@pytest.fixture
def after(database_url, model, script):
    """Runs each step in a transaction of its own, and the last on a fresh read."""

    def run(*steps):
        async def work(runtime):
            async with runtime.database.transaction() as transaction:
                mira = PersonaCreate(id="mira", display_name="Mira", biography="She mends books.")
                await persona_service.create(runtime, transaction, mira)
            for step in steps[:-1]:
                await ConversationRef(runtime, "mira", "u").change(step, create=True)
            runtime.snapshots.clear()
            async with ConversationRef(runtime, "mira", "u").lock(create=True) as conversation:
                return await steps[-1](conversation, runtime)

        return with_runtime(database_url, model, work)

    return run


async def nothing(_conversation):
    pass


def waiting_turn(conversation, seconds):
    turn, at = conversation.new_turn("initiated"), conversation.now + timedelta(seconds=seconds)
    turn.progress.noticed_at = turn.progress.ready_at = at
    lifecycle.wait_until(turn, at)
    return turn


def test_changes_made_in_place_are_saved(after):
    async def change(conversation):
        conversation.row.unanswered_ids.append("m1")
        conversation.row.settings["user_name"] = "Sam"
        assert conversation.settings.user_name == "Sam"

    async def read(conversation, _):
        return conversation.row.unanswered_ids, conversation.row.settings

    assert after(nothing, change, read) == (["m1"], {"user_name": "Sam"})


def test_a_message_can_be_read_by_the_step_that_added_it(after):
    async def add_and_read(conversation, _=None):
        conversation.add_message(message := Message.new("u", "user", "hi", conversation.now))
        (found,) = await messages.by_ids(conversation.space, "u", [message.id])
        assert found.text == "hi"
        return len(await messages.since(conversation.space, "u", None, 10))

    assert after(nothing, add_and_read, add_and_read) == 2


def test_usage_recorded_twice_adds_up(after):
    async def record(conversation):
        for tokens in (3, 4):
            with metered.charging(metered.Tab("reply", "u")):
                metered.note_call("any", "", Usage(tokens, 1), is_failed=False)
                usage.record(conversation.space)

    def total(held, _):
        return usage_reports.total(held.space, "u")

    assert after(nothing, record, total) == Usage(7, 2)


@pytest.mark.parametrize("first", [0, 1])
def test_one_step_can_end_a_turn_and_start_another(after, first):
    ids = []

    async def start_one(conversation):
        ids.extend(waiting_turn(conversation, 3600).id for _ in range(2))
        lease._begin_planning(conversation, conversation.open_turn(ids[first]))

    async def swap(conversation):
        lifecycle.end(conversation, conversation.running, "cancelled")
        lease._begin_planning(conversation, conversation.open_turn(ids[1 - first]))

    async def running(conversation, _):
        return [(turn.id, turn.status) for turn in conversation.open_turns]

    assert after(start_one, swap, running) == [(ids[1 - first], "planning")]


def test_a_move_that_the_diagram_lacks_is_refused_in_code_and_in_the_table(after, database_url):
    async def skip_planning(conversation, _):
        turn = waiting_turn(conversation, 3600)
        with pytest.raises(RuntimeError, match="from waiting to delivering"):
            lifecycle.deliver_at(turn, conversation.now)

    after(skip_planning)

    for change in (
        *("status = 'completed'", "ended_at = now()", "status = 'planning'", "kind = 'dream'"),
        *("progress = '{}'", "status = 'delivering', wake_at = NULL", "lease_until = now()"),
    ):
        with pytest.raises(asyncpg.CheckViolationError):
            fetch_value(database_url, f"UPDATE offhours.turns SET {change}")


def test_next_due_is_the_earliest_alarm(after):
    times = []

    async def set_alarms(conversation):
        times.extend(waiting_turn(conversation, seconds).wake_at for seconds in (7200, 3600))

    assert after(set_alarms, lambda _, runtime: runtime.alarms.sweeper.next_due()) == times[1]
