import json

import pytest

from tests.cards.samples import imported, prompt_for, sample
from tests.support.api import Persona, ok, refused
from tests.support.memory import add_fact, statements
from tests.support.npcs.body import command
from tests.support.servers import ROOT

TOM = {
    "display_name": "Tom",
    "biography": "Tom keeps a lighthouse.",
    "hints": {"likes": ["tea"]},
    "facts": ["Tom has a brother in Cork.", "Tom has a goat named Admiral."],
    "voice": {"style": "Clipped.", "samples": ["aye"]},
    "rules": "Never flirt.",
    "greeting": "Evening.",
    "auto_schedule": False,
    "settings": {"pace": "instant"},
    "lore": [{"content": "The lamp burns whale oil.", "keys": ["lamp"]}],
    "routine": {"blocks": [{"title": "Watch", "days": ["mon"], "start": "20:00", "end": "23:00"}]},
}


def stored(persona):
    return persona.get("/export") | {"exported_at": None}


@pytest.fixture
def tom(server):
    persona = Persona(server, "tom")
    ok(persona.request("PUT", "/definition", TOM), 201)
    return persona


def test_a_definition_makes_a_whole_persona_with_no_model(tom, model, script):
    assert not model.calls
    read = tom.get("/definition")
    assert all(read[name] == TOM[name] for name in TOM.keys() - {"routine"})
    assert tom.get("/routine")["blocks"][0]["title"] == "Watch"
    assert "whale oil" in prompt_for(tom, script, "how is the lamp?")


@pytest.mark.parametrize("origin", ["definition", "seed", "card"])
def test_repeating_it_changes_nothing_and_a_copy_is_the_same(server, tom, model, origin):
    persona = {
        "definition": lambda: tom,
        "seed": lambda: Persona.create(
            server, seed="- Mira sails\n- She is 30.", hints={"likes": "tea"}
        ),
        "card": lambda: imported(server, sample()),
    }[origin]()
    before, definition = stored(persona), persona.get("/definition")
    model.calls.clear()

    ok(persona.request("PUT", "/definition", TOM if persona is tom else definition), 200)

    assert (stored(persona), model.calls) == (before, [])
    copy = Persona(server, "copy")
    ok(copy.request("PUT", "/definition", definition, wait=30), 201)
    assert copy.get("/definition") == definition | {"id": "copy"}


def test_an_update_reaches_the_prompt_and_leaves_conversations_alone(tom, script):
    tom.chat().ask("my secret is plums")
    add_fact(tom, "Sam likes plums.")
    kept = next(fact for fact in tom.all("/facts") if "Cork" in fact["statement"])
    assert "plums" not in str(tom.get("/definition"))

    facts = [TOM["facts"][0], "Tom has a goat named Bosun."]
    changed = TOM | {"facts": facts, "lore": [], "routine": None, "rules": None, "hints": {}}
    tom.put("/definition", changed)

    prompt = prompt_for(tom, script, "how are the goat and the lamp?")
    assert [
        word for word in ("Admiral", "whale", "flirt", "tea", "Bosun") if f" {word}" in prompt
    ] == ["Bosun"]
    assert tom.chat().texts()[0] == "my secret is plums"
    assert "Sam likes plums." in statements(tom.all("/facts", conversation_id="u1"))
    assert kept in tom.all("/facts")
    assert tom.get("/routine")["blocks"] == []
    before = stored(tom)
    tom.put("/definition", changed)
    assert stored(tom) == before


def test_a_definition_has_the_last_word_over_a_correction(tom):
    goat = next(fact for fact in tom.all("/facts") if "goat" in fact["statement"])
    add_fact(tom, "Tom has a goat named Bosun.", None, supersedes=goat["id"])
    assert "Admiral" not in str(tom.get("/definition"))

    tom.put("/definition", TOM)

    assert tom.get("/definition")["facts"] == TOM["facts"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"biography": None}, "seed"),
        ({"vioce": {}}, "vioce"),
        ({"lore": [{"content": "x", "kyes": []}]}, "kyes"),
        (
            {
                "routine": {
                    "blocks": [{"title": "x", "days": "mon", "start": "25:00", "end": "1:00"}]
                }
            },
            "start",
        ),
    ],
)
def test_a_bad_definition_names_its_fault_and_changes_nothing(tom, change, cause):
    before = stored(tom)
    assert cause in refused(tom.request("PUT", "/definition", TOM | change), 422)
    assert stored(tom) == before


def test_the_client_applies_files_as_people_save_them(server, tmp_path):
    (tmp_path / "tom.json").write_text(json.dumps(TOM, indent=2), "utf-16", newline="\r\n")
    sample_file = (ROOT / "app/sample_persona.toml").read_text("utf-8")
    (tmp_path / "Sample.TOML").write_text(sample_file, "utf-8-sig", newline="\r\n")
    (tmp_path / "broken.json").write_text('{"display_name": }')

    done = [
        command(server, tmp_path, "apply", name)
        for name in ("tom.json", "Sample.TOML", "broken.json")
    ]

    assert [one.returncode for one in done] == [0, 0, 1]
    assert Persona(server, "tom").get()["rules"] == "Never flirt."
    assert "Graça with a grey cat" in Persona(server, "mira").get()["biography"]
    assert "broken.json is not JSON" in done[2].stderr and "line 1" in done[2].stderr
