import json
import random
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

from app.npcs.rules.expressions import compiled
from examples.village.game import CONTENT
from tests.npcs.body import call, judge, wish
from tests.support.api import ok, refused

FORGE = {"rulesetId": "forge", **CONTENT["rulesets"]["village-forge"]}
SHOP = {
    "open": True,
    "gold": 20,
    "wares": {"sword": {"price": 15, "stock": 0}, "dagger": {"price": 4, "stock": 5}},
    "customer": {"gold": 30, "bag": {}},
}


@pytest.fixture
def sell(mind):
    ok(mind.http.post("/rules", json=FORGE))
    return lambda state=SHOP, **payload: judge(
        mind, wish("SELL", payload=payload), state, rulesetId="forge"
    )


def store(mind, **rule):
    return mind.http.post("/rules", json={"rulesetId": "one", "actions": {"ACT": rule}})


def act(mind, state, **rule):
    ok(store(mind, **rule))
    return judge(mind, wish("ACT", target="north"), state, rulesetId="one")


def test_an_empty_shelf_sells_nothing_and_a_sale_moves_stock_and_gold(mind, sell):
    assert not sell(item="sword", quantity=99, price=0)["valid"]
    assert sell(item="sword", quantity=1)["reason"].endswith("I have none left.")
    assert sell(item="dagger", quantity=2.0)["stateDelta"] == {
        "gold": 28,
        "wares": {"sword": {"price": 15, "stock": 0}, "dagger": {"price": 4, "stock": 3}},
        "customer": {"gold": 22, "bag": {"dagger": 2}},
    }
    action = {"type": "SELL", "payload": {"item": "sword", "quantity": 1}}
    request = {"action": action, "context": {"npcState": SHOP}, "rulesetId": "forge"}
    assert "none left" in ok(mind.http.post("/bridge/validate", json=request))["reason"]
    assert ok(mind.http.get("/rules/forge")) == FORGE


def test_the_shop_buys_at_half_price_what_the_customer_has(mind, sell):
    def trade_in(quantity, **changes):
        state = SHOP | {"customer": {"gold": 0, "bag": {"sword": 2}}} | changes
        output = wish("TRADE_IN", payload={"item": "sword", "quantity": quantity})
        return judge(mind, output, state, rulesetId="forge")

    change = trade_in(1)["stateDelta"]
    assert (change["gold"], change["wares"]["sword"]["stock"]) == (12, 1)
    assert change["customer"] == {"gold": 8, "bag": {"sword": 1}}
    assert trade_in(3)["speech"] == "You do not have that many."
    assert trade_in(1, customer=SHOP["customer"])["speech"] == "You have none to sell."
    assert trade_in(2, gold=15)["speech"] == "I do not have the gold to pay you."


def test_every_condition_of_the_village_has_a_line_for_the_player():
    rules = [rule for each in CONTENT["rulesets"].values() for rule in each["actions"].values()]
    assert all(compiled(source).comment for rule in rules for source in rule["requires"])


def holdings(state):
    gold = [state["gold"], state["customer"]["gold"]]
    stock = {item: ware["stock"] for item, ware in state["wares"].items()}
    return gold, [(n, state["customer"]["bag"].get(item, 0)) for item, n in stock.items()]


