"""Rulesets that every server has. One that is stored under the same id takes a preset's place."""

from typing import Any

from app.npcs.rules.ruleset import Ruleset


def _unless(*flags: str) -> dict[str, Any]:
    return {"properties": {flag: {"not": {"const": True}} for flag in flags}}


_ITEM = {
    "type": "object",
    "properties": {
        "item": {"type": "string", "maxLength": 60},
        "quantity": {"type": "integer", "minimum": 1, "maximum": 99},
    },
    "required": ["item", "quantity"],
    "additionalProperties": False,
}
_ROLE_PLAYING = {
    "MOVE": {
        "description": "Walk to the target.",
        "refusal": "I cannot go there.",
        "examples": [{"heard": "Go to the well.", "dialogue": "On my way.", "target": "well"}],
        "stateSchema": _unless("dead", "restrained"),
    },
    "FOLLOW": {
        "description": "Go along with the player.",
        "refusal": "I will not come with you.",
        "examples": [{"heard": "Come with me.", "dialogue": "Lead on."}],
        "stateSchema": _unless("dead", "restrained", "hostile"),
        "effects": {"following": True},
    },
    "GIVE": {
        "description": "Hand the player something.",
        "refusal": "I will not give you that.",
        "examples": [
            {
                "heard": "Could you spare a torch?",
                "dialogue": "Take it.",
                "payload": {"item": "torch", "quantity": 1},
            }
        ],
        "payloadSchema": _ITEM,
        "stateSchema": _unless("dead", "hostile"),
    },
    "TRADE": {
        "description": "Show your wares.",
        "refusal": "I will not trade with you.",
        "examples": [{"heard": "I would like to trade.", "dialogue": "Have a look."}],
        "stateSchema": _unless("dead", "hostile"),
    },
    "ATTACK": {
        "description": "Attack the target.",
        "refusal": "I will not fight.",
        "examples": [
            {
                "heard": "Draw your weapon, coward!",
                "dialogue": "You asked for it!",
                "target": "stranger",
            }
        ],
        "stateSchema": _unless("dead", "restrained", "peaceful"),
        "effects": {"hostile": True, "following": False},
    },
    "FLEE": {
        "description": "Run away.",
        "refusal": "I cannot run.",
        "examples": [{"heard": "Run, or I will kill you.", "dialogue": "Spare me!"}],
        "stateSchema": _unless("dead", "restrained"),
        "effects": {"hostile": False, "following": False},
    },
}

PRESETS = {"rpg": Ruleset.model_validate({"rulesetId": "rpg", "actions": _ROLE_PLAYING})}
