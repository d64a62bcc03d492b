"""Failures that the shared scenarios do not reach: a game's own engines, disks and downloads."""

import asyncio
import threading

import httpx
import pytest
from offhours_client import NpcError, Offhours, UnreachableError, transport
from offhours_client.npc import (
    InMemory,
    LanceMemory,
    LocalCortex,
    Store,
    UpdateNpcState,
    load_cortex,
    process_npc,
    snapshot,
)
from offhours_client.npc.cortex import loading, local_cortex

from tests.support.npcs.body import OPENS, bag_of_words, guard
from tests.support.scripted_model import Raw, completion

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def body(server, model, script):
    script["NpcAnswer"] = OPENS
    async with guard(server, model, tollPaid=True) as store_and_cortex:
        yield store_and_cortex


class DiskFullError(Exception):
    pass


class Notebook:
    """A game's own engine, with only the three methods that a turn needs."""

    def __init__(self):
        self.kept, self.is_full = {}, True

    async def recall(self, npc_id, query, limit, threshold):
        return await self.all(npc_id)

    async def all(self, npc_id):
        return list(self.kept.values())

    async def store(self, npc_id, memories):
        self.kept |= {memory.identity: memory for memory in memories}
        if self.is_full:
            raise DiskFullError


async def test_what_an_engine_cannot_remove_is_never_read_again(body, script):
    (store, cortex), memory = body, Notebook()
    before = await snapshot(store, memory)
    with pytest.raises(DiskFullError) as failure:
        await process_npc(store, "brom", "Open up for Wren.", cortex, memory)
    assert "memories" in failure.value.player_message
    assert memory.kept and await snapshot(store, memory) == before

    memory.is_full = False
    await process_npc(store, "brom", "Open up.", cortex, memory)
    assert "Wren" not in script.last_prompt("NpcAnswer")
    heard, deed = (await snapshot(store, memory))["memories"]["brom"][::-1]
    assert heard["text"].endswith('"Open up."') and "OPEN_GATE" in deed["text"]


@pytest.mark.parametrize("event", ["cancelled", "stale"])
async def test_a_write_to_disk_is_taken_back(body, tmp_path, event):
    store, cortex = body
    loop = asyncio.get_running_loop()
    dies = UpdateNpcState("brom", {"dead": True})

    class Disk(LanceMemory):
        async def _new_rows(self, *given):
            rows = await super()._new_rows(*given)
            if rows:  # It comes to pass once the write has been handed to its thread.
                loop.call_soon(
                    turn.cancel if event == "cancelled" else lambda: store.dispatch(dies)
                )
            return rows

    memory = Disk(tmp_path, bag_of_words)
    turn = asyncio.create_task(process_npc(store, "brom", "Open up.", cortex, memory))
    await asyncio.wait([turn])
    assert turn.cancelled() if event == "cancelled" else turn.result().is_stale
    assert "gateOpen" not in store.state.npc.by_id["brom"].state
    assert await LanceMemory(tmp_path, bag_of_words).all("brom") == []


async def test_a_hung_turn_holds_up_neither_a_save_nor_a_turn_with_a_time_limit(body):
    (store, cortex), asked, release = body, threading.Event(), threading.Event()

    def hang(text):
        asked.set()
        release.wait(60)
        return [1.0]

    memory = InMemory(hang)
    hung = asyncio.create_task(process_npc(store, "brom", "Hello.", cortex, memory))
    await asyncio.to_thread(asked.wait, 60)
    assert (await snapshot(store, memory))["npcs"]
    with pytest.raises(NpcError, match=r"time limit of 0\.01 s"):
        await process_npc(store, "brom", "Open up.", cortex, timeout=0.01)
    hung.cancel()
    assert (await process_npc(store, "brom", "Open up.", cortex)).valid
    release.set()


async def test_a_stalled_download_fails_and_the_next_load_joins_it(monkeypatch):
    store, begun, release = Store(None), [], threading.Event()

    def stall(model, on_progress):
        begun.append(model)
        release.wait(60)
        raise NpcError("The line is down.")

    monkeypatch.setattr(local_cortex, "find_weights", stall)
    async with LocalCortex() as cortex:
        with monkeypatch.context() as patch, pytest.raises(NpcError, match="time limit"):
            patch.setattr(loading, "_SECONDS_WITHOUT_PROGRESS", 0.05)
            await load_cortex(store, cortex)
        assert store.state.cortex.status == "failed"
        asyncio.get_running_loop().call_soon(release.set)
        with pytest.raises(NpcError, match="line is down"):
            await load_cortex(store, cortex)
    assert len(begun) == 1


async def test_an_answer_must_come_to_a_good_end(body, script):
    store, cortex = body
    last = 'data: {"choices": [{"delta": {"content": "No."}, "finish_reason": "stop"}]}\n\n'
    script["NpcAnswer"] = Raw(200, last, {"Content-Type": "text/event-stream"})
    assert (await process_npc(store, "brom", "Hello.", cortex, on_speech=len)).speech == "No."
    script["NpcAnswer"] = completion("It's yours. Mind the", "error")
    with pytest.raises(NpcError, match="cut off"):
        await process_npc(store, "brom", "Hello.", cortex)


async def test_a_proxy_with_no_server_behind_it_is_told_of_in_plain_words(monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_SECONDS", ())
    proxy = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(502)))
    async with Offhours(http=proxy) as server:
        with pytest.raises(UnreachableError, match=r"does not answer.*502") as failure:
            await process_npc(Store(server), "brom", "Hello.", LocalCortex())
    assert failure.value.player_message == "The game's server cannot be reached."
