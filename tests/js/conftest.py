import os
import re
import shutil
from datetime import UTC, datetime

import pytest

from tests.console.conftest import browser as browser
from tests.js.tools import Site
from tests.support.module_server import module_server
from tests.support.servers import ROOT


@pytest.fixture(scope="module", autouse=True)
def _node():
    if not (shutil.which("node") and (ROOT / "client-js/dist").is_dir()):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("The TypeScript package's tests need Node.js 20.19 or later, and `make test`.")


@pytest.fixture(autouse=True)
def _real_time(clock):
    """A body checks a verdict's expiry by its own clock."""
    clock.set(datetime.now(UTC))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as running:
        yield running


@pytest.fixture(scope="module")
def mind(request, site):
    """A server that the site's pages may call."""
    with module_server(request, cors_origins=site.url) as server:
        yield server


@pytest.fixture
def tab(browser):
    """Fails the test on a script error, or on a request that would leave this machine."""
    errors = []

    def refuse(route):
        errors.append(route.request.url)
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.on("weberror", lambda failure: errors.append(failure.error))
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), refuse)
        yield context.new_page()
    assert not errors
