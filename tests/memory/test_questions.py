import pytest

from app.memory.search.query import asks


@pytest.mark.parametrize(
    ("text", "is_a_question"),
    [
        ("what did I say", True),
        ("long day\n\n\n - how was yours", True),
        ("long day\r\n\r\n… tell me a story", True),
        ("that is how it went", False),
        ("a\n\n\nhowling wind", False),
    ],
)
def test_any_line_may_ask_without_a_question_mark(text, is_a_question):
    assert asks(text) is is_a_question
