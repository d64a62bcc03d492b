from datetime import UTC, datetime

import pytest

from tests.support.api import refused
from tests.support.history import seed_history
from tests.support.memory import past, recalled


def test_a_repeated_import_adds_nothing(chat, script):
    rows = [past("later", "2023-05-08T00:00Z", external_id="b"), past("first", external_id="a")]

    results = [chat.post("/history", {"messages": [*rows, rows[0]]}) for _ in range(2)]

    assert [(result["imported"], result["skipped"]) for result in results] == [(2, 1), (0, 3)]
    assert chat.texts() == ["first", "later"]
    assert chat.all("/turns") == script.calls("Plan") == []


@pytest.mark.parametrize(
    ("bad", "status"),
    [
        (past("hi", role="bot"), 422),
        (past("hi", "2023-05-07T12:00"), 422),
        (past(" "), 422),
        (past("other words", external_id="a"), 409),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(chat, bad, status):
    body = {"messages": [past("fine", external_id="a"), bad]}
    assert "messages.1" in refused(chat.request("POST", "/history", body), status)
    assert chat.texts() == []


def test_a_recalled_message_comes_with_speaker_date_and_neighbours(persona, script):
    chat = persona.chat(user_name="Sam")
    old = ["guess what", "tell me", "I adopted a tortoise", "what a slow friend"]
    filler = [f"small talk {number}" for number in range(700)]
    seed_history(chat, old + filler, start=datetime(2023, 5, 7, 12, tzinfo=UTC))

    chat.ask("Remember my tortoise?")

    (line,) = [line for line in script.last_prompt().splitlines() if "adopted a tortoise" in line]
    assert "7 May 2023" in line
    assert 'you said: "tell me", then Sam said: "I adopted a tortoise"' in line
    assert 'you said: "what a slow friend"' in line


def test_chinese_is_found_by_words_alone(persona, chat, model):
    rows = [past("今天下雨了"), past("我的猫叫团子"), past("我喜欢喝茶")]
    assert chat.post("/history", {"messages": rows}, wait=30)["searchable"]
    model.fail_embeddings = True

    for query in ("团子", "cat 团子"):
        assert recalled(persona, query, limit=1) == ["我的猫叫团子"]
