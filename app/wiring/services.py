"""Assembling the runtime, and starting its workers."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from random import Random

from app.adapters.holidays_calendar import holidays_on
from app.availability import jobs as availability_jobs
from app.channels.models import CHANNELS
from app.channels.webhooks.models import WEBHOOKS
from app.config import Config, reveal
from app.conversations import jobs as conversation_jobs
from app.db.database import Database
from app.db.migrations import SpaceTemplate, migrate
from app.db.signing_key import load_signer
from app.events import jobs as event_jobs
from app.imports import jobs as import_jobs
from app.insights import store as insights
from app.jobs.alarms import Alarms
from app.jobs.attempts import Retries
from app.jobs.catalog import Chore, Job
from app.jobs.sweeping import Sweeper
from app.jobs.worker import Worker
from app.kit.clock import Clocks
from app.kit.metrics import Metrics
from app.life import jobs as life_jobs
from app.memory import jobs as memory_jobs
from app.people import jobs as people_jobs
from app.personas import jobs as persona_jobs
from app.registry import claims, passes, usage_days
from app.rewording import jobs as rewording_jobs
from app.rooms import jobs as room_jobs
from app.runtime import Runtime
from app.schedules import jobs as schedule_jobs
from app.wiring.backends import Backends
from app.wiring.care import connect_care
from app.wiring.models import connect_models
from app.wiring.tool_servers import connect_tool_servers

_PASSES = availability_jobs.PASSES | conversation_jobs.PASSES | rewording_jobs.PASSES
_HANDLERS = (
    availability_jobs.HANDLERS
    | claims.HANDLERS
    | conversation_jobs.HANDLERS
    | import_jobs.HANDLERS
    | life_jobs.HANDLERS
    | memory_jobs.HANDLERS
    | people_jobs.HANDLERS
    | persona_jobs.HANDLERS
    | rewording_jobs.HANDLERS
    | room_jobs.HANDLERS
    | schedule_jobs.HANDLERS
    | {Job.PASS_OVER_CONVERSATIONS: partial(passes.carry_on, _PASSES)}
)
ALARMS = availability_jobs.ALARMS + claims.ALARMS + conversation_jobs.ALARMS + life_jobs.ALARMS
ALARMS += room_jobs.ALARMS
_CHORES = conversation_jobs.CHORES + event_jobs.CHORES + memory_jobs.CHORES + schedule_jobs.CHORES
_CHORES += [*claims.CHORES, *import_jobs.CHORES, *people_jobs.CHORES]
_CHORES += [Chore(600, ledger.prune) for ledger in (WEBHOOKS, CHANNELS)]
_CHORES += insights.CHORES + room_jobs.CHORES + usage_days.CHORES


@asynccontextmanager
async def open_database(config: Config, url: str) -> AsyncIterator[Database]:
    database = Database(
        url, pool_size=config.database_pool_size, direct_url=reveal(config.direct_database_url)
    )
    try:
        await database.check_connection()
        yield database
    finally:
        await database.close()


@asynccontextmanager
async def run_workers(
    config: Config, backends: Backends, clocks: Clocks, *, only_own: bool = False
) -> AsyncIterator[Runtime]:
    """Migrate, then work until the block ends. `only_own` leaves others' turns and jobs alone."""
    async with AsyncExitStack() as closing:
        database = await closing.enter_async_context(open_database(config, backends.database_url))
        await migrate(database)
        metrics, random, signer = Metrics(), Random(), await load_signer(database)
        models = connect_models(config, backends, metrics, signer, closing)
        uptime = database.seconds_since_start if config.database_url else None
        runtime = Runtime(
            database=database,
            space_template=SpaceTemplate.render(),
            alarms=Alarms(Sweeper(database, clocks, ALARMS), clocks.story, models.room),
            retries=Retries(config.model_attempts, config.retry_seconds, random, uptime),
            models=models,
            tool_servers=connect_tool_servers(config, closing),
            special_dates=holidays_on,
            config=config,
            screen=connect_care(config, backends.classifier),
            metrics=metrics,
            signer=signer,
            clocks=clocks,
            random=random,
        )
        handlers = {job: partial(handler, runtime) for job, handler in _HANDLERS.items()}
        chores = [Chore(chore.every_seconds, partial(chore.run, runtime)) for chore in _CHORES]
        worker = Worker(database, handlers, chores, partial(_is_busy, runtime))
        if not only_own:
            await closing.enter_async_context(worker.running())
        async with runtime.alarms.ringing(handlers, None if only_own else config.sweep_seconds):
            yield runtime


def _is_busy(runtime: Runtime) -> bool:
    return runtime.database.turnstile.is_crowded or runtime.alarms.is_planning_behind
