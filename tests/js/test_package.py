"""The packed package, in an empty project with none of the engines."""

import gzip
import re

import pytest

from tests.js.tools import bundle, run
from tests.support.api import Persona
from tests.support.servers import ROOT

pytestmark = pytest.mark.slow

CHAT, IN_NODE, _ = re.findall(
    r"(?s)```js\n(.*?)```", (ROOT / "client-js/README.md").read_text("utf-8")
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    run("npm", "pack", "--ignore-scripts", "--pack-destination", folder, cwd=ROOT / "client-js")
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--prefer-offline", "--no-audit", *folder.glob("*.tgz"), cwd=folder)
    return folder


def test_the_chat_example_runs_in_node_and_in_a_tab_and_is_small(project, mind, script, site, tab):
    Persona.create(mind, id="mira")
    example = CHAT.replace("http://127.0.0.1:8080", mind.url)
    (project / "chat.js").write_text(example)
    assert run("node", "chat.js", cwd=project).stdout == "hello!\n"

    (project / "chat.js").write_text(example.replace('"me"', '"tab"'))
    page = '<link rel="icon" href="data:,"><script type="module" src="./chat.js"></script>'
    (project / "index.html").write_text(page)
    bundle(project, site.folder / "chat")
    with tab.expect_console_message(lambda message: message.text == "hello!"):
        tab.goto(f"{site.url}/chat/")
    (built,) = (site.folder / "chat").glob("assets/*.js")
    print(size := len(gzip.compress(built.read_bytes())))
    assert size < 10_000


def test_a_missing_engine_is_named_and_the_command_is_installed(project, mind):
    (project / "npc.js").write_text(IN_NODE.replace("http://127.0.0.1:8080", mind.url))
    assert "npm install @lancedb/lancedb" in run("node", "npc.js", cwd=project, check=False).stderr
    assert (
        "Talk to the NPCs" in run("npx", "--no", "--", "offhours-client", "-h", cwd=project).stdout
    )
