"""Lorebooks as each editor saves them, and what the import says that it left out."""

import io
import json
from datetime import UTC, datetime
from random import Random

import pytest

from app.memory.lore.entries import triggered
from app.personas.cards.files import read_card_file
from app.personas.cards.left_out import left_out
from app.personas.cards.lorebook import book_of, lore_of


def read(book=None, beside=None, **fields):
    data = {"name": "Ivo", "character_book": book} | fields
    return read_card_file(io.BytesIO(json.dumps({"data": data} | (beside or {})).encode()))


def shown(file, said):
    lore = lore_of(file.card, datetime(2026, 1, 1, tzinfo=UTC))
    return [one.statement for one in triggered(book_of(file.card), lore, [said], "Sam", Random(0))]


def entry(content, key="cat", **fields):
    return {"content": content, "keys": [key], **fields}


IN_WINTER = {"selective": True, "secondary_keys": ["winter"]}


@pytest.mark.parametrize(
    ("decorators", "fields", "hit", "misses"),
    [
        ("", {"whole_words_only": True}, "a cat", ["cats"]),
        ("", {"key_logic": "NOT_ANY", "secondary_keys": ["dog"]}, "cat", ["cat, dog"]),
        ("", {"extensions": {"risu_case_sensitive": True}}, "cat", ["Cat"]),
        ("@@exclude_keys dog", IN_WINTER, "winter cat", ["cat", "winter cat, dog"]),
        ("@@additional_keys owl", IN_WINTER, "winter cat, owl", ["winter cat", "cat, owl"]),
        ("@@additional_keys owl\n@@exclude_keys dog", {}, "cat owl", ["cat", "cat owl dog"]),
        ("@@exclude_keys dog\n@@exclude_keys owl", {}, "cat owl", ["cat dog"]),
        ("@@exclude_keys dog", {"constant": True}, "hello", ["dog"]),
        ("@@activate\n@@dont_activate\n@@exclude_keys dog", {"probability": 0}, "dog", []),
        ("@@exclude_keys dog\n@@@dont_activate", {}, "cat", ["cat dog"]),
        ("@@unknown 1\n@@@scan_depth x\n@@@exclude_keys dog\n@@@activate", {}, "cat", ["cat dog"]),
    ],
)
def test_each_condition_of_an_entry_applies(decorators, fields, hit, misses):
    file = read({"entries": [entry(f"{decorators}\n@@ Tea. @@", **fields)]})
    assert shown(file, hit) == ["@@ Tea. @@"]
    assert not [said for said in misses if shown(file, said)]


def test_entries_are_found_wherever_an_editor_puts_them():
    lexicon = [entry("Both.", whole_words_only=True), entry("Lexicon.")]
    lexicon.append(entry("Never.", activation_chance=0))
    wyvern = read({"entries": [entry("Both."), entry("Entries.")], "lexicon": lexicon})

    assert shown(wyvern, "cat") == ["Both.", "Entries.", "Lexicon."]
    assert shown(wyvern, "cats") == ["Entries.", "Lexicon."]
    for file in (
        read([entry("Tea.")]),
        read(beside={"character_book": {"entries": [entry("Tea.")]}}),
    ):
        assert (shown(file, "cat"), left_out(file)) == (["Tea."], [])


def test_the_budget_keeps_priority_then_what_was_mentioned_then_the_highest_order():
    entries = [
        entry("low", insertion_order=1),
        entry("far", "owl", insertion_order=999),
        entry("owl", insertion_order=100),
        entry("top", priority=1),
    ]
    kept = [
        shown(read({"entries": entries, "token_budget": budget, "recursive_scanning": True}), "cat")
        for budget in (2, 4)
    ]
    assert kept == [["top", "owl"], ["top", "owl", "low", "far"]]


def test_all_that_has_no_effect_is_named_and_nothing_that_an_editor_saves_by_itself():
    saved = {"depth": 4, "position": 0, "group_weight": 100, "display_index": 3, "triggers": []}
    plain = entry("{{user}}", id=3, comment="a", position="after_char", extensions=saved)
    assert left_out(read({"name": "a", "entries": [plain]}, {"avatar": "none"}, tags=["a"])) == []

    entries = [
        entry("@@scan_depth 1\n@@scan_depth 2\n{{getvar::mood}}", extensions={"position": 4}),
        entry("a" * 32_001, ""),
        entry("Off.", enabled=False, sticky=1),
    ]
    book = {"entries": entries, "lexicon": [entry("a", scan_persona=True)], "folders": ["a"]}
    icon = {"type": "icon", "uri": "https://cards.example/ivo.png"}
    texts = {"description": "a" * 32_001, "mes_example": "<START>hi" * 51}

    assert left_out(read(book, {"outfit": "red"}, mood="sad", assets=[icon], **texts)) == [
        *("mood", "outfit", "assets", "character_book.folders"),
        "character_book.entries.extensions.position",
        "character_book.entries.content: @@scan_depth",
        "character_book.entries.content past 32000 characters",
        "character_book.entries with no keys",
        "character_book.lexicon.scan_persona",
        "biography past 32000 characters",
        "mes_example past the first 50 samples",
        "macro: {{getvar}}",
    ]
