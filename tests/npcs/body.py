"""A body that speaks the protocol over raw HTTP, with a given text in place of a model."""

import json
import struct
from itertools import cycle

import jwt

from tests.support.api import ok

OBSERVATION = "Let me through the gate, please."
MEMORY = {"text": "The player is called Ysolde.", "type": "fact", "importance": 0.3}
PAID = {"tollPaid": True, "mood": 0.5}
GATE = {
    "rulesetId": "gate",
    "actions": {
        "OPEN_GATE": {
            "stateSchema": {"properties": {"tollPaid": {"const": True}}, "required": ["tollPaid"]},
            "targets": ["north", "south"],
            "effects": {"gateOpen": True, "debt": None},
        },
        "CHARGE": {
            "payloadSchema": {
                "type": "object",
                "properties": {
                    "coins": {"type": "integer", "minimum": 1, "maximum": 9},
                    "note": {"const": None},
                },
                "required": ["coins"],
                "additionalProperties": False,
            }
        },
        "SHRUG": {"targets": []},
    },
}
_TAPE_KEYS = {"observation", "context", "npcState", "persona", "memories", "vectorQueried"}
_TAPE_KEYS |= {"actor", "prompt", "constraints", "generatedOutput", "rulesetId"}


def wish(action, **fields):
    return json.dumps({"dialogue": "Very well.", "action": {"type": action, **fields}})


def untouched(tape):
    return tape


def lossy(tape):
    """Drops unknown keys and empty strings, and makes every number a 32-bit float."""
    return _degrade({key: value for key, value in tape.items() if key in _TAPE_KEYS})


def _degrade(value):
    if isinstance(value, dict):
        return {key: _degrade(item) for key, item in value.items() if item != ""}
    if isinstance(value, list):
        return [_degrade(item) for item in value]
    return struct.unpack("f", struct.pack("f", value))[0] if type(value) in (int, float) else value


class Body:
    """Takes turns between its servers, and keeps what it sent and was told."""

    def __init__(self, *servers, style=untouched, sends=1):
        self.servers, self.style, self.sends = cycle(servers), style, sends
        self.requests, self.seen = [], {}

    def run(self, output, second=None, **fields):
        """A second try gets `second`, or else the same output."""
        actor = {"npcId": "guard", "persona": "A gruff guard.", "data": {"rank": ""}}
        results = {
            "IdentifyActor": {"actor": actor},
            "QueryVector": {"memories": [MEMORY]},
            "ExecuteInference": {"generatedOutput": output},
        }
        request = {"tape": {"observation": OBSERVATION, "context": {}, "memories": [], **fields}}
        for _ in range(5):
            answer = self._send(request)
            self.tape, kind = answer["tape"], answer["instruction"]["type"]
            self.seen[kind] = answer["instruction"]
            if kind == "Finalize":
                return answer["instruction"]
            result = {"type": f"{kind}Result", **results[kind]}
            if second is not None and "retry" in answer["instruction"]:
                result["generatedOutput"] = second
            request = {"tape": self.style(self.tape), "lastResult": result}
        raise AssertionError("no Finalize in five requests")

    def _send(self, request):
        self.requests.append(request)
        http = next(self.servers).http
        answers = [ok(http.post("/npcs/guard/process", json=request)) for _ in range(self.sends)]
        assert answers == answers[:1] * self.sends
        return answers[0]


def call(server, step, npc="guard", **fields):
    """One step of the three-call path."""
    return ok(server.http.post(f"/npcs/{npc}/{step}", json={"observation": OBSERVATION, **fields}))


def judge(server, output, state=PAID, **fields):
    fields = {"rulesetId": "gate", "npcState": state, "generatedOutput": output} | fields
    return call(server, "verdict", **fields)


def public_key(server):
    (key,) = jwt.PyJWKSet.from_dict(ok(server.http.get("/.well-known/jwks.json"))).keys
    return key


def claims_of(verdict, key):
    assert jwt.get_unverified_header(verdict["signature"])["kid"] == key.key_id
    # Its expiry is on the server's clock, which the tests set.
    return jwt.decode(
        verdict["signature"], key, ["EdDSA"], {"verify_exp": False, "verify_iat": False}
    )
