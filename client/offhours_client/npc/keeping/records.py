"""NPCs and their memories as JSON, checked as they are read."""

from types import NoneType
from typing import Any

from offhours_client.errors import NpcError
from offhours_client.npc.keeping.files import Kinds, check_object
from offhours_client.npc.ports import Memory
from offhours_client.npc.scene import GameTime, Speaker
from offhours_client.npc.state import Line, Npc, freeze, thaw
from offhours_client.resource import given
from offhours_client.types import Json

IDENTITY: Kinds = {
    "npcId": (str,),
    "persona": (str, dict, NoneType),
    "state": (dict,),
    "rulesetId": (str, NoneType),
}
_NPC: Kinds = {
    **IDENTITY,
    "history": (list,),
    "lastAction": (dict, NoneType),
    "blockReason": (str, NoneType),
}
_LINE: Kinds = {
    "speaker": (str,),
    "text": (str,),
    "partner": (dict,),
    "action": (dict,),
    "refused": (bool,),
}
_SPEAKER: Kinds = {"id": (str,), "name": (str,), "kind": (str,)}
_TIME: Kinds = {"day": (int,), "time": (str,), "label": (str,)}
_MEMORY: Kinds = {
    "text": (str,),
    "type": (str,),
    "importance": (int, float),
    "speakerId": (str,),
    "shared": (bool,),
    "at": (dict,),
}


def identity_of(npc_id: str, npc: Npc) -> Json:
    persona, state = thaw(npc.persona), thaw(npc.state)
    return {"npcId": npc_id, "persona": persona, "state": state, "rulesetId": npc.ruleset_id}


def write_npc(npc_id: str, npc: Npc) -> Json:
    history = [
        given(
            speaker=line.speaker,
            text=line.text,
            partner=line.partner and line.partner.to_wire(),
            action=thaw(line.action),
            refused=line.refused or None,
        )
        for line in npc.history
    ]
    latest = {"lastAction": thaw(npc.last_action), "blockReason": npc.block_reason}
    return identity_of(npc_id, npc) | {"history": history} | latest


def read_npcs(records: list[Any], source: str) -> dict[str, Npc]:
    npcs = {}
    for number, item in enumerate(records, 1):
        where = f"NPC {number} of {source}"
        record = check_object(item, where, _NPC, *IDENTITY)
        if record["npcId"] in npcs:
            raise NpcError(f"{where} has the id of an earlier one.")
        npcs[record["npcId"]] = Npc(
            persona=freeze(record["persona"]),
            state=freeze(record["state"]),
            ruleset_id=record["rulesetId"],
            history=tuple(
                _read_line(line, f"A line of {where}") for line in record.get("history", ())
            ),
            last_action=freeze(record.get("lastAction")),
            block_reason=record.get("blockReason"),
        )
    return npcs


def read_memories(records: Any, source: str) -> list[Memory]:
    if not isinstance(records, list):
        raise NpcError(f"The memories of {source} must be a list.")
    for number, item in enumerate(records, 1):
        where = f"Memory {number} of {source}"
        read_time(check_object(item, where, _MEMORY, "text").get("at"), where)
    return [Memory.from_wire(item) for item in records]


def read_speaker(record: Json | None, where: str) -> Speaker | None:
    if record is None:
        return None
    return Speaker.from_wire(check_object(record, f"{where}: the speaker", _SPEAKER, "id"))


def read_time(record: Json | None, where: str) -> GameTime | None:
    if record is None:
        return None
    return GameTime.from_wire(check_object(record, f"{where}: the time", _TIME, "day", "time"))


def _read_line(item: Any, where: str) -> Line:
    line = check_object(item, where, _LINE, "speaker", "text")
    if line["speaker"] not in ("player", "npc"):
        raise NpcError(f"{where}: 'speaker' must be player or npc.")
    partner = read_speaker(line.get("partner"), where)
    action, refused = freeze(line.get("action")), line.get("refused", False)
    return Line(line["speaker"], line["text"], partner, action, refused)
