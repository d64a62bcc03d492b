"""An NPC's body, against a real server and the scripted model."""

import subprocess
import sys
from contextlib import asynccontextmanager

from offhours_client import Offhours
from offhours_client.npc import OpenAICortex, SetNpc, Store, put_ruleset

from examples.gate_guard import RULES
from tests.support.servers import ROOT, clean_environment

OPENS = {"dialogue": "In you go.", "action": {"type": "OPEN_GATE"}}


@asynccontextmanager
async def guard(server, model, **state):
    """A store whose active NPC is a gate guard, and a cortex."""
    async with Offhours(server.url) as client, OpenAICortex(model.url, "scripted") as cortex:
        store = Store(client)
        await put_ruleset(store, "gate", RULES)
        store.dispatch(SetNpc("brom", "Brom, a guard.", state, "gate"))
        try:
            yield store, cortex
        finally:
            await client.mind.delete_ruleset("gate")


def command(server, folder, *arguments, typed=""):
    """`offhours-client`, in a process of its own."""
    program = "import sys; from offhours_client.cli import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, "--url", server.url, *arguments],
        cwd=folder,
        env=clean_environment() | {"PYTHONPATH": str(ROOT / "client")},
        input=typed,
        capture_output=True,
        text=True,
    )
