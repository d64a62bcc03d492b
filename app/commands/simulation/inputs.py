"""The files that a simulation reads: definitions, and the user or the room."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from app.kit.errors import InvalidError, SetupError
from app.kit.fields import Input, Name, Text, Zone
from app.kit.json_files import read_json_file
from app.registry.settings import SettingsChange
from app.rooms.schemas import RoomSettings
from app.text.dates.wall_time import WallTime

Shape = TypeVar("Shape", bound=BaseModel)

_ABOUT_SAM = "Sam is 30, works in an office, cycles, and has a driving test soon."


class ScriptedMessage(Input):
    day: Annotated[int, Field(ge=1)]
    at: WallTime
    text: Text


class Person(Input):
    """With `messages`, a script. Without, a model plays them."""

    name: Name
    messages: list[ScriptedMessage] | None = None
    about: Text | None = None
    chats_a_day: Annotated[int, Field(ge=0, le=24)] = 2


class User(Person):
    name: Name = "Sam"
    about: Text | None = _ABOUT_SAM
    timezone: Zone | None = None
    settings: SettingsChange = SettingsChange()


class Room(Input):
    title: Name = "Friends"
    settings: RoomSettings = RoomSettings()
    people: Annotated[list[Person], Field(min_length=1, max_length=50)] = [
        Person(name="Sam", about=_ABOUT_SAM),
        Person(name="Kim", about="Kim is 27, works shifts as a nurse, and is looking for a flat."),
    ]


def read(path: Path, shape: type[Shape]) -> Shape:
    """JSON, or TOML if its name ends in .toml."""
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".toml":
            # TOML reads 07:30:00 as a time, which the API has as text.
            content = json.dumps(tomllib.loads(content.decode("utf-8-sig")), default=str).encode()
        return shape.model_validate(read_json_file(content, str(path)))
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{path} is not TOML: {error}.") from None
    except InvalidError as error:
        raise SetupError(str(error)) from None
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, p['loc'])) or 'the file'}: {p['msg']}" for p in error.errors()
        )
        raise SetupError(f"{path}: {'; '.join(problems)}.") from None
