"""Cleaning what a small model wrote, and curbing its habits."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.small.cleaning import Speakers, calls_for_actions, clean
from app.small.replies import habits
from app.small.replies.repeats import Said
from app.text.strings import whole_sentences

MINA = Speakers("Mina Park", "Sam")


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        (["Mina: just got home"], ["just got home"]),
        (["**Mina Park:** hi", "MINA (18:42): hey", "Mina：你好"], ["hi", "hey", "你好"]),
        (["how was work?\nSam: awful, thanks for asking"], ["how was work?"]),
        (["how was work? Sam: awful"], ["how was work?"]),
        (["how was work?", "User: awful", "Mina: oh no"], ["how was work?"]),
        (["Sam: hi\nMina: hey you"], ["hey you"]),
        (["Sam sounds tired, so be gentle</thinking>long day?"], ["long day?"]),
        (["be gentle", "ask</think>long day?", "<think>and then"], ["long day?"]),
        (
            ["[Fri 18:42] on the bus now", "(6:42 pm) nearly there"],
            ["on the bus now", "nearly there"],
        ),
        (["[Friday 5 March 2027, 18:42, 3 days later]\nMina: hi"], ["hi"]),
        (["*smiles* sure", "sure *laughs*", "*puts the kettle on*"], ["sure", "sure"]),
        (["(laughs) no way", "[sends a photo] look", "_sighs_ fine"], ["no way", "look", "fine"]),
        (["*sonríe* claro", "*微笑*好啊"], ["claro", "好啊"]),
        (
            ["that was *so* good", "**no** way", "- milk\n- eggs"],
            ["that was so good", "no way", "milk\neggs"],
        ),
        (["see [this](https://example.com/a_b)"], ["see this https://example.com/a_b"]),
        (["hi", "tool_calls", "messages:", '"]}', "null"], ["hi"]),
        (['night!"], "tool_calls": []}'], ["night!"]),
        (['{"mode": "reply", "messages": ["one", "two"]}'], ["one", "two"]),
        (['"just quoted"', "bye<|im_end|>\n<|im_start|>user"], ["just quoted", "bye"]),
        (["hello {{user}}"], ["hello Sam"]),
    ],
)
def test_only_what_she_would_type_is_left(written, sent):
    assert clean(written, MINA) == sent


@pytest.mark.parametrize(
    "text",
    [
        *("2*3*4 is 24", "*their", "<3", "?", "...", "🙂", ":)", "see you at 18:42", "18:42 works"),
        *(
            "Sam, come here",
            "I told Sam: never again",
            "one thing: no",
            "Sam :)",
            "snake_case_name",
        ),
        *('she said "no" and "never"', "my sister (the vet) rang", "a[0] is first", "<b>hi</b>"),
        *("Dear Sam,\n\nIt rained.\n\nMina", "f*** that", "#blessed", "-5 degrees", "(kidding)"),
    ],
)
def test_ordinary_texts_are_left_alone(text):
    assert clean([text], MINA) == [text]


def test_code_keeps_its_stars():
    assert clean(["try:\n```python\nf(*a, **b)\n# *x*\n```"], MINA) == ["try:\nf(*a, **b)\n# *x*"]


@pytest.mark.parametrize(
    ("examples", "orders", "acts"),
    [
        (["*leans on the bar* what'll it be"], [], True),
        ([], ["Describe actions between asterisks."], True),
        (["that was *so* good"], ["Be kind. Never use asterisks or narration."], False),
        ([], ["Her actions speak louder than words."], False),
    ],
)
def test_an_author_can_call_for_stage_directions(examples, orders, acts):
    assert calls_for_actions(examples, orders) == acts


@given(
    st.lists(
        st.lists(
            st.sampled_from([*'*[]()"`{}:\n\x1e\ue000\ue001 a1', "Sam", "Mina", "</think>"])
        ).map("".join),
        max_size=4,
    )
)
def test_no_output_breaks_the_cleaning(written):
    assert all(bubble.strip() and "\x1e" not in bubble for bubble in clean(written, MINA))


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("It rained. We stayed in and pla", "It rained."),
        ("I saw Dr. Lee and", ""),
        ('He said "go." Then', 'He said "go."'),
        ("first line\nsecond li", "first line"),
        ("下雨了。我们就", "下雨了。"),
    ],
)
def test_a_cut_text_ends_at_a_sentence(text, whole):
    assert whole_sentences(text) == whole


def test_repeats_are_told_from_what_may_recur():
    said = Said(
        [
            "I'm a chef in Cork.",
            "ok",
            "haha yes",
            "see you outside the station at 6 then",
            "今天的天气真好啊",
        ]
    )
    repeats = [
        "im a chef in cork!",
        "so see you outside the station at 6 then",
        "今天的天气真好啊！",
    ]
    fresh = ["ok", "haha yes", "I'm a chef in Derry.", "see you outside the station at 7 then"]
    assert [text for text in repeats + fresh if said.holds(text)] == repeats
    assert said.strike("Oh! I'm a chef in Cork. And you?") == "Oh! And you?"


@pytest.mark.parametrize(
    ("written", "said", "earlier", "sent"),
    [
        (
            "That sounds rough today. Want to talk?",
            "ugh",
            [],
            ["That sounds rough today.", "Want to talk?"],
        ),
        (
            "That sounds rough today. Want to talk?",
            "ugh",
            ["And you?"],
            ["That sounds rough today."],
        ),
        ("Hi! How can I help you today?", "hi", [], ["Hi!"]),
        ("I'm an AI.", "is anyone real there", [], ["I'm an AI."]),
        ("oh my god, Leo! it rocks", "boring", ["oh my god, Leo! no"], ["it rocks"]),
        ("i got the job", "I got the job!", [], []),
    ],
)
def test_a_small_models_habits_are_curbed(written, said, earlier, sent):
    assert habits.curb([written], said, earlier, earlier, "Leo") == sent


def test_only_a_question_on_what_was_said_gets_a_lead_in():
    reminders = ['Sam said earlier: "my sister Priya rang"']
    asked = ["what's my sister's name?", "do you remember who my sister is"]
    others = ["what should i get my sister?", "my sister is here", "what do you do?"]
    assert [text for text in asked + others if habits.lead_in(text, reminders)] == asked
    assert habits.lead_in("where do i live?", reminders) == "You told me"
    assert habits.lead_in("where do i live?", []) == ""


def test_only_a_second_short_line_running_is_curt():
    assert habits.is_curt("Fig.", "your cat?", ["Poor pup!"])
    assert not habits.is_curt("Fig.", "your cat?", ["Oh no.", "Poor pup!"])
    assert not habits.is_curt("Night!", "ok night", ["Poor pup!"])


@pytest.mark.parametrize(
    ("said", "written", "sent"),
    [
        ("how old are you?", "I'm 68, Hana. Not young.", "I'm 68. Not young."),
        ("any plans?", "Go with my granddaughter, Hana.", "Go with my granddaughter, Hana."),
        ("who is coming?", "Oh, Hana.", "Oh, Hana."),
        ("where are you?", "In Sapporo, Japan.", "In Sapporo, Japan."),
    ],
)
def test_the_user_is_not_called_by_a_name_from_her_own_life(said, written, sent):
    about = "Kenji lives in Sapporo, Japan. His granddaughter is called Hana."
    assert habits.without_misnaming([written], said, about, "Dana") == [sent]
