import json

import pytest

from tests.npcs.body import GATE, MEMORY, PAID, Body, call, judge, lossy, untouched, wish
from tests.support.api import ok, refused
from tests.support.servers import eventually

OPEN = wish("OPEN_GATE", target="north")
SCENE = {"npcState": PAID, "rulesetId": "gate"}
HI = {"observation": "hi"}
INFERRED = {"type": "ExecuteInferenceResult", "generatedOutput": "Hello."}


@pytest.mark.parametrize("sends", [1, 2])
@pytest.mark.parametrize("style", [untouched, lossy])
def test_a_run_agrees_with_the_three_call_path(mind, style, sends):
    body = Body(mind, style=style, sends=sends)
    final = body.run(OPEN, **SCENE)

    assert list(body.seen) == ["IdentifyActor", "QueryVector", "ExecuteInference", "Finalize"]
    assert (final["valid"], final["action"]) == (True, {"type": "OPEN_GATE", "target": "north"})
    assert [memory["type"] for memory in final["memoryStore"]] == ["observation", "action"]
    recall = call(mind, "directive", **SCENE)["memoryRecall"]
    assert body.seen["QueryVector"] == recall | {"type": "QueryVector"}
    inference = call(mind, "context", memories=[MEMORY], persona="A gruff guard.", **SCENE)
    assert body.seen["ExecuteInference"] == inference | {"type": "ExecuteInference"}
    assert all(words in inference["prompt"] for words in ("Ysolde", "gruff", "Let me through"))
    verdict = judge(mind, OPEN)
    assert final == {"type": "Finalize", "stateTransform": verdict.pop("stateDelta"), **verdict}


@pytest.mark.parametrize("style", [untouched, lossy])
def test_a_body_with_no_memory_is_never_asked_for_one(mind, style):
    body = Body(mind, style=style)
    final = body.run(OPEN, context={"memory": False}, **SCENE)
    assert "QueryVector" not in body.seen
    assert (final["valid"], final["memoryStore"]) == (True, [])


def test_replicas_share_a_run_a_key_and_the_rules(start_server):
    one, other = start_server(), start_server()
    ok(one.http.post("/rules", json=GATE))

    assert Body(one, other, style=lossy).run(OPEN, **SCENE)["action"]
    assert Body(other, one).run(OPEN, **SCENE)["action"]
    keys = [ok(server.http.get("/.well-known/jwks.json")) for server in (one, other)]
    assert keys[0] == keys[1]
    ok(one.http.post("/rules", json=GATE | {"actions": {"SHRUG": {}}}))
    eventually(lambda: not judge(other, OPEN)["valid"])


def test_nulls_in_the_games_own_data_survive(mind):
    state, payload = PAID | {"boss": None}, {"coins": 2, "note": None}
    body = Body(mind)
    final = body.run(OPEN, npcState=state, rulesetId="gate")
    assert final["stateTransform"] == {"gateOpen": True, "debt": None}
    assert body.tape["npcState"] == state
    assert body.run(wish("CHARGE", payload=payload), **SCENE)["action"]["payload"] == payload
    assert judge(mind, OPEN)["stateDelta"] == final["stateTransform"]


def after(instruction, result):
    return {"tape": HI | {"context": {"offhours": instruction}}, "lastResult": result}


def test_a_bad_request_names_its_cause(mind):
    stranger = {"type": "IdentifyActorResult", "actor": {"npcId": "thief"}}
    for request, cause in [
        ({}, "tape"),
        ({"tape": {}}, "tape.observation"),
        ({"tape": {"observation": "x" * 8001}}, "8000"),
        ({"tape": HI | {"npcState": []}}, "npcState"),
        ({"tape": HI | {"npcState": {"a": "x" * 64_000}}}, "64000"),
        ({"tape": HI | {"npcState": {"a": json.loads("[" * 40 + "]" * 40)}}}, "nested"),
        ({"tape": HI | {"memories": [MEMORY] * 101}}, "memories"),
        ({"tape": HI | {"memories": [{"importance": "NaN"}]}}, "importance"),
        ({"tape": HI, "lastResult": {"type": "Dance"}}, "Dance"),
        ({"tape": HI, "lastResult": INFERRED}, "not been started"),
        (after("QueryVector", INFERRED), "last instruction was QueryVector"),
        (after("Finalize", INFERRED), "last instruction was Finalize"),
        (after("IdentifyActor", stranger), "actor.npcId"),
    ]:
        assert cause in refused(mind.http.post("/npcs/guard/process", json=request), 422)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_that_is_broken_or_too_large(mind, chunked):
    def post(*parts):
        content = iter(parts) if chunked else b"".join(parts)
        headers = {"content-type": "application/json"}
        return mind.http.post("/npcs/guard/process", content=content, headers=headers)

    assert "not JSON" in refused(post(b'{"tape":'), 422)
    assert "1 MB" in refused(post(*[b" " * 65536] * 17, b"{}"), 413)
    assert ok(post(b" " * 65536, json.dumps({"tape": HI}).encode()))["instruction"]
