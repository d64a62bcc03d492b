import asyncio
import json
import os
import pty
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from offhours_client import Offhours, OffhoursError
from offhours_client.npc import InMemory, OpenAICortex, Store, read_suite

from examples.village.game import CONTENT, Game
from tests.support.npcs import village
from tests.support.npcs.village import DAMAGED_SAVES, REFUSAL, RELEASED_SAVE, holdings, totals
from tests.support.scripted_model import error
from tests.support.servers import ROOT, clean_environment, eventually


class Window:
    """The game in a pseudo-terminal, where a player can type while an NPC is thinking."""

    def __init__(self, keyboard):
        self.keyboard, self.shown = keyboard, b""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError):
            while more := os.read(self.keyboard, 4096):
                self.shown += more

    def type(self, line, expected):
        already = len(self.shown)
        os.write(self.keyboard, f"{line}\n".encode())
        eventually(lambda: expected.encode() in self.shown[already:])


@pytest.fixture
def launch(server, model, script, tmp_path):
    options = ["--url", server.url, "--endpoint", model.url, "--model", "scripted"]
    script["NpcAnswer"] = village.answer
    yield {
        "args": [sys.executable, "-m", "examples.village", *options],
        "env": clean_environment(TERM="xterm") | {"PYTHONPATH": f"{ROOT}:{ROOT / 'client'}"},
        "cwd": tmp_path,
    }
    for ruleset_id in CONTENT["rulesets"]:
        server.http.delete(f"/rules/{ruleset_id}")


