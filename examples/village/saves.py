"""Two save files: the player's own, and one that the game writes after every move."""

from pathlib import Path
from typing import Any

from offhours_client.errors import NpcError
from offhours_client.npc.keeping.files import read_json, write_json

from examples.village.game import CONTENT

_WORLD = {"player": "", "place": "", "minutes": 0, "purse": {"gold": 0, "bag": {}}}
_RUMOUR = {"npcId": "", "text": "", "teller": "", "minutes": 0}


class SaveError(Exception):
    """Its message is for the player."""


class Saves:
    def __init__(self, file: Path) -> None:
        self.manual, self.auto = file, file.with_suffix(f".auto{file.suffix}")
        self._seen = self._autosaved()

    @property
    def latest(self) -> Path | None:
        return next(filter(Path.exists, [self.auto, self.manual]), None)

    def autosave(self, save: dict[str, Any]) -> None:
        if self._autosaved() not in (None, self._seen):
            raise SaveError(
                "The game has gone on in another window, so this one no longer saves by itself."
                " Use /save to keep it."
            )
        write(self.auto, save)
        self._seen = self._autosaved()

    def _autosaved(self) -> bytes | None:
        try:
            return self.auto.read_bytes()
        except OSError:
            return None


def write(file: Path, save: dict[str, Any]) -> None:
    try:
        write_json(file, save)
    except NpcError as error:
        raise SaveError(f"The game could not be saved. {error}") from None


def read(file: Path) -> dict[str, Any]:
    if not file.exists():
        raise SaveError("Nothing has been saved.")
    try:
        save = read_json(file)
    except NpcError as error:
        raise SaveError(f"This save is damaged and cannot be loaded. {error}") from None
    if not _is_whole(save):
        raise SaveError(f"{file} cannot be loaded: it is damaged, or not a save of this game.")
    return save


def _is_whole(save: Any) -> bool:
    """The game's own parts. `restore` checks the rest."""
    try:
        world, states = save["world"], {npc["npcId"]: npc["state"] for npc in save["npcs"]["npcs"]}
        return (
            _fits(world, _WORLD)
            and world["place"] in CONTENT["places"]
            and all(_fits(count, 0) for count in world["purse"]["bag"].values())
            and all(_fits(rumour, _RUMOUR) for rumour in world.get("rumours", []))
            and all(_fits(states[key], npc["state"]) for key, npc in CONTENT["npcs"].items())
        )
    except (KeyError, TypeError):
        return False


def _fits(value: Any, example: Any) -> bool:
    """It has the example's fields and types, and no number in it is negative."""
    if type(value) is not type(example):
        return False
    if isinstance(example, dict):
        return all(_fits(value.get(key), part) for key, part in example.items())
    return not isinstance(value, int) or value >= 0
