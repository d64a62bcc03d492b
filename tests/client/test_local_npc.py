"""The real local model, embedder and LanceDB."""

import pytest

from app.adapters.local.weights import find_weights
from tests.support.body import command
from tests.support.postgres import cache_dir
from tests.support.servers import TINY_MODEL

pytestmark = [pytest.mark.local_model, pytest.mark.timeout(900)]


def test_an_npc_recalls_a_name_after_its_body_restarts(server, tmp_path):
    def say_in_a_new_process(text, *options):
        done = command(server, tmp_path, "npc", "brom", "--seed", "1", "--say", text, *options)
        assert (done.returncode, done.stderr) == (0, "")
        print(f"> {text}\n{done.stdout}", end="")
        return done.stdout

    find_weights(TINY_MODEL, cache_dir())
    persona = "Brom, a gruff guard at the city gate."
    say_in_a_new_process("Hello! My name is Isolde.", "--persona", persona)
    answer = say_in_a_new_process("What is my name?")

    assert "Isolde" in answer
    assert "my name is isolde" not in answer.lower()
