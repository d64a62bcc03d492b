"""The real local model, embedder and LanceDB."""

import pytest

from tests.support.body import command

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
