"""The first release's client works with this server, and what it stored opens in this client."""

import json
import subprocess
import sys
from functools import partial

import pytest

from tests.support.npcs.body import command
from tests.support.servers import ROOT, clean_environment

FIRST_RELEASE = "5cec32d"
BOTH_PATHS = """
import asyncio, sys
from offhours_client import Offhours
from offhours_client.npc import InMemory, OpenAICortex, SetNpc, Store, process_npc
from offhours_client.npc.soul import export_soul
from offhours_client.npc.state import thaw

async def main(url, model):
    async with Offhours(url) as server, OpenAICortex(model, "scripted") as cortex:
        store, memory = Store(server), InMemory("words")
        for path in ("process", "three_call"):
            store.dispatch(SetNpc("brom", "A smith.", {}, "rpg"))
            verdict = await process_npc(store, None, "I am Wren.", cortex, memory, path=path)
            state = thaw(store.state.npc.by_id["brom"].state)
            print(verdict.dialogue, bool(verdict.signature), state)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def first_client(tmp_path_factory):
    done = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "client"], cwd=ROOT, capture_output=True
    )
    if done.returncode:
        pytest.skip("This copy has no git history to take the first release from.")
    folder = tmp_path_factory.mktemp("first")
    subprocess.run(["tar", "x"], input=done.stdout, cwd=folder, check=True)
    return folder / "client"


def test_a_released_program_completes_both_paths_on_either_client(
    server, model, script, first_client
):
    script["NpcAnswer"] = {"dialogue": "Lead on.", "action": {"type": "FOLLOW"}}
    for client in (first_client, ROOT / "client"):
        done = subprocess.run(
            [sys.executable, "-c", BOTH_PATHS, server.url, model.url],
            env=clean_environment() | {"PYTHONPATH": str(client)},
            capture_output=True,
            text=True,
        )
        assert (done.stdout, done.stderr) == ("Lead on. True {'following': True}\n" * 2, "")


@pytest.mark.slow  # The command loads the real embedding model.
def test_its_folder_and_soul_open_whole(server, model, script, first_client, tmp_path):
    new = partial(command, server, tmp_path)
    old = partial(new, client=first_client)
    scripted = ("--endpoint", model.url, "--model", "scripted")
    script["NpcAnswer"] = "Hm."
    first = ("--persona", "A smith.", "--state", '{"gold": 3}', "--say", "My name is Wren.")
    assert old("npc", "brom", *first, *scripted).stdout == "brom: Hm.\n"
    assert old("soul", "export", "brom", "old.json").returncode == 0
    assert "history" not in (tmp_path / "npcs/npcs.json").read_text()

    assert new("soul", "export", "brom", "new.json").returncode == 0
    souls = [json.loads((tmp_path / name).read_text()) for name in ("old.json", "new.json")]
    assert souls[0] == souls[1]
    assert new("soul", "import", "old.json", "--as", "twin").returncode == 0
    for npc in ("brom", "twin"):
        assert new("npc", npc, "--say", "What is my name?", *scripted).stderr == ""
        assert all(part in script.last_prompt("NpcAnswer") for part in ("Wren", "smith", "gold: 3"))