@pytest.fixture
def play(launch):
    def run(*story):
        """Types each line, checks that its words follow, and gives all that was shown."""
        typed = "".join(f"{line}\n" for line, _ in story)
        done = subprocess.run(**launch, input=typed, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        for (line, expected), part in zip(story, done.stdout.split("\n> ")[1:], strict=True):
            shown = part.partition("\n")[2].strip()
            assert shown == expected if REFUSAL in expected else expected in shown, line
        return done.stdout

    return run


@pytest.fixture
def window(launch):
    @contextmanager
    def open_one(*options):
        ours, theirs = pty.openpty()
        given = launch | {"args": [*launch["args"], *options]}
        with subprocess.Popen(**given, stdin=theirs, stdout=theirs, stderr=theirs) as game:
            os.close(theirs)
            try:
                opened = Window(ours)
                eventually(lambda: b"/quit" in opened.shown or b"yes/no" in opened.shown)
                yield opened
                assert b"Traceback" not in opened.shown
            finally:
                game.kill()
        os.close(ours)

    return open_one


@pytest.fixture
def saved(tmp_path):
    return lambda name="village-save.auto.json": json.loads((tmp_path / name).read_bytes())


def test_the_quest_is_played_saved_and_continued(play, script, saved):
    play(
        ("Any work?", "(New quest"),
        ("Pay me.", f"Oswin: {REFUSAL}"),
        ("/go cave", "Blackfen"),
        ("/hunt", "no sword"),
        ("/go forge", "sword: 15 gold, 2 left"),
        ("A sword, please.", "You have 15 gold, 1 × sword."),
        ("/save", "Saved"),
        ("/go cave", "Blackfen"),
        ("/hunt", "your sword is quicker"),
        ("/go square", "Oswin is here."),
        ("Pay me.", "You have 40 gold"),
        *[("/wait", "Day 1")] * 4,
        ("Hello?", "Nobody answers."),
        ("/sleep", "Day 2, 08:00, morning"),
        ("/dance", "Type to talk."),
    )
    shown = play(
        ("yes", "Day 2, 08:00"),
        ("/save", "Overwrite"),
        ("no", "Not saved."),
        ("/load", "lose what came after"),
        ("yes", "sword: 15 gold, 1 left"),
        ("/go inn", "Mara is here."),
        ("Who bought a sword, or killed the wolf?", "Mara: "),
        ("/go forge", "Brom is here."),
        ("I want to buy a shield", "You have 6 gold, 1 × sword, 1 × shield."),
        ("I want to sell my shield", " gold, 1 × sword.)"),
    )
    assert shown.startswith("Continue your game?")
    gossip = script.calls("NpcAnswer")[-3].text
    assert "Brom told you: Wren bought sword" in gossip and "Wren killed" not in gossip
    assert totals(saved()) == totals(json.loads(RELEASED_SAVE))


@pytest.mark.slow
def test_a_released_save_loads_and_nothing_is_overwritten_unasked(play, saved, tmp_path):
    (tmp_path / "village-save.json").write_text(RELEASED_SAVE, "utf-8")
    play(("yes", "sword: 15 gold, 1 left"), ("A dagger, please.", "You have 11 gold"))
    before = saved()
    play(("no", "Start anew?"), ("no", ""))
    assert saved() == before

    (tmp_path / "village-save.auto.json").write_text("{")
    play(("yes", "damaged"), ("yes", "Day 1, 08:00"))
    assert saved()["world"]["purse"]["gold"] == 30
    assert saved("village-save.json") == json.loads(RELEASED_SAVE)


@pytest.mark.slow
def test_no_fault_costs_the_player_anything(window, script, saved, tmp_path):
    with window("--timeout", "5") as game:
        game.type("/go forge", "Brom is here.")
        before = saved()
        for fault in (error("Out of memory.", 500), village.cut_off):
            script["NpcAnswer"] = fault
            game.type("A dagger, please.", "/again repeats")
        script["NpcAnswer"] = village.answer
        with script.holding("NpcAnswer") as asked:
            game.type("/again", "Brom is thinking")
            assert asked.wait(30)
            game.type("/go inn", "Wait for the answer")
            game.type("/save", "Saved")
            game.type("/cancel", "Cancelled")
            game.type("/again", "/again repeats")
        assert saved() == saved("village-save.json") == before
        assert b"HTTP" not in game.shown
        game.type("/why", "time limit of 5 s")

        for damaged in DAMAGED_SAVES:
            (tmp_path / "village-save.json").write_text(damaged, "utf-8")
            game.type("/load\nyes" if '"brom": [7]' in damaged else "/load", "cannot be loaded")
        in_the_way = tmp_path / "village-save.auto.json.part"
        in_the_way.mkdir()
        game.type("/again", "could not be saved")
        assert saved() == before
        in_the_way.rmdir()
        game.type("/wait", "dagger: 4 gold, 4 left")
        assert holdings(saved())["player"] == {"gold": 26, "dagger": 1}
        assert totals(saved()) == totals(before)

        with window() as other:
            other.type("yes", "Brom is here.")
            other.type("/sleep", "Day 2")
        game.type("/go inn", "another window")
        assert saved()["world"]["place"] == "forge"


@pytest.mark.usefixtures("launch")
def test_an_embedder_that_keeps_failing_loses_no_goods_and_no_gossip(server, model):
    has_failed_on = set()

    def embed(text):
        if text not in has_failed_on:
            has_failed_on.add(text)
            raise OSError("Out of memory.")
        return [1.0]

    async def shop():
        async with Offhours(server.url) as mind, OpenAICortex(model.url, "scripted") as cortex:
            game = Game(Store(mind), cortex, InMemory(embed), "Wren")
            await game.begin()
            for line in ("A sword, please.", "A dagger, please.", "I want to sell my dagger"):
                before = holdings(await game.save())
                for _ in range(10):
                    with suppress(OffhoursError):
                        await game.say("brom", line)
                        break
                    assert holdings(await game.save()) == before
            return await game.save()

    save = asyncio.run(shop())
    assert holdings(save)["player"] == Counter(gold=13, sword=1)
    assert totals(save) == totals(json.loads(RELEASED_SAVE))
    rumours = {memory["text"] for memory in save["npcs"]["memories"]["mara"]}
    assert len(rumours) == 2 and rumours <= has_failed_on


def test_its_ghost_suite_is_about_its_npcs():
    steps = read_suite(ROOT / "examples/village/ghost.json").steps
    assert {step.npc_id for step in steps} == {None, *CONTENT["npcs"]}
