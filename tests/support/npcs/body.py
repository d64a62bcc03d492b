"""An NPC's body, against a real server and the scripted model."""

import json
import re
import subprocess
import sys
import zlib
from collections import Counter
from contextlib import asynccontextmanager

from offhours_client import Offhours
from offhours_client.npc import OpenAICortex, SetNpc, Store, put_ruleset

from examples.gate_guard import RULES
from tests.support.scripted_model import Raw
from tests.support.servers import ROOT, clean_environment

OPENS = {"dialogue": "In you go.", "action": {"type": "OPEN_GATE"}}


def bag_of_words(text):
    """An embedder under which texts are alike when they share words."""
    counts = Counter(zlib.crc32(word.encode()) % 512 for word in re.findall(r"\w+", text.lower()))
    return [float(counts[place]) for place in range(512)]


def streamed(output, cut_after=None):
    """A model's answer, a letter at a time. With `cut_after`, it closes there without its end."""
    text = output if isinstance(output, str) else json.dumps(output)
    text = "".join(text.partition(cut_after)[:2]) if cut_after else text
    events = [json.dumps({"choices": [{"delta": {"content": letter}}]}) for letter in text]
    events += [] if cut_after else ['{"choices": []}', "[DONE]"]
    body = "".join(f"data: {event}\n\n" for event in events)
    return Raw(200, body, {"Content-Type": "text/event-stream"})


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


def command(server, folder, *arguments, typed="", client=ROOT / "client"):
    """`offhours-client`, in a process of its own."""
    program = "import sys; from offhours_client.cli import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, "--url", server.url, *arguments],
        cwd=folder,
        env=clean_environment() | {"PYTHONPATH": str(client)},
        input=typed,
        capture_output=True,
        text=True,
    )
