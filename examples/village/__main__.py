"""Play the village in a terminal. With a server running: python -m examples.village"""

import argparse
import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from offhours_client import Offhours, OffhoursError
from offhours_client.cli.npc import add_model_options, cortex_from, player_lines, show_loading
from offhours_client.npc import InMemory, Store, load_cortex
from offhours_client.npc.keeping.files import read_json, write_json
from offhours_client.terminal import printable

from examples.village.game import CONTENT, Game

HELP = (
    f"Type to talk. /go {'|'.join(CONTENT['places'])}, /look, /bag, /hunt, /wait, /sleep,"
    " /save, /load, /quit"
)


def look(game: Game) -> str:
    now, place = game.now, game.world.place
    lines = [f"Day {now.day}, {now.time}, {now.label}. {CONTENT['places'][place]['description']}"]
    if npc_id := game.npc_here:
        npc = CONTENT["npcs"][npc_id]
        is_open = game.is_open(npc_id)
        lines.append(f"{npc['name']} is {'here' if is_open else 'abed until ' + npc['hours'][0]}.")
        for item, ware in game.state_of(npc_id).get("wares", {}).items() if is_open else ():
            lines.append(f"  {item}: {ware['price']} gold, {ware['stock']} left")
    return "\n".join(lines)


def bag(game: Game) -> str:
    purse = game.world.purse
    things = [f"{purse['gold']} gold", *(f"{n} × {item}" for item, n in purse["bag"].items())]
    return f"You have {', '.join(things)}."


async def talk(game: Game, text: str) -> str:
    if not (npc_id := game.npc_here) or not game.is_open(npc_id):
        return "Nobody answers."
    name, streamed = CONTENT["npcs"][npc_id]["name"], []

    def show(words: str) -> None:
        print("" if streamed else f"{name}: ", printable(words), sep="", end="", flush=True)
        streamed.append(words)

    verdict, outcome = await game.say(npc_id, text, show)
    if verdict.speech != "".join(streamed):  # The mind's cleaned words are the final ones.
        print(f"\n{name}: {printable(verdict.speech) or '...'}", end="")
    return f"\n({printable(outcome)} {bag(game)})" if outcome else ""


async def load(game: Game, file: Path) -> str:
    try:
        await game.load(read_json(file))
    except (KeyError, TypeError):
        return f"{file} is not a save of this game."
    return f"Loaded. {look(game)}"


async def obey(game: Game, line: str, save_file: Path) -> str:
    match line.lower().split():
        case ["/go", place] if place in CONTENT["places"]:
            game.go(place)
        case ["/wait"]:
            game.world.minutes += 120
        case ["/sleep"]:
            game.sleep()
        case ["/bag"]:
            return bag(game)
        case ["/hunt"]:
            return await game.hunt()
        case ["/save"]:
            write_json(save_file, await game.save())
            return f"Saved to {save_file}."
        case ["/load"]:
            return await load(game, save_file)
        case words if words != ["/look"]:
            return HELP if line.startswith("/") else await talk(game, line)
    return look(game)


async def play(args: argparse.Namespace) -> None:
    async with Offhours(args.url) as server, cortex_from(args) as cortex:
        game = Game(Store(server), cortex, InMemory(), args.name)
        await game.begin()
        unsubscribe = game.store.subscribe(show_loading)
        await load_cortex(game.store, cortex)
        unsubscribe()
        print(CONTENT["opening"], HELP, look(game), sep="\n")
        async for line in player_lines():
            if line == "/quit":
                return
            if not sys.stdin.isatty():
                print(f"> {line}")
            try:
                print(await obey(game, line, args.save), flush=True)
            except OffhoursError as error:
                print(f"({error})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m examples.village", description=__doc__)
    parser.add_argument("--url", help="the server (default: OFFHOURS_URL, else this machine's)")
    parser.add_argument("--name", default="Wren", help="the player's name")
    parser.add_argument("--save", type=Path, default="village-save.json", help="the save file")
    add_model_options(parser)
    sys.stdout.reconfigure(errors="replace")
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(play(parser.parse_args()))
    except OffhoursError as error:
        sys.exit(str(error))
