"""One turn of an NPC: from what it hears to a verdict that is applied whole, or not at all."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from offhours_client.errors import SOMETHING_WENT_WRONG, NpcError, telling_player
from offhours_client.npc.actions import RunStarted, SliceChanged, VerdictReached
from offhours_client.npc.cortex.loading import load_cortex as load_cortex
from offhours_client.npc.ports import Cortex, MemoryEngine
from offhours_client.npc.rounds import Rounds, StaleError
from offhours_client.npc.scene import GameTime, Speaker
from offhours_client.npc.signatures import check_signature
from offhours_client.npc.state import Line, Npc, Verdict, thaw
from offhours_client.npc.store import Store
from offhours_client.npc.waiting import time_limit
from offhours_client.resource import given
from offhours_client.types import Json

_FEWEST_LINES = 8
_SECONDS = 600
_STALE = "The NPC changed while it was thinking, so its answer was dropped."


async def process_npc(
    store: Store,
    npc_id: str | None,
    text: str,
    cortex: Cortex,
    memory: MemoryEngine | None = None,
    persona: str | Json | None = None,
    *,
    context: Json | None = None,
    path: Literal["process", "three_call"] = "process",
    speaker: Speaker | None = None,
    now: GameTime | None = None,
    shared: bool = False,
    turn_id: str | None = None,
    on_speech: Callable[[str], None] | None = None,
    timeout: float | None = None,  # noqa: ASYNC109
    keys: Json | None = None,
) -> Verdict:
    """The id and persona default to the active NPC's. A stored persona needs only its id.

    With `shared`, the NPC may pass a player's words on to others. `on_speech` gets each new piece
    of what the NPC is saying, once it cannot be the claim of a refused action. `timeout` is in
    seconds: the default is ten minutes, not counting the model's download. With the server's
    public `keys`, the signature is checked. If this raises or is cancelled, nothing has changed.
    """
    if not (npc_id := npc_id or store.state.npc.active_id):
        raise NpcError("Give an npc_id, or dispatch SetNpc to make an NPC active.")
    _check_inputs(text, cortex, path, timeout)
    rounds = Rounds(store, uuid.uuid4().hex, npc_id, cortex, memory, now, on_speech)
    turn_id = turn_id or rounds.run_id

    async def take() -> Verdict:
        # Only now, since the turn before this one may have changed it.
        npc = store.state.npc.by_id.get(npc_id, Npc())
        moment = given(
            observation=text,
            npcState=thaw(npc.state),
            context=(context or {}) | ({"memory": False} if memory is None else {}),
            persona=persona or thaw(npc.persona),
            rulesetId=npc.ruleset_id,
            scene=given(
                history=_dialogue_with(speaker, npc_id, npc.history),
                speaker=speaker and speaker.to_wire(),
                now=now and now.to_wire(),
                turnId=turn_id,
            ),
        )
        play = rounds.by_process if path == "process" else rounds.by_three_calls
        verdict = replace(await play(moment), turn_id=turn_id)
        if shared:
            told = tuple(replace(item, shared=True) for item in verdict.memory_store)
            verdict = replace(verdict, memory_store=told)
        if keys is not None and verdict.valid:
            check_signature(verdict, keys, npc_id, npc.state)
        await _commit(rounds, npc, VerdictReached(rounds.run_id, npc_id, text, verdict, speaker))
        rounds.speak(verdict.speech)
        return verdict

    store.dispatch(RunStarted(rounds.run_id, npc_id, text))
    try:
        with telling_player(SOMETHING_WENT_WRONG):
            async with time_limit(timeout or _SECONDS, "The turn") as restart:
                if timeout is None:
                    rounds.on_download = restart
                async with store.turn_of(npc_id):
                    return await take()
    except StaleError:
        verdict = Verdict(False, _STALE, reason=_STALE, turn_id=turn_id, is_stale=True)
        rounds.note(status="dropped", verdict=verdict)
        return verdict
    except BaseException as error:
        rounds.note(status="failed", error=str(error) or type(error).__name__)
        raise


def _check_inputs(text: str, cortex: Cortex | None, path: str, timeout: float | None) -> None:
    if not text or not text.strip():
        raise NpcError("Give the text that the NPC hears.")
    if cortex is None:
        raise NpcError("Give a cortex: the body runs the model.")
    if path not in ("process", "three_call"):
        raise NpcError(f"The path is 'process' or 'three_call', and not {path!r}.")
    if timeout is not None and not timeout > 0:
        raise NpcError(f"The timeout is a number of seconds above 0, and not {timeout!r}.")


async def _commit(rounds: Rounds, before: Npc, reached: VerdictReached) -> None:
    """Memories go first, since they can fail and can be taken back. Nothing can fail after them."""
    store, memories = rounds.store, reached.verdict.memory_store

    def check_not_stale() -> None:
        rounds.check_not_dropped()
        if store.state.npc.by_id.get(rounds.npc_id, Npc()).state != before.state:
            raise StaleError

    def apply() -> None:
        check_not_stale()
        store.dispatch(reached)

    async with store.writing:
        if not memories:
            apply()
            return
        check_not_stale()
        await rounds.engine().store(rounds.npc_id, memories, apply)
        store.dispatch(SliceChanged("memory", {"stored": memories}))


def _dialogue_with(speaker: Speaker | None, npc_id: str, history: tuple[Line, ...]) -> list[Json]:
    """Another speaker's lines are left out. What happened in front of everyone is not."""
    lines = []
    for line in history:
        partner = line.partner
        if partner and partner.kind == "event":
            name = ""
        elif (partner and partner.id) == (speaker and speaker.id):
            name = (partner and partner.name) or "The player"
        else:
            continue
        name = npc_id if line.speaker == "npc" else name
        outcome = given(action=thaw(line.action), refused=line.refused or None)
        lines.append({"speaker": name, "text": line.text, **outcome})
    # The start moves in steps, because the model rereads everything after a change.
    return lines[max(0, len(lines) // _FEWEST_LINES - 1) * _FEWEST_LINES :]
