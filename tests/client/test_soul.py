import pytest
from offhours_client import NpcError
from offhours_client.npc import InMemory, Memory, Store, export_soul, import_soul

from tests.support.npcs.body import guard

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


MEMORIES = [Memory("Zoë owes a coin.", importance=1.0), Memory("It rained.")]


@pytest.fixture
async def exported(server, model, tmp_path):
    memory, path = InMemory("words"), tmp_path / "brom.json"
    await memory.store("brom", MEMORIES)
    async with guard(server, model, coins=3) as (store, _):
        await export_soul(store, "brom", path, memory)
        assert store.state.soul.status == "exported"
        yield store, path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
async def test_a_soul_moves_to_another_body(exported, encoding):
    store, path = exported
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    other, memory = Store(store.server), InMemory("words")
    await import_soul(other, path, memory)
    assert other.state.npc == store.state.npc
    assert await memory.all("brom") == MEMORIES
    assert other.state.soul.status == "imported"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"coins": 3', '"coins": 300', "has changed"),
        ("owes a coin", "owes nothing", "has changed"),
        ('"signature": "', '"signature": "x', "did not sign"),
        ('"coins": 3', '"coins": 300, "coins": 3', "given twice"),
        ('"coins": 3', '"coins": ', "not JSON.*line"),
    ],
)
async def test_an_edited_soul_is_not_imported(exported, old, new, cause):
    store, path = exported
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    other, memory = Store(store.server), InMemory("words")
    with pytest.raises(NpcError, match=cause):
        await import_soul(other, path, memory)
    assert other.state.soul.status == "rejected"
    assert not other.state.npc.by_id and not await memory.all("brom")
