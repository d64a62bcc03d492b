"""The `offhours-client` command."""

import argparse
import asyncio
import sys

from offhours_client.cli import apply, chat, ghost, importing, npc, soul
from offhours_client.client import DEFAULT_URL, Offhours
from offhours_client.errors import OffhoursError
from offhours_client.terminal import printable


def main() -> int:
    args = _parser().parse_args()
    try:
        return asyncio.run(_run(args))
    except OffhoursError as error:
        print("offhours-client:", *printable(str(error)).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="offhours-client", description="Talk to the personas and NPCs of an Offhours server."
    )
    parser.add_argument("--url", help=f"the server (default: OFFHOURS_URL, else {DEFAULT_URL})")
    parser.add_argument("--key", help="its API key (default: OFFHOURS_API_KEY)")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (chat, apply, importing, npc, soul, ghost):
        command.register(commands)
    return parser


async def _run(args: argparse.Namespace) -> int:
    async with Offhours(args.url, args.key) as server:
        return int(await args.run(server, args))
