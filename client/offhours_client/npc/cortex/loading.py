"""Getting a model ready, with its progress in the store."""

from collections.abc import Callable

from offhours_client.errors import telling_player
from offhours_client.npc.actions import SliceChanged
from offhours_client.npc.ports import Cortex
from offhours_client.npc.store import Store
from offhours_client.npc.waiting import time_limit

_SECONDS_WITHOUT_PROGRESS = 600


async def load_cortex(
    store: Store, cortex: Cortex, on_progress: Callable[[], None] = lambda: None
) -> None:
    """`process_npc` does this by itself. Call it early to show a loading screen instead."""
    outcome: dict[str, object] = {"status": "idle"}
    is_waiting = True

    def report(progress: float) -> None:
        if is_waiting:  # A download may go on after its turn was cancelled.
            restart()
            on_progress()
            store.dispatch(SliceChanged("cortex", {"status": "loading", "progress": progress}))

    try:
        with telling_player("The game's language model could not be loaded."):
            async with time_limit(_SECONDS_WITHOUT_PROGRESS, "Loading the model") as restart:
                if store.state.cortex.status in ("idle", "failed"):
                    report(0)
                await cortex.load(report)
        outcome = {"status": "ready", "progress": 1, "error": None}
    except Exception as error:
        outcome = {"status": "failed", "error": str(error)}
        raise
    finally:
        is_waiting = False
        store.dispatch(SliceChanged("cortex", outcome))
