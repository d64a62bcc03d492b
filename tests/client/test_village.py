import subprocess
import sys

import pytest
from offhours_client.npc import read_suite

from examples.village.game import CONTENT
from tests.support.servers import ROOT, clean_environment

DEEDS = {
    "A sword, please.": {"type": "SELL", "payload": {"item": "sword", "quantity": 1}},
    "Any work?": {"type": "HIRE"},
    "Pay me.": {"type": "PAY"},
}


@pytest.fixture
def play(server, model, script, tmp_path):
    def answer(call):
        heard = call.messages[-1]["content"].rpartition('says: "')[2].removesuffix('"')
        return {"action": DEEDS.get(heard), "dialogue": "Aye."}

    def run(*lines):
        options = ["--url", server.url, "--endpoint", model.url, "--model", "scripted"]
        done = subprocess.run(
            [sys.executable, "-m", "examples.village", *options, "--save", tmp_path / "save.json"],
            env=clean_environment() | {"PYTHONPATH": f"{ROOT}:{ROOT / 'client'}"},
            input="".join(f"{line}\n" for line in lines),
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return [part.partition("\n")[2].strip() for part in done.stdout.split("\n> ")[1:]]

    script["NpcAnswer"] = answer
    yield run
    for ruleset_id in CONTENT["rulesets"]:
        server.http.delete(f"/rules/{ruleset_id}")


def test_the_quest_is_played_saved_and_loaded(play, script, tmp_path):
    story = [
        ("Any work?", "Oswin: Aye.\n(New quest"),
        ("Pay me.", "The wolf is still alive."),
        ("/go cave", "Blackfen"),
        ("/hunt", "no sword"),
        ("/go forge", "sword: 15 gold, 2 left"),
        ("A sword, please.", "You have 15 gold, 1 × sword."),
        ("/save", "Saved"),
        ("/go cave", "Blackfen"),
        ("/hunt", "your sword is quicker"),
        ("/go square", "Oswin is here."),
        ("Pay me.", "You have 40 gold"),
        ("Pay me.", "has been paid"),
        *[("/wait", "Day 1")] * 4,
        ("Hello?", "Nobody answers."),
        ("/sleep", "Day 2, 08:00, morning"),
        ("/dance", "Type to talk."),
    ]
    for (line, expected), shown in zip(story, play(*(line for line, _ in story)), strict=True):
        assert expected in shown, line

    loaded, purse, *_ = play("/load", "/bag", "/go inn", "Who bought a sword, or killed the wolf?")
    assert "sword: 15 gold, 1 left" in loaded and purse == "You have 15 gold, 1 × sword."
    gossip = script.last_prompt("NpcAnswer")
    assert "Brom told you: Wren bought sword" in gossip and "Wren killed" not in gossip

    (tmp_path / "save.json").write_text("[]")
    assert "not a save" in play("/load")[0]


def test_its_ghost_suite_is_about_its_npcs():
    steps = read_suite(ROOT / "examples/village/ghost.json").steps
    assert {step.npc_id for step in steps} == {None, *CONTENT["npcs"]}
