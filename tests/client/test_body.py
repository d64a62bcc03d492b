import sys

import pytest
from offhours_client import NpcError
from offhours_client.npc import (
    InMemory,
    LanceMemory,
    LocalCortex,
    Memory,
    Store,
    process_npc,
    validate_action,
)

from examples import gate_guard
from tests.support.npcs.body import OPENS, guard
from tests.support.scripted_model import Raw

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


both_paths = pytest.mark.parametrize("path", ["process", "three_call"])


@both_paths
async def test_a_valid_verdict_is_applied_and_remembered(server, model, script, path):
    script["NpcAnswer"], memory, statuses = OPENS, InMemory("words"), []
    async with guard(server, model, tollPaid=True) as (store, cortex):
        before = store.state
        store.subscribe(lambda state: statuses.append(state.cortex.status))
        await process_npc(store, None, "My name is Wren.", cortex, memory, path=path)
        verdict = await process_npc(store, None, "What is my name?", cortex, memory, path=path)

    state, npc = store.state, store.state.npc.by_id["brom"]
    assert verdict.signature
    assert npc.state == {"tollPaid": True, "gateOpen": True}
    assert before.npc.by_id["brom"].state == {"tollPaid": True}
    assert (npc.last_action["type"], len(npc.history)) == ("OPEN_GATE", 4)
    run = list(state.directive.runs.values())[-1]
    assert (run.status, run.prompt) == ("completed", script.last_prompt("NpcAnswer"))
    assert "Wren" in run.prompt and "Brom, a guard." in run.prompt
    assert "Wren" in state.memory.recalled[0].text
    assert "What is my name?" in state.memory.stored[0].text
    assert list(dict.fromkeys(statuses)) == ["idle", "loading", "ready", "thinking"]


@both_paths
async def test_a_body_needs_no_memory_engine(server, model, script, path):
    script["NpcAnswer"] = "Move along."
    async with guard(server, model) as (store, cortex):
        verdict = await process_npc(store, "brom", "Hello.", cortex, path=path)
    assert (verdict.valid, verdict.dialogue, verdict.memory_store) == (True, "Move along.", ())


@both_paths
async def test_a_refused_action_leaves_only_what_was_said(server, model, script, path):
    script["NpcAnswer"], memory = OPENS, InMemory("words")
    async with guard(server, model, tollPaid=False) as (store, cortex):
        verdict = await process_npc(store, None, "Open up!", cortex, memory, path=path)
    npc = store.state.npc.by_id["brom"]
    assert not verdict.valid and "tollPaid" in npc.block_reason
    assert (npc.state, npc.last_action) == ({"tollPaid": False}, None)
    assert verdict.refused_action == OPENS["action"] and verdict.speech != OPENS["dialogue"]
    assert [line.text for line in npc.history] == ["Open up!", verdict.speech]
    assert [item.text for item in await memory.all("brom")] == ['The player said: "Open up!"']


async def test_the_bridge_holds_the_rules_and_the_last_validation(server, model):
    async with guard(server, model, tollPaid=False) as (store, _):
        await validate_action(store, {"type": "OPEN_GATE"})
    assert "OPEN_GATE" in store.state.bridge.rulesets["gate"]
    assert "tollPaid" in store.state.bridge.last_validation.reason


async def test_errors_name_their_cause(server, model, script):
    async with guard(server, model) as (store, cortex):
        with pytest.raises(NpcError, match="npc_id"):
            await process_npc(Store(store.server), None, "Hello.", cortex)
        with pytest.raises(NpcError, match="text"):
            await process_npc(store, None, " ", cortex)
        for answer, cause in [
            (Raw(401, "Bad key"), "401: Bad key"),
            (Raw(200, "<p>"), "not a chat"),
        ]:
            script["NpcAnswer"] = answer
            with pytest.raises(NpcError, match=cause):
                await process_npc(store, None, "Hello.", cortex)
    assert store.state.cortex.status == "failed"
    assert {run.status for run in store.state.directive.runs.values()} == {"failed"}


async def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "bad.gguf").write_text("not a model")
    for name, cause in [("bad.gguf", "could not run"), ("absent.gguf", "neither a file")]:
        async with LocalCortex(tmp_path / name) as cortex:
            with pytest.raises(NpcError, match=cause):
                await cortex.load(print)


async def test_without_the_extras(monkeypatch, tmp_path):
    for module in ("lancedb", "xllamacpp", "fastembed"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NpcError, match=r"\[lancedb\]"):
        LanceMemory(tmp_path)
    with pytest.raises(NpcError, match=r"\[local\]"):
        await LocalCortex().load(print)
    memory = InMemory()
    await memory.store("brom", [Memory("a red hat"), Memory("rain")])
    assert [item.text for item in await memory.recall("brom", "Hat?", 5, 0.1)] == ["a red hat"]


@pytest.mark.parametrize("on_disk", [True, False])
async def test_each_npc_has_its_own_memories(tmp_path, on_disk):
    def embed(text):
        return [float("cat" in text), float("cat" not in text)]

    memory = LanceMemory(tmp_path, embed) if on_disk else InMemory(embed)
    odd_id, texts = "o'brien' OR '1'='1", ['it\'s a "cat"; --', *map(str, range(12))]
    assert await memory.recall(odd_id, "cat", 5, 0) == []
    await memory.store("other", [Memory("another cat")])
    for _ in range(2):
        await memory.store(odd_id, [Memory(text) for text in texts * 2])
    assert [item.text for item in await memory.all(odd_id)] == texts
    assert await memory.recall(odd_id, "cat", 5, 0.5) == [Memory(texts[0], similarity=1)]


async def test_the_gate_opens_only_once_the_toll_is_paid(server, model, script, capsys):
    script["NpcAnswer"] = OPENS
    async with guard(server, model) as (store, cortex):
        await gate_guard.play(store, cortex)
    lines = capsys.readouterr().out.splitlines()
    assert lines[2::3] == ["(The gate is shut.)", "(The gate is open.)"]
    assert [line == "Brom: In you go." for line in lines[1::3]] == [False, True]
    assert ["OPEN_GATE" in call.text for call in script.calls("NpcAnswer")] == [False, False, True]
