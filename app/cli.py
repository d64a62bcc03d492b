"""The `offhours` command. Each subcommand imports what it needs, so that `--help` is instant."""

import gc
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer
from rich.console import Console

from app.kit.errors import SetupError
from app.kit.logs import configure_logs

if TYPE_CHECKING:
    from app.config import Config

cli = typer.Typer(
    help="AI personas that have a life outside the chat.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="Beyond loopback, a key must be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
    demo: Annotated[bool, typer.Option("--demo", help="Create a sample persona.")] = False,
    processes: Annotated[
        int | None, typer.Option(min=1, max=256, help="One for each core.")
    ] = None,
) -> None:
    """Migrate, then run the API and the workers."""
    from app.commands import server, supervisor, welcome

    config = _configure()
    if (count := processes or config.processes) > 1:
        supervisor.serve(config, host, port, count, demo=demo)
    else:
        server.serve(config, host, port, welcome.greeter(config, demo=demo))


@cli.command()
def worker(
    host: Annotated[str, typer.Option(help="Beyond loopback, a key must be set.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For metrics and health.")
    ] = None,
) -> None:
    """Run the workers alone, beside servers on the same database."""
    from app.commands import server, welcome
    from app.main import create_worker_app

    config = _configure()
    if port is None:
        server.work(config)
    else:
        server.serve(config, host, port, welcome.greeter(config, demo=False), create_worker_app)


@cli.command()
def migrate() -> None:
    """Bring the shared schema and every persona's space up to date."""
    from app.commands.server import run_loop
    from app.db import migrations
    from app.wiring.backends import start_database
    from app.wiring.services import open_database

    async def upgrade(url: str) -> None:
        async with open_database(config, url) as database:
            typer.echo(f"Up to date. Spaces migrated: {await migrations.migrate(database)}.")

    config = _configure()
    with start_database(config) as url:
        run_loop(upgrade(url))


@cli.command()
def distribute() -> None:
    """On Citus, move the spaces that are still on its coordinator to its workers."""
    from app.commands.server import run_loop
    from app.db import citus, migrations
    from app.wiring.backends import start_database
    from app.wiring.services import open_database

    async def move(url: str) -> None:
        async with open_database(config, url) as database:
            await migrations.migrate(database)
            typer.echo(f"Spaces moved: {await citus.distribute_all(database)}.")

    config = _configure()
    with start_database(config) as url:
        run_loop(move(url))


@cli.command(hidden=True)
def install_postgres(for_tests: bool = False) -> None:
    """For the Makefile. Tests need the embedded database, whatever the settings are."""
    from app.db.embedded.account import Account
    from app.db.embedded.cluster import Cluster
    from app.db.embedded.programs import ensure_installed

    config = _configure()
    cache_dir, cluster = config.cache_dir.resolve(), Cluster(config.data_dir)
    try:
        if for_tests:
            ensure_installed(cache_dir, Account.for_new_cluster(), major=None)
        elif config.database_url is None:
            ensure_installed(cache_dir, Account.for_cluster(cluster.folder), cluster.major())
    except OSError as error:
        raise SetupError(str(error)) from None


@cli.command()
def doctor() -> None:
    """Check the database and the models, and then a whole turn."""
    from app.commands.doctor import examine

    raise typer.Exit(0 if examine(_configure()) else 1)


@cli.command()
def fetch_model(
    model: Annotated[str | None, typer.Argument(help="A hub's name. The default is ours.")] = None,
) -> None:
    """Download a local model, convert it if need be, and print the path of its file."""
    from app.adapters.local.weights import find_weights

    config = _configure()
    typer.echo(find_weights(model or config.local_model, config.cache_dir))


@cli.command()
def simulate(
    definitions: Annotated[
        list[Path],
        typer.Argument(help="A persona's definition: JSON or TOML. Several share a room."),
    ],
    out: Annotated[Path, typer.Option(help="For report.html and events.jsonl.")] = Path(
        "simulation"
    ),
    days: Annotated[int, typer.Option(min=1, max=3660)] = 14,
    user: Annotated[Path | None, typer.Option(help="A script, or whom a model plays.")] = None,
    room: Annotated[Path | None, typer.Option(help="A group chat's title and people.")] = None,
    start: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The first day. Today by default.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For delays and times. A model has its own.")] = 0,
) -> None:
    """Live through some days with one user or in a room, in minutes, and write a report."""
    from app.commands.simulation import inputs, run
    from app.definitions.schemas import Definition

    is_a_room = bool(room or definitions[1:])
    if user and is_a_room:
        raise SetupError("--user is for one persona's own chat. List a room's people with --room.")
    personas = [inputs.read(path, Definition) for path in definitions]
    company: inputs.User | inputs.Room
    if is_a_room:
        company = inputs.read(room, inputs.Room) if room else inputs.Room()
    else:
        company = inputs.read(user, inputs.User) if user else inputs.User()
    first = (start or datetime.now(ZoneInfo(personas[0].timezone))).date()
    if not 1970 <= first.year <= 2900:
        raise SetupError("--start must be between the years 1970 and 2900.")
    dates = [first + timedelta(days=offset) for offset in range(days)]
    run.simulate(_configure(), personas, company, dates, seed, out)
    typer.echo(f"Wrote {out / 'report.html'} and {out / 'events.jsonl'}.")


def _configure() -> "Config":
    from app.config import load_config

    config = load_config()
    configure_logs(config.log_level)
    return config


def main() -> None:
    # A start makes a great many objects that all stay, and collecting them only slows it.
    gc.set_threshold(100_000)
    try:
        cli()
    except SetupError as error:
        Console(stderr=True, soft_wrap=True).print(str(error), style="red", markup=False)
        raise SystemExit(1) from None
