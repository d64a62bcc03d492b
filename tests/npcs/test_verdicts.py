import hashlib
import random
from collections import Counter

import pytest

from tests.npcs.body import call, claims_of, judge, public_key, wish
from tests.support.api import ok, refused


@pytest.mark.parametrize(
    ("output", "dialogue", "action"),
    [
        (f"Here:\n```json\n{wish('SHRUG')}\n```", "Very well.", {"type": "SHRUG"}),
        (f"<think>{wish('SHRUG')}</think>No.", "No.", None),
        (wish("CHAT")[:-2], "Very well.", None),
        ('{"action": {"intent": "Talk.", "type": "CHAT"}, "dialogue": "Halt', "Halt", None),
        ('{"action": null, "dialogue": "Halt', "Halt", None),
        ('{"dialogue": "Halt,\twho go', "Halt,\twho go", None),
        ('{"dialogue": "Caf\\u00', "Caf", None),
        ("[sighs] Move along.", "Move along.", None),
        (wish("none"), "Very well.", None),
        (wish("SHRUG", target="", reason=""), "Very well.", {"type": "SHRUG"}),
        (wish("SHRUG", payload={"coins": 99}), "Very well.", {"type": "SHRUG"}),
    ],
)
def test_usable_output(mind, output, dialogue, action):
    verdict = judge(mind, output)
    assert verdict["valid"], verdict
    assert (verdict["dialogue"], verdict.get("action")) == (dialogue, action)


def test_unusable_output_gets_a_reason_and_changes_nothing(mind):
    for output, cause in [
        *[(empty, "empty") for empty in (None, "", " \n", "\x00")],
        *[(junk, "no readable") for junk in ("{", "[]", '{"a": 1}', '{"a":' * 5000)],
        ('{"dialogue": 7}', "not text"),
        ('{"dialogue": ""}', "no dialogue"),
        (wish("SHRUG")[:-2], "cut off"),
        ('{"action": {"type": "SHRUG"}, "dialogue": "It is yours. Mind the', "cut off"),
        (wish(7), "malformed"),
        (wish("SHRUG", confidence="NaN"), "malformed"),
        (wish("FLY"), "not an action"),
        (wish("OPEN_GATE", target="west"), "north, south"),
        (wish("CHARGE", payload={"coins": 10}), "coins"),
    ]:
        verdict = judge(mind, output)
        assert cause in verdict["dialogue"] == verdict["reason"]
        assert (verdict["valid"], verdict["signature"], verdict["stateDelta"]) == (False, "", {})
        assert [memory["type"] for memory in verdict["memoryStore"]] == ["observation"]


def is_lawful(action, state):
    """The ruleset `gate`, written again with no JSON Schema."""
    target, payload = action.get("target"), action.get("payload")
    if action["type"] == "CHARGE":
        coins = payload["coins"]
        is_price = type(coins) in (int, float) and coins in range(1, 10)
        return is_price and set(payload) <= {"coins", "note"} and payload.get("note") is None
    if action["type"] == "OPEN_GATE":
        return state.get("tollPaid") is True and target in ("north", "south") and payload is None
    return action["type"] == "SHRUG" and target is None and payload is None


def any_output(chance):
    pick = chance.choice
    coins = {"coins": pick([1, 5, 9, 3.0, 0, 10, 2.5, True, "3", None])}
    text = wish(
        pick(["OPEN_GATE", "CHARGE", "SHRUG"] * 4 + ["open_gate", "FLY", "", None, ["SHRUG"]]),
        target=pick(["north", "south", None, None, "west", "", 1]),
        payload=pick([coins] * 5 + [coins | {"note": "x"}, coins | {"gems": 1}, None, [], "all"]),
    )
    cut = chance.randrange(len(text))
    spliced = text[:cut] + pick('"{}\\,\x00é') + text[cut:]
    twice = text + wish("OPEN_GATE", target="north")
    return pick([text] * 4 + [f"```json\n{text}\n```", f"So: {text}", text[:cut], spliced, twice])


def test_no_output_gets_an_unlawful_action_signed(mind):
    chance, key, outcomes = random.Random(0), public_key(mind), Counter()
    for _ in range(600):
        state = chance.choice([{}, *({"tollPaid": v} for v in (True, True, False, 1, "true"))])
        verdict = judge(mind, output := any_output(chance), state)
        action = verdict.get("action")
        outcomes[action["type"] if action else verdict["valid"]] += 1
        if verdict["valid"]:
            assert claims_of(verdict, key)["action"] == action
            assert action is None or is_lawful(action, state), (output, state)
        else:
            assert (action, verdict["signature"]) == (None, "")
    assert min(outcomes[kind] for kind in ("OPEN_GATE", "CHARGE", "SHRUG", True, False)) >= 15


def test_the_signature_covers_the_npc_rules_action_and_state(mind, clock):
    verdict = judge(mind, wish("SHRUG"), {"\ufb33": 1e-7, "😀": None, "b": 2.0, "a": "é"})
    claims = claims_of(verdict, public_key(mind))

    canonical = '{"a":"é","b":2,"😀":null,"\ufb33":1e-7}'
    assert claims.pop("state_hash") == hashlib.sha256(canonical.encode()).hexdigest()
    assert 300 <= claims.pop("exp") - clock.now().timestamp() <= 360
    assert claims == {
        "kind": "verdict",
        "sub": "guard",
        "ruleset": "gate",
        "action": {"type": "SHRUG"},
    }


def test_with_no_ruleset_no_action_is_signed(mind):
    verdict = call(mind, "verdict", generatedOutput=wish("SHRUG"))
    assert "action" not in verdict
    assert claims_of(verdict, public_key(mind))["action"] is None


def test_a_soul_verifies_only_as_it_was_signed(mind):
    def verify(soul, signature):
        return ok(mind.http.post("/v1/souls/verify", json={"soul": soul, "signature": signature}))

    soul = {"persona": "A guard.", "state": {"gold": 3, "boss": None}}
    signature = ok(mind.http.post("/v1/souls/sign", json={"soul": soul}))["signature"]

    assert verify(dict(reversed(soul.items())), signature) == {"valid": True}
    assert "changed" in verify(soul | {"state": {"gold": 3}}, signature)["reason"]
    for other in (judge(mind, "Hello.", soul)["signature"], signature[:-8], "", "é.é.é"):
        answer = verify(soul, other)
        assert (answer["valid"], "did not sign" in answer["reason"]) == (False, True)
    assert "2^53" in refused(mind.http.post("/v1/souls/sign", json={"soul": {"a": 2**60}}), 422)
