"""`offhours-client apply`: bring a persona into line with a definition file."""

import argparse
import json
import tomllib
from pathlib import Path

from offhours_client.client import Offhours
from offhours_client.errors import OffhoursError
from offhours_client.terminal import printable
from offhours_client.types import Json

_WAIT_SECONDS = 300


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("apply", help="create or update a persona from a definition")
    parser.add_argument("file", type=Path, help="JSON, or TOML if its name ends in .toml")
    parser.add_argument("--id", help="the persona's id (default: the file's `id`, else its name)")
    parser.set_defaults(run=run)


async def run(server: Offhours, args: argparse.Namespace) -> int:
    definition = _read(args.file)
    persona_id = str(args.id or definition.get("id") or args.file.stem)
    persona = await server.persona(persona_id).apply(definition, wait=_WAIT_SECONDS)
    print(printable(f"Applied {args.file}: {persona['id']} is {persona['status']}."))
    return 0


def _read(path: Path) -> Json:
    is_toml = path.suffix.lower() == ".toml"
    try:
        content = path.read_bytes()
        document = tomllib.loads(content.decode("utf-8-sig")) if is_toml else json.loads(content)
        # TOML reads 07:30:00 as a time, which JSON has to carry as text.
        document = json.loads(json.dumps(document, default=str))
    except OSError as error:
        raise OffhoursError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise OffhoursError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise OffhoursError(f"{path} is not {'TOML' if is_toml else 'JSON'}: {error}.") from None
    if not isinstance(document, dict):
        raise OffhoursError(f"{path} must hold one object: a persona's definition.")
    return document