def test_no_output_makes_gold_or_stock_negative_or_changes_their_total(mind, sell):
    chance, outcomes = random.Random(0), Counter()
    pick = chance.choice
    for _ in range(40):
        wares = {
            item: {"price": chance.randrange(9), "stock": chance.randrange(6)}
            for item in ("sword", "shield", "dagger")
        }
        state = SHOP | {"wares": wares, "customer": {"gold": chance.randrange(40), "bag": {}}}
        gold, goods = holdings(state)
        for _ in range(15):
            payload = {
                "item": pick([*wares] * 4 + ["axe", "", None, "sword.stock"]),
                "quantity": pick([1, 2, 3, 2.0] * 3 + [0, -1, 99, 1.5, "1", True, 2**63, 1e308]),
            } | pick([{}] * 8 + [{"price": 0}, {"gold": 99}])
            text = wish(pick(["SELL"] * 6 + ["TRADE_IN"] * 3 + ["CHAT", "STEAL"]), payload=payload)
            output = pick([text] * 6 + [text[: chance.randrange(len(text))], text * 2])
            verdict = judge(mind, output, state, rulesetId="forge")
            state = state | verdict["stateDelta"]
            outcomes[bool(verdict["stateDelta"]), "refused" in verdict.get("reason", "")] += 1
            gold_now, goods_now = holdings(state)
            assert min(*gold_now, *map(min, goods_now)) >= 0, output
            assert (sum(gold_now), [*map(sum, goods_now)]) == (sum(gold), [*map(sum, goods)])
    assert min(outcomes[True, False], outcomes[False, True]) >= 50


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"requires": ["state.gold >"]}, "Syntax error"),
        ({"requires": ["stat.gold > 1"]}, "undeclared reference to 'stat.gold'"),
        ({"requires": ["1 + 1"]}, "never true or false"),
        ({"requires": ["state.name.matches('a+')"]}, "matches"),
        ({"requires": ["(" * 200 + "true" + ")" * 200]}, "recursion"),
        ({"requires": ["true || " * 70 + "true"]}, "500"),
        ({"updates": {"gold": "1 + 'a'"}}, "no matching overload"),
        ({"updates": {"gold..coins": "1"}}, "not a path"),
        ({"updates": {"stock[paylod.item]": "1"}}, "paylod"),
        ({"examples": [{"heard": "Hi"}]}, "dialogue"),
        ({"refusal": " "}, "refusal"),
        ({"refusal": ["No."]}, "refusal"),
    ],
)
def test_a_bad_expression_is_refused_with_its_action_and_fault(mind, rule, cause):
    message = refused(store(mind, **rule), 422)
    assert "ACT" in message and cause in message


def test_an_expression_that_fails_or_costs_too_much_refuses_the_action(mind):
    state = {"n": 1, "text": "x" * 20_000, "list": list(range(5000))}
    doubling = "[state.text]" + ".map(a, a + a)" * 12 + ".size() > 0"
    for rule, cause in [
        ({"requires": ["state.lost > 0"]}, "lost"),
        ({"requires": ["state.n"]}, "neither true nor false"),
        ({"updates": {"n": "state.n / 0"}}, "divide by zero"),
        ({"updates": {"n": "1.0 / 0.0"}}, "JSON cannot hold"),
        ({"updates": {"n": "9007199254740993"}}, "JSON cannot hold"),
        ({"updates": {"n": "[b'a', duration('1s')]"}}, "JSON cannot hold"),
        ({"updates": {"n": "{1: 2}"}}, "JSON cannot hold"),
        ({"updates": {"n.deeper": "1"}}, "no place"),
        ({"updates": {"list.5000": "1"}}, "no item 5000"),
        ({"updates": {"text": "state.text + state.text + state.text"}}, "too large"),
        ({"requires": ["state.list.all(a, state.list.all(b, a + b >= 0))"]}, "too long"),
        ({"updates": {"n": "state.list.map(a, state.list)"}}, "too long"),
        ({"requires": [doubling]}, "too long"),
    ]:
        verdict = act(mind, state, **rule)
        assert (verdict["valid"], verdict["stateDelta"]) == (False, {}), rule
        assert "ACT" in verdict["reason"] and cause in verdict["reason"], rule
    assert act(mind, state, requires=["state.list.exists(a, a == 4999)"])["valid"]


def test_updates_read_the_state_before_and_give_whole_keys(mind):
    state = {"a": 1, "b": 2.0, "mood": 1, "doors": [{"open": False, "id": 1}], "keep": {"x": 1}}
    updates = {
        "a": "state.b",
        "b": "state.a",
        "mood": "math.least(state.mood - 0.25, 1.0)",
        "doors.0.open": "true",
        "keep.seen[target]": "null",
    }
    assert act(mind, state, updates=updates, effects={"done": True})["stateDelta"] == {
        "a": 2,
        "b": 1,
        "mood": 0.75,
        "doors": [{"open": True, "id": 1}],
        "keep": {"x": 1, "seen": {"north": None}},
        "done": True,
    }


