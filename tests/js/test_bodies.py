"""One set of scenarios on the Python, Node and browser bodies."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.js import play as python_body
from tests.js.tools import bundle, node
from tests.support.api import ok
from tests.support.npcs.body import streamed

HERE = Path(__file__).parent
DATA = json.loads((HERE / "scenarios.json").read_bytes())
FAULTS = DATA["faults"]
BODIES = ("python", "node", "browser")
IN_NODE = """
    const body = await import("offhours-client/node");
    const { play } = await import("../tests/js/play.js");
    const results = [];
    for (const [number, one] of given.plays.entries()) {
      results.push(await play(body, (embed) => body.createLanceMemory(`${given.folder}/${number}`, embed), one));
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
def play(request, mind, model, script, clock, tmp_path_factory):
    clock.set(
        datetime.now(UTC) - timedelta(minutes=7)
    )  # To the mind, every device's clock is fast.
    ok(mind.http.post("/rules", json=DATA["ruleset"]))
    keys = ok(mind.http.get("/.well-known/jwks.json"))
    every = [*DATA["scenarios"].values(), FAULTS["start"], FAULTS["rounds"]]
    by_text = {step["text"]: step for steps in every for step in flat(steps) if "output" in step}

    def answer(call):
        text, retry_note = re.search(r'(?s).*says: "([^\n]*)"(.*)', call.text).groups()
        step = by_text[text]
        output = step.get("retry", step["output"]) if retry_note else step["output"]
        return streamed(output, step.get("cutAfter")) if call.body.get("stream") else output

    script["NpcAnswer"] = answer

    def on(body, scenarios, path="process"):
        common = {"apiUrl": mind.url, "modelUrl": model.url, "npc": DATA["npc"]}
        common |= {"path": path, "keys": keys}
        plays, folder = (
            [common | {"steps": steps} for steps in scenarios],
            tmp_path_factory.mktemp(body),
        )
        if body == "node":
            return node(IN_NODE, plays=plays, folder=str(folder))
        if body == "browser":
            tab = request.getfixturevalue("tab")
            tab.goto(request.getfixturevalue("page_url"))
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
    expected = step.get("expect", {})
    assert "error" in expected or not (isinstance(seen, dict) and seen.get("error")), (name, seen)
    for kind, wanted in expected.items():
        if kind == "verdict":
            assert {key: seen["verdict"][key] for key in wanted} == wanted, name
        elif kind == "error":
            assert wanted["message"] in seen["error"]["message"], name
            assert seen["error"]["playerMessage"] == wanted["playerMessage"], name
        elif kind == "isPiecemeal":
            assert (seen["pieces"] > 1) == wanted, name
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


def faults_at(passed):
    """Each step in turn. A timeout has to be waited for, so it strikes each kind of step once."""
    hows = ("fails", "is cancelled", "goes stale")
    everywhere = [{"at": step, "how": how} for step in passed for how in hows]
    return everywhere + [{"at": step, "how": "times out"} for step in passed if step.endswith(" 1")]


def goods(state):
    return state["till"] + state["customer"]["gold"], state["shields"] + state["customer"][
        "shields"
    ]


@pytest.mark.parametrize("path", ["process", "three_call"])
@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("said", FAULTS["rounds"], ids=["sale", "refusal"])
def test_a_fault_at_any_step_changes_nothing_and_the_next_round_works(play, body, path, said):
    start = [*FAULTS["start"], {"do": "save"}]
    *_, greeted, before, sound, after = play(body, [[*start, said, {"do": "look"}]], path)[0]
    kinds = {step.split()[0] for step in sound["passed"]}
    assert kinds == {"request", "recall", "embedder", "load", "inference", "store"}
    assert ("inference 2" in sound["passed"]) == ("retry" in said) != sound["verdict"]["valid"]
    assert goods(sound["state"]) == goods(greeted["state"]) == (20, 2) and after != before

    faults, look = faults_at(sound["passed"]), {"do": "look"}
    trials = [[said | {"fault": fault}, look, said, look, {"do": "load"}] for fault in faults]
    results = iter(play(body, [sum(trials, start)], path)[0][len(start) :])
    for fault in faults:
        struck, left, again, finally_left, _ = (next(results) for _ in range(5))
        if fault["how"] == "goes stale":
            assert struck["verdict"]["isStale"], fault
            for save in (left, finally_left):
                del save["npcs"][0]["state"]["asleep"]
        else:
            cause = fault["at"].split()[0] if fault["how"] == "fails" else fault["how"]
            assert struck["error"]["playerMessage"] == FAULTS["playerMessages"][cause], fault
        assert (struck["streamed"], struck["remembered"]) == ("", greeted["remembered"]), fault
        assert (left, finally_left) == (before, after), fault
        assert again["streamed"] == sound["verdict"]["speech"], fault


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
