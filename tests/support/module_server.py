"""A server with settings of its own, for a module's tests to share."""

from contextlib import contextmanager

from tests.support.db.postgres import temporary_database
from tests.support.servers import QUICK_SWEEPS, Server, scripted

KEY = "the-operators-key"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@contextmanager
def module_server(request, **settings):
    names = ("postgres", "template", "model", "session_clock", "tmp_path_factory")
    postgres, template, model, clock, folders = map(request.getfixturevalue, names)
    with temporary_database(postgres, template) as url:
        settings = scripted(model) | QUICK_SWEEPS | {"database_url": url} | settings
        server = Server(folders.mktemp("server"), clock, **settings)
        try:
            server.start()
            if "api_keys" in settings:
                server.http.headers.update(bearer(settings["api_keys"]))
            yield server
        finally:
            server.stop()
        assert not [line for line in server.log.splitlines() if '"level": "error"' in line]