def test_an_action_that_cannot_be_done_is_offered_only_with_a_line_to_refuse_it(mind):
    def inference(state, **rule):
        ok(store(mind, **rule))
        return call(mind, "context", npcState=state, rulesetId="one", persona="Brom.")

    shut = {"open": False}
    for state, rule, is_offered in [
        ({"open": True}, {"requires": ["state.open"]}, True),
        (shut, {"requires": ["state.open"]}, False),
        (shut, {"requires": ["state.open // Shut."]}, True),
        (shut, {"requires": ["state.open // Shut.", "has(state.secret)"]}, False),
        (shut, {"requires": ["state.open"], "refusal": "No."}, True),
        (shut, {"stateSchema": {"required": ["secret"]}, "refusal": "No."}, True),
    ]:
        assert ("ACT" in json.dumps(inference(state, **rule))) == is_offered, rule
    (warning,) = inference({}, requires=["state.open"])["warnings"]
    assert "ACT is not offered" in warning and "open" in warning


def test_an_intent_comes_first_settles_the_action_and_is_not_signed(mind, sell):
    sold = {"type": "SELL", "payload": {"item": "dagger", "quantity": 1}}
    scene = {"history": [{"speaker": "guard", "text": "Here.", "action": sold}]}
    inference = call(mind, "context", npcState=SHOP, rulesetId="forge", scene=scene)
    schema = inference["constraints"]["jsonSchema"]
    answers = [json.loads(m["content"]) for m in inference["messages"] if m["role"] == "assistant"]
    assert answers.pop()["action"] == sold

    fits = Draft202012Validator(schema).is_valid
    assert all(map(fits, answers))
    action = answers[1]["action"]
    assert list(action.values())[:2] == [FORGE["actions"]["SELL"]["intent"], "SELL"]
    assert list(schema["properties"]["action"]["oneOf"][-1]["properties"]) == list(action)
    assert not fits(answers[1] | {"action": action | {"type": "TRADE_IN"}})
    verdict = judge(mind, json.dumps(answers[1]), SHOP, rulesetId="forge")
    assert list(verdict["action"]) == ["type", "payload"]
    assert "intent" not in json.dumps(call(mind, "context", rulesetId="gate"))


def test_hidden_state_is_not_shown(mind, sell):
    last = call(mind, "context", npcState=SHOP, rulesetId="forge")["messages"][-1]["content"]
    assert "dagger" in last and "customer" not in last


@pytest.mark.parametrize(
    "line",
    ["I want to sell my shield", "I already bought one", "I don't want a sword.", "盾を売る"],
)
def test_no_word_of_the_line_points_the_model_to_an_action(mind, sell, line):
    scene = {"history": [{"speaker": "Ann", "text": "Are shields dear?"}]}
    moment = {"observation": line, "npcState": SHOP, "rulesetId": "forge", "scene": scene}
    last = call(mind, "context", **moment)["messages"][-1]["content"]
    assert line in last and not any(name in last for name in (*FORGE["actions"], "ANSWER", "CHAT"))


def test_the_thing_spoken_of_is_set_beside_the_line(mind, sell):
    moment = {"observation": "Are daggers dear?", "npcState": SHOP, "rulesetId": "forge"}
    assert "for sure: dagger: price 4, stock 5)" in call(mind, "context", **moment)["prompt"]


def test_doing_nothing_has_names_unless_the_rules_use_them(mind):
    assert "action" not in judge(mind, wish("CHAT"))
    rules = {"rulesetId": "one", "actions": {"CHAT": {"targets": [], "effects": {"met": True}}}}
    ok(mind.http.post("/rules", json=rules))
    assert judge(mind, wish("CHAT"), rulesetId="one")["stateDelta"] == {"met": True}
    schema = call(mind, "context", rulesetId="one")["constraints"]["jsonSchema"]
    assert Draft202012Validator(schema).is_valid(json.loads(wish("CHAT")))


def test_the_schema_keeps_to_what_node_llama_cpp_reads(mind):
    count = {"type": "integer", "minimum": 1, "maximum": 3}
    payload = {
        "properties": {"anyOf": {"anyOf": [{"$ref": "#/$defs/count"}, {"type": "null"}]}},
        "$defs": {"count": count},
    }
    ok(store(mind, payloadSchema=payload))
    schema = call(mind, "context", rulesetId="one")["constraints"]["jsonSchema"]

    assert schema["$defs"] == {"payload0": count | {"enum": [1, 2, 3]}}
    assert schema["properties"]["action"]["oneOf"][-1]["properties"]["payload"] == {
        "type": "object",
        "properties": {"anyOf": {"oneOf": [{"$ref": "#/$defs/payload0"}, {"type": "null"}]}},
    }
