import pytest

from tests.support.postgres import fetch_value
from tests.support.servers import eventually

_IS_SETTLED = """
    SELECT NOT EXISTS (SELECT FROM offhours.conversations WHERE learn_at <= $1)
       AND NOT EXISTS (SELECT FROM offhours.pgqueuer WHERE entrypoint = 'conversation.keep_up')
"""


@pytest.fixture
def go_quiet(server, clock):
    """Lets the exchange go quiet, and returns once learning has done all that is due."""

    def wait(seconds=61):
        clock.advance(seconds=seconds)
        eventually(lambda: fetch_value(server.settings["database_url"], _IS_SETTLED, clock.now()))

    return wait
