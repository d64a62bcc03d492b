import pytest

from app.adapters.json_extraction import NoJsonError, extract_objects


@pytest.mark.parametrize(
    "text",
    [
        '{"a": "}"}',
        'Sure, {name}! An open { brace. {"a": "}"} I left {} out.',
        'Like {"a": 0}, so: {"a": "}"}',
        'Here:\n```json\n{"a": "}"}\n```\nNot {"a": 0}.',
    ],
)
def test_the_answer_comes_first(text):
    assert extract_objects(text)[0] == {"a": "}"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I cannot help with that.", "no JSON"),
        ('{"items": [{"a": 1}, {"a": "cut', "cut off"),
        ('Like {"a": 0}, so: {"a": ', "cut off"),
        ('{"items": [{"a": 1},]}', "malformed"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "malformed"),
    ],
    ids=["prose", "cut off", "cut off after a draft", "trailing comma", "too deep"],
)
def test_a_part_never_passes_for_the_whole(text, cause):
    with pytest.raises(NoJsonError, match=cause):
        extract_objects(text)


def test_escapes_that_cannot_be_stored_are_cleaned():
    found = extract_objects(r'{"a": ["x\u0000y\ud83d", NaN]}')
    assert found == [{"a": ["xy\ufffd", None]}]
