import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

NO_BACKGROUND_NETWORKING = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
THROW_ON_VIOLATION = """addEventListener("securitypolicyviolation", (event) => {
    throw new Error(`${event.violatedDirective} blocked ${event.blockedURI}`);
})"""

# The headless shell has the same engine, and opens no windows around it, so it takes far less CPU.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _PROGRAMS)), None)

expect.set_options(timeout=15_000)


# Not for the session: Playwright keeps an event loop running, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("The console's browser tests need `chromium` on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=NO_BACKGROUND_NETWORKING)


@pytest.fixture
def zone():
    return "UTC"


@pytest.fixture
def page(browser, zone):
    """Fails the test on a script error, a policy violation or a request to a second host."""
    errors, hosts = [], set()
    with browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id=zone) as context:
        context.set_default_timeout(15_000)
        context.add_init_script(THROW_ON_VIOLATION)
        context.on("weberror", lambda failure: errors.append(failure.error))
        context.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
        yield context.new_page()
    assert not errors
    assert len(hosts - {""}) == 1, hosts


@pytest.fixture
def visit(page):
    def go(persona, view="chat"):
        page.goto(f"{persona.server.url}/#/{persona.id}/{view}")

    return go
