import json

import pytest

from tests.support.api import ok, refused

JSON = {"content-type": "application/json"}


def test_unstorable_characters_are_cleaned_everywhere(server):
    dirty = r"a\u0000b\ud83d"
    fields = f'"display_name": "{dirty}", "seed": "{dirty}", "hints": {{"likes": ["{dirty}"]}}'
    body = f'{{"id": "p", "auto_schedule": false, {fields}}}'
    created = ok(server.http.post("/v1/personas?wait=30", content=body, headers=JSON))
    assert created["display_name"] == created["hints"]["likes"][0] == "ab\ufffd"

    path = "/v1/personas/p/conversations/c"
    settings = f'{{"pace": "instant", "user_name": "{dirty}"}}'
    ok(server.http.put(path, content=settings, headers=JSON))
    sent = server.http.post(
        f"{path}/messages?wait=30", content=f'{{"text": "{dirty}"}}', headers=JSON
    )
    assert ok(sent, 200)["message"]["text"] == "ab\ufffd"


@pytest.mark.parametrize(
    ("method", "suffix", "body", "cause"),
    [
        ("POST", "/messages", r'{"text": "\u0000 "}', "text: must not be blank"),
        ("POST", "/messages", '{"text": "' + r"\ud83d" * 40_000 + '"}', "at most 32000"),
        ("POST", "/messages", r'{"text": "a", "\ud83d\u0000": 1}', "is not a known field"),
        ("PUT", "", json.dumps({"filters": ["markdown"] * 11}), "must have at most 10 items, not"),
        (
            "PUT",
            "",
            '{"budget": {}, "proactive": 3}',
            "an object; budget.tokens_per_day: is",
        ),
        ("POST", "/turns", '{"at": "noon", "greeting": 7}', "18:00Z; greeting: must be true or"),
        ("POST", "/messages", '{"text": "a", "external_id": "a b"}', "1 to 128"),
        ("POST", "/messages", '{"text": ', "not JSON"),
        ("POST", "/messages", '{"text": ' + "[" * 200 + "]" * 200 + "}", "nested"),
        ("POST", "/messages?wait=301", '{"text": "a"}', "wait"),
        ("POST", "/turns", '{"at": "2030-01-01T10:00"}', "no offset"),
        ("POST", "/turns", '{"at": "0001-01-01T00:00+14:00"}', "year"),
        ("PUT", "", '{"timezone": "Mars/Base"}', "unknown time zone"),
        ("PUT", "", '{"pace": "warp"}', "'instant', 'brisk', 'realistic' or 'lifelike'"),
        ("PUT", "", '{"pace": {"jitter": NaN}}', "jitter"),
        ("PUT", "", '{"busy_reply_probability": 2}', "busy_reply_probability"),
        ("GET", "/messages?cursor=%00é", None, "cursor"),
        ("GET", "/events?after=99999999999999999999", None, "after"),
        ("GET", "/turns/a%00b", None, "1 to 128"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_error_names_the_cause(chat, method, suffix, body, cause):
    response = chat.server.http.request(method, chat.path + suffix, content=body, headers=JSON)
    assert cause in refused(response, 422)
    assert len(response.text) < 1000


def test_a_form_body_is_told_to_be_json(chat):
    response = chat.server.http.post(f"{chat.path}/messages", data={"text": "hi"})
    assert "application/json" in refused(response, 422)


def test_the_frameworks_own_errors_have_the_same_shape(server):
    assert "/nowhere" in refused(server.http.get("/nowhere"), 404)
    assert "PUT" in refused(server.http.put("/v1/personas"), 405)
    assert "'ghost'" in refused(server.http.get("/v1/personas/ghost/conversations/c/stream"), 404)
