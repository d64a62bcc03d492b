"""The real local model, embedder and LanceDB."""

import asyncio

import pytest
from offhours_client import Offhours
from offhours_client.npc import LocalCortex, SetNpc, Store, process_npc

from tests.support.npcs.body import command

TINY = ("--model", "smollm2-360m", "--seed", "1")

pytestmark = [pytest.mark.local_model, pytest.mark.timeout(900)]


def test_an_npc_recalls_a_name_after_its_body_restarts(server, tmp_path):
    def say_in_a_new_process(text, *options):
        done = command(server, tmp_path, "npc", "brom", *TINY, "--say", text, *options)
        assert (done.returncode, done.stderr) == (0, "")
        print(f"> {text}\n{done.stdout}", end="")
        return done.stdout

    persona = "Brom, a gruff guard at the city gate."
    say_in_a_new_process("Hello! My name is Isolde.", "--persona", persona)
    answer = say_in_a_new_process("What is my name?")

    assert "Isolde" in answer
    assert "my name is isolde" not in answer.lower()


def test_a_model_that_is_cancelled_in_mid_line_answers_the_next_turn(server):
    async def play():
        async with Offhours(server.url) as client, LocalCortex("smollm2-135m", seed=1) as cortex:
            store = Store(client)
            store.dispatch(SetNpc("brom", "Brom, a gruff guard."))
            turn = asyncio.create_task(
                process_npc(
                    store, "brom", "Tell me a tale.", cortex, on_speech=lambda _: turn.cancel()
                )
            )
            await asyncio.wait([turn])
            assert turn.cancelled() and not store.state.npc.by_id["brom"].history
            return await process_npc(store, "brom", "Good morning.", cortex, on_speech=print)

    assert asyncio.run(play()).signature
