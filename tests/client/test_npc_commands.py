import json
from functools import partial

import pytest

from tests.support.npcs.body import command


@pytest.mark.slow  # The command loads the real embedding model.
def test_an_npc_is_kept_exported_imported_and_play_tested(server, model, script, tmp_path):
    run = partial(command, server, tmp_path)
    scripted = ("--endpoint", model.url, "--model", "scripted")
    script["NpcAnswer"] = {"dialogue": "Lead on.", "action": {"type": "FOLLOW"}}

    talk = run(
        "npc",
        "brom",
        "--persona",
        "A smith.",
        "--ruleset",
        "rpg",
        *scripted,
        typed="I am Wren.\n\n",
    )
    assert (talk.stdout, talk.stderr) == ('brom: Lead on.\n[action] {"type": "FOLLOW"}\n', "")
    assert run("soul", "export", "brom", "soul.json").returncode == 0
    assert run("soul", "import", "soul.json", "--folder", "new", "--as", "twin").returncode == 0

    script["NpcAnswer"] = "Hm."
    steps = [
        {"observation": "Who am I?", "expect": {"state": {"following": True}}},
        {"observation": "Who am I?", "expect": {"action": "FLEE"}},
    ]
    (tmp_path / "suite.json").write_text(json.dumps({"npcId": "twin", "steps": steps}))
    ghost = run("ghost", "suite.json", "--folder", "new", *scripted)
    assert ghost.returncode == 1
    assert "Expected FLEE, got no action." in ghost.stdout and "1 of 2 passed." in ghost.stdout
    assert all(part in script.last_prompt("NpcAnswer") for part in ("Wren", "A smith."))

    soul = tmp_path / "soul.json"
    soul.write_text(soul.read_text().replace("Wren", "the king"))
    edited = run("soul", "verify", "soul.json")
    assert edited.returncode == 1 and "has changed" in edited.stderr
