import json

from jsonschema import Draft202012Validator

from tests.npcs.body import GATE, PAID, Body, call, claims_of, judge, public_key, wish
from tests.support.api import Persona, Resource, ok, refused
from tests.support.memory import add_fact


def store(server, **rule):
    return server.http.post("/rules", json={"rulesetId": "one", "actions": {"ACT": rule}})


def nested(levels):
    return {"not": nested(levels - 1)} if levels > 1 else {}


def test_rules_are_stored_listed_and_deleted(mind):
    rules = Resource(mind, "/rules")
    assert rules.get("/gate") == GATE
    assert [ruleset["rulesetId"] for ruleset in rules.all("", limit=1)] == ["gate", "rpg"]
    rules.delete("/gate")
    for method in ("GET", "DELETE"):
        assert "gate" in refused(rules.request(method, "/gate"), 404)
    request = {"observation": "hi", "rulesetId": "gate"}
    assert "gate" in refused(mind.http.post("/npcs/guard/verdict", json=request), 404)


def test_the_preset_can_be_shadowed_but_not_deleted(mind):
    def attacks(state):
        return judge(mind, wish("ATTACK"), state, rulesetId="rpg")["valid"]

    assert (attacks({}), attacks({"dead": True})) == (True, False)
    assert "preset" in refused(mind.http.delete("/rules/rpg"), 409)
    ok(mind.http.post("/rules", json=GATE | {"rulesetId": "rpg"}))
    assert not attacks({})
    ok(mind.http.delete("/rules/rpg"))
    assert attacks({})


def test_bad_rules_name_their_cause(mind):
    draft_7 = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{}]}
    assert "stateShema" in refused(store(mind, stateShema={}), 422)
    for schema, cause in [
        ({"type": "dragon"}, "not a JSON Schema"),
        ({"$schema": 7}, "not a JSON Schema"),
        ({"items": {"$ref": f"{mind.url}/status"}}, "remote"),
        ({"$ref": "#/$defs/lost"}, "leads nowhere"),
        (draft_7 | {"$ref": "#lost"}, "leads nowhere"),
        (nested(21), "20 levels"),
    ]:
        assert cause in refused(store(mind, payloadSchema=schema), 422)


def test_the_deepest_schema_still_fits_in_a_tape(mind):
    ok(store(mind, payloadSchema=nested(20)))
    assert Body(mind).run("Hello.", rulesetId="one")["valid"]


def test_a_looping_reference_allows_nothing(mind):
    ok(store(mind, stateSchema={"$ref": "#"}))
    assert "cannot be applied" in judge(mind, wish("ACT"), rulesetId="one")["dialogue"]
    assert "ACT" not in json.dumps(call(mind, "context", rulesetId="one"))


def test_only_what_is_allowed_now_is_offered(mind):
    def offers(**scene):
        inference = call(mind, "context", **scene)
        schema = Draft202012Validator(inference["constraints"]["jsonSchema"])
        fits = schema.is_valid(json.loads(wish("OPEN_GATE", target="north")))
        return fits, [name for name in GATE["actions"] if name in inference["prompt"]]

    assert offers(rulesetId="gate", npcState=PAID) == (True, ["OPEN_GATE", "CHARGE", "SHRUG"])
    assert offers(rulesetId="gate") == (False, ["CHARGE", "SHRUG"])
    assert offers(npcState=PAID) == (False, [])


def test_the_bridge_checks_an_action(mind):
    def validate(path="", **fields):
        request = {"action": {"type": "OPEN_GATE", "target": "north"}, **fields}
        return ok(mind.http.post(f"/bridge/validate{path}", json=request))

    paid, bound = {"npcState": PAID}, Persona.create(mind, ruleset_id="gate")
    assert validate(rulesetId="gate", context=paid) == {"valid": True}
    assert validate(f"/{bound.id}", context=paid) == {"valid": True}
    assert "tollPaid" in validate(rulesetId="gate")["reason"]
    assert "no ruleset" in validate(context=paid)["reason"]


def test_a_personas_ruleset_outranks_the_requests(mind):
    bound, free = Persona.create(mind, ruleset_id="gate"), Persona.create(mind)
    verdicts = [judge(mind, "Hello.", npc=npc.id, rulesetId="rpg") for npc in (bound, free)]
    assert [claims_of(each, public_key(mind))["ruleset"] for each in verdicts] == ["gate", "rpg"]
    assert not judge(mind, wish("ATTACK"), npc=bound.id, rulesetId="rpg")["valid"]


def test_a_stored_persona_brings_its_life_and_no_conversations(mind, persona, clock):
    clock.set("2026-05-18T10:00Z")
    work = {"title": "Binding atlases", "days": "daily", "start": "9:00", "end": "12:00"}
    persona.put("/routine", {"blocks": [work | {"availability_mode": "do_not_disturb"}]})
    add_fact(persona, "Mira's parrot is called Fado.", None)
    add_fact(persona, "The user's parrot is called Secreto.")

    scene = {"observation": "What is the parrot called?", "persona": "A pirate."}
    prompt = call(mind, "context", persona.id, **scene)["prompt"]

    for words in ("restores old books", "Fado", "right now: Binding atlases", "You are busy"):
        assert words in prompt
    assert "Secreto" not in prompt
    assert "pirate" not in prompt
