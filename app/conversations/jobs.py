from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select

from app.conversations.changes.describing import describe
from app.conversations.configuring import refresh_person
from app.conversations.learning import learn, note_quiet
from app.conversations.models import conversations, traces, turns
from app.conversations.screening import screen
from app.conversations.store.attachments import prune_unsent
from app.conversations.store.holding import ConversationRef
from app.conversations.turns import pacing, waking
from app.conversations.turns.proactive import check_in
from app.db.tables import delete_unheld
from app.jobs.catalog import Alarm, Chore, Handler, Job
from app.kit.errors import NotFoundError
from app.registry.passes import Pass, Step
from app.registry.spaces import unless_erased
from app.runtime import Runtime


@unless_erased
async def retime_turns(runtime: Runtime, persona_id: str) -> None:
    """The persona's pace has changed, for every conversation that has none of its own."""
    under_way = (
        select(turns.c.conversation_id)
        .filter_by(persona_id=persona_id, ended_at=None)
        .where(turns.c.status.in_(["waiting", "delivering"]))
    )
    for (conversation_id,) in await runtime.database.rows(under_way.distinct()):
        with suppress(NotFoundError):
            async with ConversationRef(runtime, persona_id, conversation_id).lock() as conversation:
                if "pace" not in conversation.row.settings:
                    pacing.retime(conversation)


async def prune_traces(runtime: Runtime) -> None:
    expired = traces.c.created_at < runtime.clocks.wall.now() - runtime.config.retention
    await runtime.database.rows(delete_unheld(traces, expired))


def by_ref(
    work: Handler, refer: Callable[[Runtime, str, str], ConversationRef] = ConversationRef
) -> Handler:
    """For a job in one conversation, which is over if that has been erased."""

    async def handler(runtime: Runtime, persona_id: str, conversation_id: str, **ids: str) -> None:
        with suppress(NotFoundError):
            await work(refer(runtime, persona_id, conversation_id), **ids)

    return handler


_CONVERSATION = {"persona_id": conversations.c.persona_id, "conversation_id": conversations.c.id}
_TURN = {
    "persona_id": turns.c.persona_id,
    "conversation_id": turns.c.conversation_id,
    "turn_id": turns.c.id,
}
_SECOND = timedelta(seconds=1)

# A turn may be in a room, so `rooms/jobs.py` has the handlers that plan and deliver one.
HANDLERS: dict[Job, Handler] = {
    Job.CHECK_IN: by_ref(check_in),
    Job.NOTE_QUIET: by_ref(note_quiet),
    Job.LEARN: by_ref(learn),
    Job.WAKE_TURNS: waking.wake_turns,
    Job.RETIME_TURNS: retime_turns,
    Job.REFRESH_PERSON: refresh_person,
    Job.DESCRIBE: by_ref(describe),
    Job.SCREEN: by_ref(screen),
}
PASSES: dict[Pass, Step] = {
    Pass.DEFERRED_TURNS: waking.ring_deferred,
    Pass.CHECK_INS: waking.set_check_ins,
}
ALARMS = [
    Alarm(Job.DELIVER_TURN, turns.c.wake_at, _TURN, turns.c.status == "delivering", _SECOND),
    Alarm(Job.PLAN_TURN, turns.c.lease_until, _TURN, is_wall_time=True),
    Alarm(Job.PLAN_TURN, turns.c.wake_at, _TURN, turns.c.status == "waiting", _SECOND),
    Alarm(Job.PLAN_TURN, turns.c.wake_at, _TURN, turns.c.status == "scheduled"),
    Alarm(Job.PLAN_TURN, turns.c.wake_at, _TURN, turns.c.status == "deferred"),
    Alarm(Job.CHECK_IN, conversations.c.check_in_at, _CONVERSATION),
    Alarm(Job.NOTE_QUIET, conversations.c.learn_at, _CONVERSATION),
]
CHORES = [Chore(600, prune_traces), Chore(600, prune_unsent)]
