"""Play the village in a terminal. With a server running: python -m examples.village"""

import argparse
import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from offhours_client import Offhours, OffhoursError
from offhours_client.cli.npc import add_model_options, cortex_from, show_loading
from offhours_client.npc import InMemory, Store, load_cortex
from offhours_client.terminal import open_terminal

from examples.village.game import Game
from examples.village.play import Play
from examples.village.saves import Saves


async def main(args: argparse.Namespace) -> None:
    async with Offhours(args.url) as server, cortex_from(args) as cortex:
        game = Game(Store(server), cortex, InMemory(), args.name, args.timeout)
        await game.begin()
        unsubscribe = game.store.subscribe(show_loading)
        await load_cortex(game.store, cortex)
        unsubscribe()
        terminal = open_terminal()
        with terminal.reading():
            await Play(game, Saves(args.save), terminal).run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m examples.village", description=__doc__)
    parser.add_argument("--url", help="the server (default: OFFHOURS_URL, else this machine's)")
    parser.add_argument("--name", default="Wren", help="the player's name")
    parser.add_argument("--save", type=Path, default="village-save.json", help="the save file")
    parser.add_argument("--timeout", type=float, default=120, help="seconds to wait for an answer")
    add_model_options(parser)
    sys.stdout.reconfigure(errors="replace")
    try:
        with suppress(KeyboardInterrupt, EOFError):
            asyncio.run(main(parser.parse_args()))
    except OffhoursError as error:
        sys.exit(str(error))
