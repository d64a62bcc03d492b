"""Inputs that once froze the server. Here they must end well; `make limits` times them."""

import io
import os
import signal

import pytest
from PIL import Image

from app.text import patterns
from benchmarks.limits.cases import lore_card, prose
from tests.support.api import Persona, ok, refused
from tests.support.memory import past
from tests.support.servers import eventually

WORDS = "^([A-Za-z]+ ?)+$"
SWORD = "The Legendary Sword of the Northern Mountain Kings!"


def branching(depth):
    halves = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(depth)}
    return halves | {f"d{depth}": {}}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": WORDS}, "Iron Sword", SWORD),
        ({"pattern": "^(?!Cursed)(?:[A-Za-z]+ ?|[a-z]{1,2})+$"}, "Iron Sword", SWORD * 3),
        ({"pattern": r"^\w+$"}, "Épée", "a b"),
        ({"patternProperties": {WORDS: {}}, "additionalProperties": False}, {"a": 1}, {SWORD: 1}),
        ({"patternProperties": {WORDS: {}}, "unevaluatedProperties": False}, {"a": 1}, {SWORD: 1}),
        (
            {
                "anyOf": [{"$ref": "#/$defs/numbers"}, {"properties": {"b!": {}}}],
                "unevaluatedProperties": False,
                "$defs": {"numbers": {"patternProperties": {WORDS: {"type": "integer"}}}},
            },
            {"a": 1, "b!": 2, SWORD[:-1]: 3},
            {"a": "one", "b!": 2},
        ),
        (
            {"uniqueItems": True},
            [1, True, *({"n": n} for n in range(2000))],
            [{"n": 1}, {"n": 1.0}],
        ),
        ({"if": {"const": "a"}, "else": {"$ref": "#/$defs/d0"}, "$defs": branching(60)}, "a", "b"),
    ],
    ids=["pattern", "lookahead", "unicode", "names", "unevaluated", "branches", "unique", "refs"],
)
def test_a_schema_cannot_take_for_ever(server, schema, good, bad):
    def allows(payload):
        body = {"action": {"type": "ACT", "payload": payload}, "rulesetId": "slow"}
        return ok(server.http.post("/bridge/validate", json=body))["valid"]

    rules = {"rulesetId": "slow", "actions": {"ACT": {"payloadSchema": schema}}}
    ok(server.http.post("/rules", json=rules))
    verdicts = allows(good), allows(bad)
    ok(server.http.delete("/rules/slow"))
    assert verdicts == (True, False)


@pytest.mark.parametrize("pattern", ["(", "(?=a)(((a{999}){999}){999})", r"^(?=(a|aa)+$)\1"])
def test_a_pattern_that_cannot_be_run_says_so(pattern):
    with pytest.raises(patterns.PatternError):
        patterns.search(pattern, "a" * 90 + "!")


def test_an_npc_that_only_begins_to_think_says_nothing(server):
    body = {"observation": "hi", "generatedOutput": "<think>" * 4500}
    assert not ok(server.http.post("/npcs/brom/verdict", json=body))["valid"]


def test_the_largest_lorebook_imports_and_answers_a_long_message(server, script):
    ok(server.http.post("/v1/personas/import?id=mira", json=lore_card(5000)), 201)
    persona = Persona(server, "mira")

    assert persona.chat(pace="instant").ask(f"{prose(7200)} And Kabcd?") == ["hello!"]

    assert "Her cousin Kabcd keeps an inn" in script.last_prompt()
    assert persona.get("/topics/kabcd")["fact_count"] == 1


def test_the_largest_history_imports_and_exports(chat):
    text = prose(30_000)
    history = {"messages": [past(f"{number} {text}") for number in range(1000)]}
    assert chat.post("/history", history)["imported"] == 1000
    assert len(chat.get("/export")["messages"]) == 1000


def test_a_large_body_is_refused_in_the_same_words_as_a_small_one(chat):
    def answers(padding):
        text = (
            b'{"text": "hi", "txet": 1}',
            b'{"text": }',
            b"[" * 5000,
            b"null",
            b'{"text": "\xff"}',
        )
        headers = {"content-type": "application/json"}
        path = f"{chat.path}/messages"
        return [
            chat.server.http.post(path, content=one + padding, headers=headers).json()
            for one in text
        ]

    assert answers(b" " * 100_000) == answers(b"")


def test_a_huge_picture_is_scaled_if_that_is_cheap_and_else_refused(persona):
    def upload(kind):
        Image.new("L", (7000, 7000)).save(file := io.BytesIO(), kind)
        return persona.server.http.put(f"{persona.path}/image", content=file.getvalue())

    assert "17 million pixels" in refused(upload("PNG"), 422)
    stored = persona.server.http.get(ok(upload("JPEG"))["profile_image_url"])
    assert Image.open(io.BytesIO(stored.content)).size == (1024, 1024)


def test_the_embedded_database_is_restarted_when_it_dies(start_server, tmp_path):
    server = start_server(database_url=None, data_dir=tmp_path)
    chat = Persona.create(server).chat()
    chat.ask("one")

    os.kill(int((tmp_path / "postgres/postmaster.pid").read_text().split()[0]), signal.SIGKILL)

    eventually(lambda: "being restarted" in server.log, 60)
    eventually(lambda: chat.request("GET").is_success, 60)
    assert chat.ask("two")
    assert chat.texts("user") == ["one", "two"]
