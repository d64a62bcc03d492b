"""A real server on a scratch database, with whichever model the environment configures."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dotenv import dotenv_values

from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.servers import Server

_NOT_PASSED_ON = ("OFFHOURS_DATABASE_URL", "OFFHOURS_DIRECT_DATABASE_URL", "OFFHOURS_API_KEYS")


@contextmanager
def configured_server(**settings: object) -> Iterator[Server]:
    inherited = {
        name: value
        for name, value in {**dotenv_values(".env"), **os.environ}.items()
        if name.startswith(("OPENAI_", "OFFHOURS_")) and name not in _NOT_PASSED_ON
    }
    with (
        postgres_server() as postgres,
        temporary_database(postgres) as url,
        tempfile.TemporaryDirectory() as folder,
    ):
        server = Server(Path(folder), **inherited, database_url=url, **settings)
        try:
            yield server.start(seconds=1800)
        finally:
            server.stop()
