"""Refusals, loops and echoes, for each of which the model is asked once more."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.npcs.body import MEMORY, Body, call, judge, lossy, untouched, wish
from tests.npcs.test_economy import FORGE, act
from tests.support.api import ok, refused

SHIELD = {"type": "SELL", "payload": {"item": "shield", "quantity": 1}}
INTENT = FORGE["actions"]["SELL"]["intent"]
SALE = json.dumps(
    {"action": {"intent": INTENT, **SHIELD}, "dialogue": "*nods* It's yours. Mind the rim."}
)
STATE = {
    "open": True,
    "gold": 20,
    "wares": {"shield": {"price": 9, "stock": 1}},
    "customer": {"gold": 7, "bag": {}},
}
POOR = {
    "observation": "My horse is called Juniper, and I want to buy a shield",
    "persona": "Brom, a smith.",
    "npcState": STATE,
    "rulesetId": "forge",
}
PLAIN = "You cannot afford that."


@pytest.fixture
def forge(mind):
    ok(mind.http.post("/rules", json=FORGE))
    return mind


def allows(inference, output):
    return Draft202012Validator(inference["constraints"]["jsonSchema"]).is_valid(json.loads(output))


def dialogue(*exchanges):
    """Each is what was asked, what was answered, and anything more about the answer."""
    history = []
    for asked, answer, *more in exchanges:
        history += [{"speaker": "Ann", "text": asked}, {"speaker": "guard", "text": answer}]
        history[-1].update(*more)
    return {"history": history}


@pytest.mark.parametrize("style", [untouched, lossy])
def test_a_refused_sale_is_put_in_the_npcs_words_on_both_paths(forge, style):
    body = Body(forge, style=style, sends=2)
    final = body.run(SALE, "Come back with more coin.", **POOR)

    reason = f"SELL is refused. {PLAIN}"
    (memory,) = final["memoryStore"]
    assert "Juniper" in memory["text"]
    assert final == {
        "type": "Finalize",
        "valid": False,
        "signature": "",
        "dialogue": reason,
        "reason": reason,
        "speech": "Come back with more coin.",
        "refusedAction": SHIELD,
        "warnings": [],
        "memoryStore": [memory],
        "stateTransform": {},
    }
    again = body.seen["ExecuteInference"]
    assert (len(body.requests), again["retry"]) == (5, {"cause": "refused", "reason": reason})
    assert PLAIN in again["messages"][-1]["content"].splitlines()[-1]
    assert "Mind the rim" not in again["prompt"] and "Ysolde" in again["prompt"]
    assert again["idleActions"] == [] and not allows(again, SALE)
    assert allows(again, json.dumps({"refusal": PLAIN, "dialogue": "No."}))

    first = call(forge, "verdict", generatedOutput=SALE, memories=[MEMORY], **POOR)
    assert (first["valid"], first["speech"], first["refusedAction"]) == (False, PLAIN, SHIELD)
    assert first["retry"]["cause"] == "refused" and first["retry"]["messages"] == again["messages"]
    second = call(forge, "verdict", generatedOutput=final["speech"], firstOutput=SALE, **POOR)
    assert final == {"type": "Finalize", "stateTransform": second.pop("stateDelta"), **second}


def test_a_second_try_that_is_no_better_gives_way_to_the_plain_line(forge):
    cheaper = wish("TRADE_IN", payload=SHIELD["payload"])
    recited = call(forge, "verdict", generatedOutput=SALE, **POOR)["retry"]["prompt"].splitlines()
    for second in [
        *("", "{", "*shrugs*", SALE, cheaper, POOR["observation"], recited[-1]),
        *("It's yours.", "No gold? Mind the rim!", "SELL is refused."),
    ]:
        final = Body(forge).run(SALE, second, **POOR)
        assert (final["valid"], final["speech"], final["stateTransform"]) == (False, PLAIN, {})


def test_a_tape_that_is_started_again_gets_its_second_try_again(forge):
    body = Body(forge)
    body.run(SALE, **POOR)
    assert body.run(SALE, "Too dear for you.", **body.tape)["speech"] == "Too dear for you."
    body.requests[-1]["tape"]["context"]["offhoursFirstOutput"] = 7
    response = forge.http.post("/npcs/guard/process", json=body.requests[-1])
    assert "offhoursFirstOutput" in refused(response, 422)


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"open": False}, "The shop is shut."),
        ({"wares": {"shield": {"price": 1, "stock": 0}}}, "I have none left."),
        ({"wares": {}}, "I cannot sell you that."),
    ],
)
def test_a_shut_or_empty_shop_can_be_asked_and_refuses(forge, change, line):
    moment = POOR | {"npcState": STATE | change}
    inference = call(forge, "context", **moment)
    assert allows(inference, SALE) and inference["idleActions"] == ["CHAT", "ANSWER"]
    assert call(forge, "verdict", generatedOutput=SALE, **moment)["speech"] == line


def test_neither_the_player_nor_the_model_is_shown_a_rule(mind):
    for rule in [
        {"requires": ["state.n > 1"]},
        {"requires": ["state.lost > 1 // Too few."]},
        {"requires": ["'a // b' == string(state.n)"]},
        {"requires": ["state.n > 1 // one\n && true"]},
        {"updates": {"n": "state.n / 0"}},
        {"stateSchema": {"required": ["lost"]}},
        {"payloadSchema": {"required": ["lost"]}},
        {"targets": ["south"]},
    ]:
        for given, line in [({}, "I can't do that."), ({"refusal": "Nie."}, "Nie.")]:
            verdict = act(mind, {"n": 1}, **rule, **given)
            assert verdict["speech"] == line and "ACT" in verdict["reason"], rule
            assert verdict["reason"] not in verdict["retry"]["prompt"]
    assert act(mind, {"n": 1}, requires=["state.n / 2 > 1 //It's 2."])["speech"] == "It's 2."
    assert judge(mind, wish("FLY"))["speech"] == "I can't do that."


def test_a_past_refusal_is_told_of_and_is_no_answer_to_imitate(forge):
    scene = dialogue(("A shield, please.", PLAIN, {"refused": True}), ("Why?", "It is dear."))
    messages = call(forge, "context", scene=scene, **POOR)["messages"]
    assert [each["role"] for each in messages if PLAIN in each["content"]] == ["user"]


@pytest.mark.parametrize(
    ("greeting", "sentence"),
    [
        ("Good morning to you!", "I have come a long way."),
        ("Muy buenas tardes.", "He venido desde muy lejos."),
        ("こんにちは。", "私は遠い村から歩いて来ました。"),
        ("おはようございます。", "剣を二本買いたいのですが、いくらですか？"),
        ("大家早上好！", "我从很远的地方来。"),
        ("안녕하십니까, 반갑습니다.", "저는 아주 먼 마을에서 걸어 왔습니다."),
        ("สวัสดีตอนเช้าครับ", "ฉันเดินทางมาจากหมู่บ้านที่ไกลมาก"),
        ("नमस्ते, सुप्रभात।", "मैं बहुत दूर से आया हूँ।"),
    ],
)
def test_a_greeting_may_be_given_back_and_a_sentence_may_not(mind, greeting, sentence):
    assert judge(mind, greeting, observation=greeting)["speech"] == greeting
    echo = judge(mind, sentence, observation=sentence)
    assert (echo["valid"], echo["speech"], echo["retry"]["cause"]) == (False, "", "echo")


@pytest.mark.parametrize("line", ["Move along.", "Siga su camino.", "さっさと行きなさい。"])
def test_a_line_said_a_third_time_to_a_new_question_is_asked_for_again(mind, line):
    def cause(question, *asked):
        scene = dialogue(*((each, line) for each in asked))
        return judge(mind, line, observation=question, scene=scene).get("retry", {}).get("cause")

    assert cause("Why?", "Who?", "When?") == cause("Why?", "Who?", "Who?") == "repeat"
    assert cause("Why?", "Who?") is cause("Who?", "Who?", "who", "When?") is None


def test_a_deeds_stock_line_or_a_single_word_is_no_loop(mind):
    shrugs = dialogue(*((each, "Very well.", {"action": {"type": "SHRUG"}}) for each in "AB"))
    assert judge(mind, wish("SHRUG"), scene=shrugs)["valid"]
    assert judge(mind, wish("OPEN_GATE", target="north"), scene=shrugs)["valid"]
    assert not judge(mind, "Very well.", scene=shrugs)["valid"]
    assert judge(mind, "Yes.", scene=dialogue(("A?", "Yes."), ("B?", "Yes.")))["valid"]


def test_after_a_loop_the_second_try_is_judged_like_any_and_is_the_last(forge):
    moment = POOR | {"scene": dialogue(("Who?", "Move along."), ("When?", "Move along."))}
    rich = {"npcState": STATE | {"customer": {"gold": 9, "bag": {}}}}
    body = Body(forge)

    assert body.run("Move along.", SALE, **moment | rich)["action"] == SHIELD
    assert allows(body.seen["ExecuteInference"], SALE)
    final = body.run("Move along.", **moment)
    assert (final["valid"], final["speech"], "refusedAction" in final) == (False, "", False)
    final = body.run("Move along.", SALE, **moment)
    assert (final["speech"], final["refusedAction"]) == (PLAIN, SHIELD)
    assert len(body.requests) == 15
