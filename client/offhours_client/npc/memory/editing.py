"""What a game tells an NPC, or takes from it. Neither needs a model or the server."""

from offhours_client.errors import NpcError
from offhours_client.npc.actions import Forgot, SliceChanged
from offhours_client.npc.memory.guarded import GuardedMemory, rewritable
from offhours_client.npc.ports import Memory, MemoryEngine
from offhours_client.npc.scene import EVENT, GameTime, Speaker
from offhours_client.npc.state import Line, Npc
from offhours_client.npc.store import Store

_LONGEST_MEMORY = 8000


async def observe(
    store: Store,
    npc_id: str,
    text: str,
    memory: MemoryEngine,
    *,
    speaker: Speaker = EVENT,
    now: GameTime | None = None,
    importance: float = 0.75,
    shared: bool | None = None,
) -> Memory:
    """The NPC learns something, and says nothing. Only a player's words are private by default."""
    if memory is None:
        raise NpcError("Give a memory engine: the NPC has nowhere else to keep this.")
    if not text or not text.strip() or len(text) > _LONGEST_MEMORY:
        raise NpcError(
            f"Give the text that the NPC learns, in {_LONGEST_MEMORY} characters at most."
        )
    if not 0 <= importance <= 1:
        raise NpcError(f"Importance runs from 0 to 1, and {importance} is outside that.")
    name = speaker.name or ("The player" if speaker.kind == "player" else speaker.id)
    is_event = speaker.kind == "event"
    learned = Memory(
        text if is_event else f'{name} said: "{text}"',
        "event" if is_event else "observation",
        importance,
        speaker_id=speaker.id,
        shared=speaker.kind != "player" if shared is None else shared,
        at=now,
    )
    async with store.writing:
        await GuardedMemory(store, memory).store(npc_id, [learned])
    store.dispatch(SliceChanged("memory", {"stored": [learned]}))
    return learned


async def forget(
    store: Store,
    npc_id: str,
    memory: MemoryEngine | None = None,
    *,
    speaker_id: str | None = None,
    containing: str = "",
) -> int:
    """Everything, or what fits both filters, goes from its memories and its dialogue.

    Gives the number of memories that went.
    """
    engine = None if memory is None else GuardedMemory(store, rewritable(memory))

    def goes(source: str | None, *texts: str) -> bool:
        has_words = any(containing.casefold() in text.casefold() for text in texts)
        return has_words and speaker_id in (None, source)

    async with store.writing:
        history = store.state.npc.by_id.get(npc_id, Npc()).history
        # A line goes with its answer, which may repeat it in other words.
        left = [
            line
            for lines in _exchanges(history)
            if not goes(lines[0].partner.id if lines[0].partner else None, *(x.text for x in lines))
            for line in lines
        ]
        store.dispatch(Forgot(npc_id, tuple(left)))
        if engine is None:
            return 0
        before = await engine.all(npc_id)
        kept = [item for item in before if not goes(item.speaker_id, item.text)]
        await engine.replace(npc_id, kept)
    return len(before) - len(kept)


def _exchanges(history: tuple[Line, ...]) -> list[list[Line]]:
    """Each line that the NPC heard, with its answer if it gave one."""
    exchanges: list[list[Line]] = []
    for line in history:
        if line.speaker == "player" or not exchanges:
            exchanges.append([])
        exchanges[-1].append(line)
    return exchanges
