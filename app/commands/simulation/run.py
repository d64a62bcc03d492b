"""`offhours simulate`: the server's own workers, on a scratch database."""

import asyncio
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from random import Random
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import asyncpg
from rich.console import Console
from rich.progress import Progress

from app.commands.server import run_loop
from app.commands.simulation import report
from app.commands.simulation.chats import InARoom, WithOneUser
from app.commands.simulation.inputs import Room, User
from app.commands.simulation.story import StoppedError, Story, StoryClock
from app.commands.simulation.users import Player
from app.config import Config, reveal
from app.db.connections import CONNECTION_ERRORS
from app.db.urls import to_dsn
from app.definitions.schemas import Definition
from app.kit.clock import Clocks, SystemClock
from app.kit.errors import InvalidError, SetupError
from app.registry.settings import SettingsChange
from app.rooms.schemas import MOST_PERSONAS
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.dates.wording import say_day
from app.wiring.backends import Backends, load_backends, start_chat, start_database
from app.wiring.services import run_workers


def simulate(
    config: Config,
    definitions: list[Definition],
    company: User | Room,
    days: list[date],
    seed: int,
    out: Path,
) -> None:
    personas = _by_id(definitions) if isinstance(company, Room) else {"simulated": definitions[0]}
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "events.jsonl").touch()
    except OSError as error:
        raise SetupError(f"Cannot write to {out}: {error.strerror}.") from None
    # The limit goes by wall time, in which a fortnight's messages take seconds.
    changes = {"messages_per_minute": 10**9, "direct_database_url": None, "retention_days": 36_500}
    with _scratch_database(config) as url, start_chat(config) as chat:
        backends = load_backends(config, url, chat)
        config = config.model_copy(update=changes)
        run_loop(_live(config, backends, personas, company, days, seed, out))


async def _live(
    config: Config,
    backends: Backends,
    personas: dict[str, Definition],
    company: User | Room,
    days: list[date],
    seed: int,
    out: Path,
) -> None:
    """The days are those of the first persona."""
    first, random = next(iter(personas.values())), Random(seed)
    given = company.settings.timezone or (company.timezone if isinstance(company, User) else None)
    hers, theirs = (
        ZoneInfo(first.timezone),
        ZoneInfo(given or first.settings.timezone or first.timezone),
    )
    everyones = [theirs, *(ZoneInfo(one.timezone) for one in personas.values())]
    clock = StoryClock(min(instant_at(days[0], 0, zone) for zone in everyones))
    people = company.people if isinstance(company, Room) else [company]
    players = [Player(person, theirs, days, random) for person in people]
    console, stopped = Console(stderr=True), None
    async with run_workers(config, backends, Clocks(clock, SystemClock())) as runtime:
        runtime.random.seed(seed)
        story: Story
        if isinstance(company, Room):
            story = InARoom(runtime, clock, personas, players, room=company, random=random)
        else:
            story = WithOneUser(runtime, clock, personas, players, settings=_settings_of(company))
        try:
            await story.begin()
        except (StoppedError, InvalidError) as error:
            raise SetupError(str(error)) from None
        try:
            with Progress(console=console, transient=True) as progress:
                for number, day in enumerate(progress.track(days, description="Living"), 1):
                    zones = everyones if day == days[-1] else [hers]
                    end = max(instant_at(day, DAY_MINUTES, zone) for zone in zones)
                    before = len(story.chat)
                    await story.live_through(day, end)
                    count = len(story.chat) - before
                    console.print(f"Day {number} of {len(days)}, {say_day(day)}: {count} messages")
        except StoppedError as error:
            stopped = str(error)
        await report.write(story, days, stopped, out)
    if stopped:
        raise SetupError(f"{stopped} {out / 'report.html'} shows the story until then.")


def _by_id(definitions: list[Definition]) -> dict[str, Definition]:
    if len(definitions) > MOST_PERSONAS:
        raise SetupError(f"A room has {MOST_PERSONAS} personas at most.")
    ids = [one.id or f"simulated{number}" for number, one in enumerate(definitions, 1)]
    if repeated := [id_ for id_ in ids if ids.count(id_) > 1]:
        raise SetupError(f"Two of the definitions have the id {repeated[0]!r}.")
    return dict(zip(ids, definitions, strict=True))


def _settings_of(user: User) -> SettingsChange:
    own = {"user_name": user.name} | ({"timezone": user.timezone} if user.timezone else {})
    return SettingsChange(**own | user.settings.model_dump(exclude_unset=True))


@contextmanager
def _scratch_database(config: Config) -> Iterator[str]:
    """Beside the configured database, or in an embedded cluster of its own."""
    if not (url := reveal(config.direct_database_url or config.database_url)):
        with (
            tempfile.TemporaryDirectory(prefix="offhours-simulation-") as folder,
            start_database(config.model_copy(update={"data_dir": Path(folder)})) as embedded,
        ):
            yield embedded
        return
    name, parts = f"offhours_simulation_{secrets.token_hex(6)}", urlsplit(dsn := to_dsn(url))
    try:
        asyncio.run(_execute(dsn, f"CREATE DATABASE {name}"))
    except (*CONNECTION_ERRORS, ValueError) as error:
        raise SetupError(
            f"Cannot make a scratch database ({type(error).__name__}). The role needs CREATEDB."
            " Without OFFHOURS_DATABASE_URL, an embedded one is used."
        ) from None
    try:
        yield f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}"
    finally:
        asyncio.run(_execute(dsn, f"DROP DATABASE {name} WITH (FORCE)"))


async def _execute(dsn: str, statement: str) -> None:
    connection = await asyncpg.connect(dsn)
    try:
        await connection.execute(statement)
    finally:
        await connection.close()
