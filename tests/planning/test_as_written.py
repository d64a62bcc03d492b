"""A capable model's words arrive as it wrote them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.conversations.planning import filters
from app.conversations.planning.cleaning import clean
from tests.support.script import in_order, reply

SILENT = {"mode": "silent", "messages": []}
AS_WRITTEN = [
    ["*Dune* was better", "the bus (takes about an hour) is fine", "press [Enter] then [Ctrl+S]"],
    ["好耶 (*^▽^*) 明天见", "-_-", "...", ":]", "[]"],
    ["try it like this", "Sam: hey, can we talk?", "then you just say sorry"],
    ["you could say:", "Sam: hey, can we talk?"],
    ["Sam: that is how a script would start"],
    ["duh, Sam", "Sam, come on", "night, Sam"],
    ["*leans on the bar* well?", "**no** way", "- milk\n- eggs", "# 1 fan", '"to be or not"'],
    ["null", "reply", "json", "mode: dark", "crisis"],
    ["[10:32] error 5 is what the log says", "(6:42 pm) works", "[2019] was a year"],
    ["use `<think>` and {{user}}", "```python\nf(*a)\n\n\n\nMira: x\n```", "<p>hi</p><br>"],
    ['{"messages": ["a"]} is what the API takes', "one\n\n\ntwo\n    indented"],
]


@pytest.mark.parametrize("written", AS_WRITTEN)
def test_it_is_sent_and_stored_as_written(persona, script, written):
    chat = persona.chat(user_name="Sam")
    script["Plan"] = reply(*written)
    assert chat.ask("hi") == chat.texts("persona") == written
    assert len(script.calls("Plan")) == 1


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        (["Mina: home", "**Mina Park:** hi", "Mina：你好"], ["home", "hi", "你好"]),
        (["be gentle", "ask</think>long day?", "<think>and then"], ["long day?"]),
        (["[Fri 18:42] on the bus"], ["on the bus"]),
        (["[Friday 5 March 2027, 18:42, 3 days later]\nMina: hi"], ["hi"]),
        (["hi", "tool_calls", "messages:", '"]}'], ["hi"]),
        (['night!"], "tool_calls": []}'], ["night!"]),
        (['{"mode": "reply", "messages": ["one", "two"]}'], ["one", "two"]),
        (["it rained", "you?", "it rained"], ["it rained", "you?"]),
        (["how was work?\nSam: awful"], ["how was work?"]),
        (["how was work?", "User: awful"], ["how was work?"]),
    ],
)
def test_what_is_not_her_words_is_removed(written, sent):
    assert clean(written, "Mina Park", "Sam") == sent


PIECES = [*'*[]()"`{}:\n\x1e\ue000\ue001 a1', "Sam", "Mina", "</think>"]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=4))
def test_no_output_breaks_the_cleaning(written):
    sent = filters.apply(["stage_directions", "markdown"], clean(written, "Mina", "Sam"))
    assert all(bubble.strip() and "\x1e" not in bubble for bubble in sent)


@pytest.mark.parametrize(
    ("wanted", "sent"),
    [
        (["stage_directions"], "**no**, *Dune* was better, press [Enter]"),
        (["markdown"], "*smiles* no, Dune was better, press [Enter]"),
        (["markdown", "stage_directions"], "no, Dune was better, press [Enter]"),
    ],
)
def test_filters_are_a_setting(persona, script, wanted, sent):
    script["Plan"] = reply("*smiles* **no**, *Dune* was better, press [Enter]")
    chat = persona.chat(filters=wanted)
    assert chat.ask("hi") == [sent]
    assert chat.get()["settings"]["filters"] == wanted
    assert ("no markdown" in script.last_prompt()) == ("markdown" in wanted)


@pytest.mark.parametrize(
    "replies",
    [
        [
            ["I think you should take the job in Leeds"],
            ["I don't think you should take the job in Leeds"],
        ],
        [["it's 14 Harbour Road, flat 2"], ["nice"], ["sure", "it's 14 Harbour Road, flat 2"]],
        [["love you too, sleep well"], ["morning!"], ["love you too, sleep well"]],
    ],
)
def test_she_may_say_what_she_has_said_before(chat, script, replies):
    script["Plan"] = in_order(*(reply(*one) for one in replies))
    assert [chat.ask(f"message {n}") for n in range(len(replies))] == replies
    assert len(script.calls("Plan")) == len(replies)


def test_a_turn_with_a_subject_is_sent_each_time(chat, script):
    script["Plan"] = reply("time to take your meds")
    for _ in range(3):
        chat.post("/turns", {"context": "Remind them of their meds."}, wait=30)
    assert chat.texts("persona") == ["time to take your meds"] * 3
    assert len(script.calls("Plan")) == 3


@pytest.mark.parametrize(
    "plan", [SILENT, {"mode": "silent"}, reply(), SILENT | {"messages": ["(nothing)"]}]
)
@pytest.mark.parametrize("said", ["anyway gotta run, ttyl", "so what do you think?"])
def test_she_may_say_nothing(chat, script, plan, said):
    script["Plan"] = plan

    result = chat.send(said, wait=30)

    assert (result["turn"]["status"], result["replies"]) == ("completed", [])
    assert len(script.calls("Plan")) == 1
    assert chat.trace(result["turn"])["plan"]["mode"] == plan["mode"]
