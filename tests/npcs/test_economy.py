import json
import random
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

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
    assert sell(item="sword", quantity=1)["reason"].endswith("There are not that many in stock.")
    assert sell(item="dagger", quantity=2.0)["stateDelta"] == {
        "gold": 28,
        "wares": {"sword": {"price": 15, "stock": 0}, "dagger": {"price": 4, "stock": 3}},
        "customer": {"gold": 22, "bag": {"dagger": 2}},
    }
    action = {"type": "SELL", "payload": {"item": "sword", "quantity": 1}}
    request = {"action": action, "context": {"npcState": SHOP}, "rulesetId": "forge"}
    assert "in stock" in ok(mind.http.post("/bridge/validate", json=request))["reason"]
    assert ok(mind.http.get("/rules/forge")) == FORGE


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
            text = wish(pick(["SELL"] * 9 + ["CHAT", "STEAL"]), payload=payload)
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


def test_conditions_on_the_state_decide_what_is_offered(mind, sell):
    def inference(state):
        return call(mind, "context", npcState=state, rulesetId="forge", persona="Brom.")

    assert "SELL" in inference(SHOP)["prompt"]
    assert "customer" not in inference(SHOP)["messages"][-1]["content"]
    assert "SELL" not in json.dumps(inference(SHOP | {"open": False}))
    (warning,) = inference({})["warnings"]
    assert "SELL is not offered" in warning and "open" in warning


@pytest.mark.parametrize(
    ("line", "likely"),
    [
        ("I need two daggers.", "SELL"),
        ("A shield, please", "SELL"),
        ("How much is the shield?", "ANSWER"),
        ("I don't want a sword.", None),
        ("No, not that one. A dagger, please.", "SELL"),
        ("I need to find my brother.", None),
        ("Fine swords.", None),
    ],
)
def test_the_model_is_reminded_of_what_a_line_may_ask_for(mind, sell, line, likely):
    prompt = call(mind, "context", observation=line, npcState=SHOP, rulesetId="forge")["prompt"]
    assert (prompt.partition("Likely action: ")[2].partition(")")[0] or None) == likely


def test_the_thing_spoken_of_is_set_beside_the_line_and_it_points_back_to_it(mind, sell):
    def last_message(line, *before):
        scene = {"history": [{"speaker": "Ann", "text": text} for text in before]}
        moment = {"observation": line, "npcState": SHOP, "rulesetId": "forge", "scene": scene}
        return call(mind, "context", **moment)["messages"][-1]["content"]

    assert "for sure: dagger: price 4, stock 5)" in last_message("Are daggers dear?")
    assert "Likely action: SELL" in last_message("I'll have one.", "Are daggers dear?")
    assert "Likely action" not in last_message("I'll have one.", "Any stories?")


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
