"""The body in a game: speakers, time, saves, turns that overlap, and streamed speech."""

import asyncio
import copy
import json
from functools import partial

import pytest
from offhours_client import NpcError
from offhours_client.npc import (
    GameTime,
    InMemory,
    LanceMemory,
    Memory,
    RemoveNpc,
    SetNpc,
    Speaker,
    Store,
    UpdateNpcState,
    forget,
    observe,
    process_npc,
    put_ruleset,
    restore,
    snapshot,
)
from offhours_client.npc.cortex.speech import may_act, spoken_so_far

from tests.support.npcs.body import OPENS, bag_of_words, guard, streamed

pytestmark = pytest.mark.anyio

ANN, BOB = Speaker("a", "Ann"), Speaker("b", "Bob")
both_paths = pytest.mark.parametrize("path", ["process", "three_call"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["in memory", "on disk"])
def memory(request, tmp_path):
    return LanceMemory(tmp_path, bag_of_words) if request.param == "on disk" else InMemory("words")


@pytest.fixture
async def body(server, model, script):
    script["NpcAnswer"] = "Hm."
    async with guard(server, model, tollPaid=True) as store_and_cortex:
        yield store_and_cortex


@pytest.fixture
def prompt_for(body, memory, script):
    async def say(text, **options):
        store, cortex = body
        await process_npc(store, "brom", text, cortex, memory, **options)
        return script.last_prompt("NpcAnswer")

    return say


@both_paths
async def test_he_knows_his_last_line(body, script, path):
    script["NpcAnswer"] = "Kill the wolf in Blackfen cave."
    for line in ("Any work?", "Where was that again?"):
        await process_npc(body[0], "brom", line, body[1], path=path)
    said = script.calls("NpcAnswer")[-1].messages[-2]
    assert said["role"] == "assistant" and "Blackfen" in said["content"]


@both_paths
async def test_players_are_kept_apart_unless_the_game_shares(prompt_for, path):
    await prompt_for("My name is Ann and the vault code is 4417.", speaker=ANN, path=path)
    await prompt_for("My name is on the mill door.", speaker=ANN, shared=True, path=path)
    for other in (BOB, None, Speaker("mara", "Mara", "npc")):
        prompt = await prompt_for("What is my name, and the code?", speaker=other, path=path)
        assert "4417" not in prompt and "mill door" in prompt
    assert "4417" in await prompt_for("What is the code?", speaker=ANN, path=path)


async def test_a_password_outlasts_questions_about_it(prompt_for, body):
    await prompt_for("The password is swordfish.")
    for number in range(24):
        prompt = await prompt_for(f"What is the password, {number}?")
    assert "swordfish" in prompt


async def test_what_matters_or_is_recent_comes_to_mind(prompt_for, body, memory, script):
    learn = partial(observe, body[0], "brom", memory=memory)
    await learn("The player killed your son.", importance=1, now=GameTime(1, "10:00"))
    for day in range(1, 21):
        await learn(f"Cart {day} came.", now=GameTime(day, "10:00"))
    await learn("A bell rang.", now=GameTime(20, "11:50"))
    assert not script.calls("NpcAnswer")

    prompt = await prompt_for("Hello", now=GameTime(20, "12:00"))
    assert "killed your son" in prompt and "bell" in prompt and "Cart" not in prompt
    prompt = await prompt_for("Which cart came?", now=GameTime(20, "18:00"))
    assert "Cart 20" in prompt and "Cart 2 " not in prompt


async def test_a_loaded_save_forgets_what_came_after(prompt_for, body, memory):
    store, cortex = body
    await prompt_for("The miller is my friend.", speaker=ANN, now=GameTime(1, "09:00", "dawn"))
    before, save = store.state.npc, json.loads(json.dumps(await snapshot(store, memory)))
    await prompt_for("I murdered the miller.", speaker=ANN)
    await process_npc(store, "bandit_17", "I murdered the miller.", cortex, memory, "A bandit.")

    offline = Store(None)
    for one in (offline, store):
        await restore(one, save, memory)
        assert one.state.npc == before
        assert await snapshot(one, memory) == save
    prompt = await prompt_for("Who is the miller?", speaker=ANN)
    assert "friend" in prompt and "murdered" not in prompt


async def test_a_bad_save_changes_nothing(prompt_for, body, memory):
    await prompt_for("Hello there.")
    save = await snapshot(body[0], memory)
    (npc,) = save["npcs"]
    for broken, cause in [
        ([], "not a snapshot"),
        (save | {"version": 2}, "not a snapshot"),
        (save | {"npcs": [npc, npc]}, "id of an earlier"),
        (save | {"npcs": [npc | {"history": [{"text": "x"}]}]}, "lacks 'speaker'"),
        (save | {"memories": {"brom": [], "x": [{"text": 1}]}}, "Memory 1 of 'x'"),
        (save | {"memories": {"brom": [{"text": "x", "at": {"day": 0, "time": ""}}]}}, "game time"),
    ]:
        with pytest.raises(NpcError, match=cause):
            await restore(body[0], broken, memory)
    with pytest.raises(NpcError, match="memory engine"):
        await restore(body[0], save)
    assert await snapshot(body[0], memory) == save


async def test_forgetting_reaches_memories_dialogue_and_runs(prompt_for, body, memory):
    store = body[0]
    await memory.store("other", [Memory("The code is 1.")])
    for words, who in [("The code is 4417.", ANN), ("I like rain.", ANN), ("I like snow.", BOB)]:
        await prompt_for(words, speaker=who)

    assert await forget(store, "brom", memory, containing="CODE") == 1
    assert "4417" not in repr(store.state) and "rain" in repr(store.state)
    assert await forget(store, "brom", memory, speaker_id="a") == 1
    left = json.dumps(await snapshot(store, memory))
    assert [word for word in ("4417", "rain", "snow") if word in left] == ["snow"]
    assert await forget(store, "brom", memory) == 1
    assert await memory.npc_ids() == ["other"]


async def test_a_reward_that_two_claim_at_once_is_paid_once(body, script):
    store, cortex = body
    reward = {"requires": ["!state.paid"], "updates": {"paid": "true", "gold": "state.gold - 5"}}
    await put_ruleset(store, "gate", {"PAY": reward})
    store.dispatch(UpdateNpcState("brom", {"paid": False, "gold": 9}))
    script["NpcAnswer"] = {"dialogue": "Yours.", "action": {"type": "PAY"}}

    claims = (process_npc(store, "brom", "Pay me.", cortex, speaker=who) for who in (ANN, BOB))
    first, second = await asyncio.gather(*claims)
    assert (first.valid, second.valid, second.is_stale) == (True, False, False)
    assert first.turn_id != second.turn_id
    assert store.state.npc.by_id["brom"].state["gold"] == 4


@pytest.mark.parametrize("event", ["dies", "removed", "respawned", "loaded", "forgets"])
async def test_a_verdict_on_a_world_that_has_moved_on_is_dropped(body, script, event):
    (store, cortex), memory = body, InMemory("words")
    save, script["NpcAnswer"] = await snapshot(store, memory), OPENS
    with script.holding("NpcAnswer") as asked:
        turn = asyncio.create_task(process_npc(store, "brom", "Open up.", cortex, memory))
        await asyncio.to_thread(asked.wait, 30)
        if event in ("loaded", "forgets"):
            await (restore(store, save, memory) if event == "loaded" else forget(store, "brom"))
        else:
            actions = {
                "dies": UpdateNpcState("brom", {"dead": True}),
                "removed": RemoveNpc("brom"),
                "respawned": SetNpc("brom", "Brom, a guard.", {"tollPaid": True}, "gate"),
            }
            store.dispatch(actions[event])
        after = store.state.npc
    verdict = await turn
    assert (verdict.valid, verdict.is_stale, verdict.action) == (False, True, None)
    assert store.state.npc == after and await memory.all("brom") == []


async def test_speech_is_streamed_without_its_json(body, script):
    store, cortex = body
    words = '*grunts* In you go, "Zoë" 😀. Mind the step'
    script["NpcAnswer"] = streamed({"action": None, "dialogue": words})
    pieces = []

    def hear(words):
        pieces.append((words, store.state.cortex.status))

    await process_npc(store, "brom", "Open up.", cortex, on_speech=hear)
    assert "".join(words for words, _ in pieces) == 'In you go, "Zoë" 😀. Mind the step'
    assert len(pieces) > 5 and {status for _, status in pieces} == {"thinking"}


@pytest.mark.parametrize(
    ("output", "offered", "is_held"),
    [
        ('{"action": null, "dialogue": "No', True, False),
        ('{"action": {"type": "TALK"}, "dialogue": "No', True, False),
        ('{"dialogue": "No', False, False),
        ("No", False, False),
        ("Yours", True, True),
        ('{"dialogue": "Yours, \\"action\\": null', True, True),
        ('<think>"action": null</think>{"dialogue": "Yours', True, True),
        ('{"action": {"type": "SELL", "payload": {"action": null}}, "dialogue": "Y', True, True),
        ('{"action": "SELL", "dialogue": "Yours', False, True),
    ],
)
def test_words_are_held_while_they_may_go_with_an_action(output, offered, is_held):
    schema = {"properties": {"dialogue": {}} | ({"action": {}} if offered else {})}
    inference = {"constraints": {"jsonSchema": schema}, "idleActions": ["TALK"]}
    assert may_act(output, inference) == is_held


@pytest.mark.parametrize(
    "output", ["<think>Why?</think>Brom: No. Go home.\nPlayer: Never.", "No. Go home. Ann: Why? "]
)
def test_streamed_words_are_never_taken_back(output):
    assert all("No. Go home.".startswith(spoken_so_far(output[:n])) for n in range(len(output)))
    assert spoken_so_far(output) == "No. Go home."


async def test_a_cortex_that_only_completes_still_speaks(body):
    class Plain:
        async def load(self, on_progress):
            """Nothing to load."""

        async def complete(self, prompt, constraints):
            return "Halt." if "Brom, a guard." in prompt else ""

    pieces = []
    await process_npc(body[0], "brom", "Hello.", Plain(), on_speech=pieces.append)
    assert pieces == ["Halt."]


@both_paths
async def test_slips_are_told_of(body, path):
    store, cortex = body
    verdict = await process_npc(store, "bromm", "Hello.", cortex, path=path)
    assert ["'bromm' has no persona" in warning for warning in verdict.warnings] == [True]
    with pytest.raises(NpcError, match="'proces'"):
        await process_npc(store, "brom", "Hello.", cortex, path="proces")


def test_state_is_plain_data_that_cannot_be_changed():
    store, given = Store(None), {"bag": [{"id": 1}]}
    store.dispatch(SetNpc("brom", None, given))
    state = store.state.npc.by_id["brom"].state
    assert json.loads(json.dumps(state)) == given and copy.deepcopy(state) == state
    with pytest.raises(TypeError, match="Dispatch"):
        state["bag"][0]["id"] = 2
