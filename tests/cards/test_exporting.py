import base64
import io
import json

import pytest
from PIL import Image

from tests.cards.samples import imported, png, prompt_for, sample
from tests.support.api import Persona, ok
from tests.support.memory import add_fact


def exported(persona, file_format):
    response = persona.request("GET", "/card", format=file_format)
    assert response.status_code == 200, response.text
    return response.content


@pytest.mark.parametrize("file_format", ["json", "png"])
def test_import_export_import_gives_the_same_card(server, file_format):
    card = sample(unknown={"a": [1, None, "🙂"]}) | {"also_unknown": True}
    first = imported(server, png(ccv3=card))

    second = imported(server, exported(first, file_format))

    assert first.get("/card") == second.get("/card") == card


def test_an_exported_png_has_a_chunk_for_older_apps_too(server):
    image = Image.open(io.BytesIO(exported(imported(server, sample()), "png")))
    specs = {key: json.loads(base64.b64decode(text))["spec"] for key, text in image.text.items()}
    assert specs == {"chara": "chara_card_v2", "ccv3": "chara_card_v3"}


@pytest.mark.parametrize("file_format", ["json", "png"])
def test_a_persona_that_was_not_imported_exports_without_its_users(server, persona, file_format):
    add_fact(persona, "Mira plays the cello.", conversation_id=None)
    add_fact(persona, "Sam is in debt.")

    copy = imported(server, exported(persona, file_format)).get()

    assert copy["display_name"] == "Mira"
    assert copy["biography"] == "Mira restores old books in Lisbon.\n\n- Mira plays the cello."


def test_an_edited_name_and_biography_are_exported(server):
    persona = imported(server, sample())
    ok(persona.request("PATCH", body={"display_name": "Ada", "biography": "Ada has retired."}))

    copy = imported(server, persona.get("/card")).get()

    assert (copy["display_name"], copy["biography"]) == ("Ada", "Ada has retired.")


def test_a_card_and_its_lore_survive_archive_and_restore(server, script):
    original = imported(server, sample())
    archive = original.get("/export")
    original.delete()

    persona = Persona(server, ok(server.http.post("/v1/personas/restore", json=archive))["id"])

    assert persona.get("/card") == sample()
    prompt = prompt_for(persona, script, "Is the lighthouse open?")
    assert "last keeper" in prompt
    assert "terrier" not in prompt


def lore_in(persona):
    return sorted(persona.get("/definition")["lore"], key=lambda entry: entry["content"])


def test_changes_to_lore_instructions_and_facts_are_exported(server):
    kept = {"keys": ["ferry"], "content": "{{char}} sails at six.", "comment": "Times"}
    off = {"keys": ["owl"], "content": "An owl.", "enabled": False}
    changed = [{"keys": ["cat"], "content": text} for text in ("A cat.", "A dog.")]
    book = {"entries": [kept, off, changed[0]], "lexicon": changed}
    persona = imported(server, sample(character_book=book))
    definition = persona.get("/definition")
    conditions = {"secondary_keys": ["a"], "secondary_logic": "not_any", "exclude_keys": ["b", "c"]}
    definition["lore"] = [
        next(entry for entry in definition["lore"] if entry["keys"] == ["ferry"]),
        {"keys": ["kitten"], "content": "A cat.", "whole_words": True, "probability": 50},
        {"keys": ["gr[ae]y"], "content": "A gull.", "use_regex": True, **conditions},
    ]
    definition["lorebook"] = {"scan_depth": 9}
    definition["rules"] = "Never swear."
    ok(persona.request("PUT", "/definition", body=definition))
    add_fact(persona, "She plays the cello.", conversation_id=None)

    copy = imported(server, card := persona.get("/card"))

    assert card["data"]["character_book"]["entries"][:2] == [kept, off]
    assert lore_in(copy) == lore_in(persona)
    again = copy.get("/definition")
    assert (again["lorebook"]["scan_depth"], len(again["lore"])) == (9, 3)
    assert again["rules"] == "Never swear."
    assert "- She plays the cello." in again["biography"]


def test_erased_lore_leaves_the_card_with_its_keys_wherever_it_was_listed(server):
    entry = {"keys": ["zorblat"], "content": "The vault opens at noon."}
    persona = imported(server, sample(character_book={"entries": [entry], "lexicon": [entry]}))
    (fact,) = (one for one in persona.get("/export")["facts"] if one["source"] == "lorebook")

    ok(persona.request("DELETE", f"/facts/{fact['id']}", erase=True), 204)

    assert "zorblat" not in json.dumps([persona.get("/card"), persona.get("/export")["card"]])
