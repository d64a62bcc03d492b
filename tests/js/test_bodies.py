"""One set of scenarios on the Python, Node and browser bodies."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.js import play as python_body
from tests.js.tools import bundle, node
from tests.support.api import ok

HERE = Path(__file__).parent
DATA = json.loads((HERE / "scenarios.json").read_bytes())
BODIES = ("python", "node", "browser")
IN_NODE = """
    const body = await import("offhours-client/node");
    const { bagOfWords, play } = await import("../tests/js/play.js");
    const results = [];
    for (const [number, one] of given.plays.entries()) {
      results.push(await play(body, body.createLanceMemory(`${given.folder}/${number}`, bagOfWords), one));
    }
    return results;
"""


def flat(steps):
    return [inner for step in steps for inner in step.get("steps", [step])]


@pytest.fixture(scope="module")
def page_url(site):
    bundle(HERE / "page", site.folder / "page")
    return f"{site.url}/page/"


@pytest.fixture
def play(mind, model, script, tab, page_url, tmp_path_factory):
    ok(mind.http.post("/rules", json=DATA["ruleset"]))
    outputs = {
        s["text"]: s.get("output")
        for steps in DATA["scenarios"].values()
        for s in flat(steps)
        if "text" in s
    }
    script["NpcAnswer"] = lambda call: outputs[call.text.rpartition('says: "')[2][:-1]]

    def on(body, scenarios, path="process"):
        common = {"apiUrl": mind.url, "modelUrl": model.url, "npc": DATA["npc"], "path": path}
        plays, folder = (
            [common | {"steps": steps} for steps in scenarios],
            tmp_path_factory.mktemp(body),
        )
        if body == "node":
            return node(IN_NODE, plays=plays, folder=str(folder))
        if body == "browser":
            tab.goto(page_url)
            return [tab.evaluate("given => play(given)", one) for one in plays]
        with ThreadPoolExecutor(1) as thread:  # Playwright holds this thread's event loop.
            return [
                thread.submit(asyncio.run, python_body.play(folder, one)).result() for one in plays
            ]

    return on


def check(step, seen, name):
    if step["do"] == "together":
        for inner, result in zip(step["steps"], seen, strict=True):
            check(inner, result, name)
    for kind, wanted in step.get("expect", {}).items():
        if kind == "verdict":
            assert {key: seen["verdict"][key] for key in wanted} == wanted, name
        elif kind in ("promptHas", "promptLacks"):
            assert [w for w in wanted if (w in seen["prompt"]) != (kind == "promptHas")] == [], name
        else:
            assert seen[kind] == wanted, name


@pytest.mark.parametrize("path", ["process", "three_call"])
@pytest.mark.parametrize("body", BODIES)
def test_the_scenarios(play, body, path):
    scenarios = DATA["scenarios"]
    for name, results in zip(scenarios, play(body, scenarios.values(), path), strict=True):
        for step, seen in zip(scenarios[name], results, strict=True):
            check(step, seen, name)


def test_a_save_and_a_soul_made_by_one_body_open_in_the_others(play):
    lived = [step for steps in list(DATA["scenarios"].values())[:5] for step in steps]
    made = [play(body, [[*lived, {"do": "save"}, {"do": "exportSoul"}]])[0][-2:] for body in BODIES]
    assert made[0][0] == made[1][0] == made[2][0]
    assert len(made[0][0]["memories"]["brom"]) > 5 and made[0][0]["npcs"][0]["history"]

    loads = [[{"do": "load", "save": save}, {"do": "save"}] for save, _ in made]
    imports = [[{"do": "importSoul", "signed": soul}, {"do": "exportSoul"}] for _, soul in made]
    for body in BODIES:
        opened = [results[1] for results in play(body, [*loads, *imports])]
        assert opened == [*(save for save, _ in made), *(soul for _, soul in made)], body
