"""The command line, with real embedders, and each body's real model."""

from functools import partial

import pytest
from offhours_client.npc.cortex.weights import find_weights

from tests.js.tools import bundle, node, run
from tests.support.npcs.body import command
from tests.support.servers import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture
def cli(mind, tmp_path):
    program = ROOT / "client-js/dist/node/cli.js"
    return partial(run, "node", program, "--url", mind.url, cwd=tmp_path)


@pytest.fixture(scope="module")
def tiny_model():
    return find_weights("smollm2-135m", lambda _: None)


def test_the_two_command_lines_share_a_folder_souls_and_suites(cli, mind, model, script, tmp_path):
    python = partial(command, mind, tmp_path)
    scripted = ("--endpoint", model.url, "--model", "scripted")
    script["NpcAnswer"] = {"action": {"type": "FOLLOW"}, "dialogue": "Lead on."}
    first = ("--persona", "A smith.", "--ruleset", "rpg")
    talk = cli("npc", "brom", *first, *scripted, typed="My horse is Juniper.\n\n")
    assert (talk.stdout, talk.stderr) == ('brom: Lead on.\n[action] {"type":"FOLLOW"}\n', "")
    assert python("npc", "brom", "--say", "My pony is Bramble.", *scripted).stderr == ""
    assert "told you: the player's horse is Juniper" in script.last_prompt("NpcAnswer")

    cli("soul", "export", "brom", "soul.json")
    cli("soul", "import", "soul.json", "--folder", "new", "--as", "twin")
    suite = '\ufeff{"steps": [{"observation": "What do I ride?", "expect": {"action": "FLEE"}}]}'
    (tmp_path / "suite.json").write_text(suite, "utf-8")
    ghost = cli("ghost", "suite.json", "--folder", "new", *scripted, check=False)
    assert ghost.returncode == 1 and "Expected FLEE, got FOLLOW." in ghost.stdout
    assert all(name in script.last_prompt("NpcAnswer") for name in ("Juniper", "Bramble"))
    assert "neither a file" in cli("npc", "brom", "--model", "absent", check=False).stderr


@pytest.mark.local_model
def test_in_node_an_npc_recalls_a_name_after_a_restart(mind, tiny_model, tmp_path):
    """A model this small may not say the name, so the test is that the name is put before it."""
    program = """
        const body = await import("offhours-client/node");
        const store = body.createSDKStore(), memory = body.createLanceMemory(given.folder);
        const cortex = body.createNodeCortex("smollm2-135m", { seed: 1, gpu: false });
        store.dispatch(body.setNPCInfo({ id: "brom", persona: "Brom, a gruff guard." }));
        let streamed = "";
        const turn = { ...given, cortex, memory, onSpeech: (words) => (streamed += words) };
        const cut = store.dispatch(body.processNPC({ ...turn, onSpeech: () => cut.abort() }));
        if (!(await cut).meta.aborted) throw new Error("It was not cancelled in mid-line.");
        await store.dispatch(body.processNPC(turn)).unwrap();
        await cortex.dispose();
        return { ...store.getState().directive.runs[1], streamed };
    """
    say_in_a_new_process = partial(node, program, apiUrl=mind.url, folder=str(tmp_path))
    assert say_in_a_new_process(text="Name's Isolde.")["status"] == "completed"
    second = say_in_a_new_process(text="My name?")
    print(second["streamed"])
    assert "told you: Name's Isolde" in second["prompt"]
    assert second["streamed"] and second["verdict"]["signature"]


@pytest.mark.local_model
def test_in_chromium_an_npc_answers_with_a_verdict_that_the_page_verifies(
    tab, mind, site, tiny_model
):
    (site.folder / "tiny.gguf").symlink_to(tiny_model)
    bundle(ROOT / "tests/js/page", site.folder / "page")
    tab.goto(f"{site.url}/page/")
    speech, claims, progress = tab.evaluate("url => greet(url, '/tiny.gguf')", mind.url)
    print(speech, claims)
    assert speech and (claims["sub"], claims["jti"], progress[-1]) == ("brom", "t1", 1)
