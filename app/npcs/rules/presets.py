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
    "MOVE": {"description": "Walk to the target.", "stateSchema": _unless("dead", "restrained")},
    "FOLLOW": {
        "description": "Go along with the player.",
        "stateSchema": _unless("dead", "restrained", "hostile"),
        "effects": {"following": True},
    },
    "GIVE": {
        "description": "Hand the player something.",
        "payloadSchema": _ITEM,
        "stateSchema": _unless("dead", "hostile"),
    },
    "TRADE": {"description": "Show your wares.", "stateSchema": _unless("dead", "hostile")},
    "ATTACK": {
        "description": "Attack the target.",
        "stateSchema": _unless("dead", "restrained", "peaceful"),
        "effects": {"hostile": True, "following": False},
    },
    "FLEE": {
        "description": "Run away.",
        "stateSchema": _unless("dead", "restrained"),
        "effects": {"hostile": False, "following": False},
    },
}

PRESETS = {"rpg": Ruleset.model_validate({"rulesetId": "rpg", "actions": _ROLE_PLAYING})}
