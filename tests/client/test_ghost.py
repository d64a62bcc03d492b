import json

import pytest
from offhours_client import NpcError
from offhours_client.npc import InMemory, Memory, read_suite, run_ghost

from tests.support.npcs.body import OPENS, guard

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def suite_of(folder, *steps):
    (folder / "suite.json").write_text(json.dumps({"steps": steps}), "utf-16")
    return read_suite(folder / "suite.json")


async def test_a_ghost_plays_a_copy(server, model, script, tmp_path):
    script["NpcAnswer"], memory, progress = OPENS, InMemory("words"), set()
    await memory.store("brom", [Memory("The gate creaks.")])
    opened = {"action": "OPEN_GATE", "dialogueContains": "in YOU", "state": {"gateOpen": True}}
    suite = suite_of(
        tmp_path,
        {"observation": "Open the gate.", "expect": {"valid": False, "action": None}},
        {"observation": "Open the gate.", "state": {"tollPaid": True}, "expect": opened},
    )
    async with guard(server, model) as (store, cortex):
        before = store.state.npc
        store.subscribe(lambda state: progress.add(len(state.ghost.results)))
        ghost = await run_ghost(store, suite, cortex, memory, scratch=InMemory("words"))
    assert (ghost.status, ghost.total, progress) == ("passed", 2, {0, 1, 2})
    assert "creaks" in script.last_prompt("NpcAnswer")
    assert store.state.npc == before and len(await memory.all("brom")) == 1


async def test_every_expectation_can_fail(server, model, script, tmp_path):
    script["NpcAnswer"] = OPENS
    wrong = {
        "valid": False,
        "action": None,
        "dialogueContains": ["halt"],
        "dialogueLacks": "go",
        "state": {"gateOpen": False},
    }
    suite = suite_of(tmp_path, {"observation": "Hello.", "expect": wrong})
    async with guard(server, model, tollPaid=True) as (store, cortex):
        ghost = await run_ghost(store, suite, cortex, scratch=InMemory("words"))
    assert (ghost.status, len(ghost.results[0].failures)) == ("failed", len(wrong))


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([], "no steps"),
        (["Hi"], "Step 1 .* must be an object"),
        ([{}], "lacks 'observation'"),
        ([{"observation": "Hi", "expect": {"acton": None}}], "unknown field 'acton'"),
        ([{"observation": "Hi", "expect": {"valid": "no"}}], "true or false"),
        ([{"observation": "Hi", "expect": {"dialogueLacks": [1]}}], "must be text"),
    ],
)
def test_a_bad_suite_names_the_cause(tmp_path, steps, cause):
    with pytest.raises(NpcError, match=cause):
        suite_of(tmp_path, *steps)
