"""The game in a terminal: its commands, its questions, and what it prints."""

import asyncio
import sys
from typing import Any

from offhours_client import OffhoursError
from offhours_client.terminal import Plain

from examples.village import saves
from examples.village.game import CONTENT, Game
from examples.village.saves import SaveError, Saves

HELP = (
    f"Type to talk. /go {'|'.join(CONTENT['places'])}, /look, /bag, /hunt, /wait, /sleep,"
    " /cancel, /again, /why, /save, /load, /quit"
)


def look(game: Game) -> str:
    now, place = game.now, game.world.place
    lines = [f"Day {now.day}, {now.time}, {now.label}. {CONTENT['places'][place]['description']}"]
    if npc_id := game.npc_here:
        npc = CONTENT["npcs"][npc_id]
        is_open = game.is_open(npc_id)
        lines.append(f"{npc['name']} is {'here' if is_open else 'abed until ' + npc['hours'][0]}.")
        for item, ware in game.state_of(npc_id).get("wares", {}).items() if is_open else ():
            lines.append(f"{item}: {ware['price']} gold, {ware['stock']} left")
    return "\n".join(lines)


def bag(game: Game) -> str:
    purse = game.world.purse
    things = "".join(f", {count} × {item}" for item, count in purse["bag"].items() if count)
    return f"You have {purse['gold']} gold{things}."


class Play:
    def __init__(self, game: Game, files: Saves, terminal: Plain) -> None:
        self.game, self.files, self.terminal = game, files, terminal
        self.checkpoint: dict[str, Any] = {}
        """The game after its last whole move, which can be saved while an NPC is thinking."""
        self.round: asyncio.Task[None] | None = None
        self.unanswered = ""
        self.why = "Nothing has failed."
        """The last failure, in words for a developer."""

    async def run(self) -> None:
        await self.start()
        self.terminal.write(HELP)
        self.terminal.write(look(self.game))
        try:
            while (line := await self.read()) != "/quit":
                try:
                    if answer := await self.obey(line):
                        self.terminal.write(answer)
                except SaveError as error:
                    self.terminal.write(f"({error})")
                if self.round and not sys.stdin.isatty():
                    await self.round  # A script's next line waits its turn.
        finally:
            if self.round:
                self.round.cancel()

    async def start(self) -> None:
        if file := self.files.latest:
            if await self.confirm("Continue your game?"):
                try:
                    await self.load(saves.read(file))
                    return
                except SaveError as error:
                    self.terminal.write(f"({error})")
            if not await self.confirm("Start anew? Only what you kept with /save will remain."):
                raise EOFError
        self.terminal.write(CONTENT["opening"])
        await self.keep()

    async def obey(self, line: str) -> str | None:
        """Only what changes nothing may be done while an NPC is thinking."""
        match line.lower().split():
            case ["/look"]:
                return look(self.game)
            case ["/bag"]:
                return bag(self.game)
            case ["/why"]:
                return self.why
            case ["/save"]:
                return await self.save()
            case ["/cancel"] if self.round:
                self.round.cancel()
                return None
            case _ if self.round:
                return "Wait for the answer, or /cancel."
            case ["/again"] if self.unanswered:
                return self.talk(self.unanswered)
            case words:
                return await self.move(words) if line.startswith("/") else self.talk(line)

    async def move(self, command: list[str]) -> str:
        game = self.game
        match command:
            case ["/go", place] if place in CONTENT["places"]:
                game.go(place)
            case ["/wait"]:
                game.world.minutes += 120
            case ["/sleep"]:
                game.sleep()
            case ["/hunt"]:
                self.terminal.write(game.hunt())
            case ["/load"]:
                save = saves.read(self.files.manual)
                if await self.confirm("Go back to your save, and lose what came after it?"):
                    await self.load(save)
            case _:
                return HELP
        await self.keep()
        return look(game)

    def talk(self, text: str) -> str | None:
        if not (npc_id := self.game.npc_here) or not self.game.is_open(npc_id):
            return "Nobody answers."
        self.unanswered = text
        self.round = asyncio.create_task(self.converse(npc_id, text))
        self.round.add_done_callback(self.end_round)
        return None

    async def converse(self, npc_id: str, text: str) -> None:
        name, spoken = CONTENT["npcs"][npc_id]["name"], []

        def show(words: str) -> None:
            spoken.append(words)
            self.terminal.set_status(f"{name}: {''.join(spoken)}")

        self.terminal.set_status(f"{name} is thinking. /cancel stops waiting.")
        try:
            verdict, outcome = await self.game.say(npc_id, text, show)
        except OffhoursError as error:
            self.why = str(error)
            self.terminal.write(f"({error.player_message} /again repeats your line.)")
            return
        self.unanswered = ""
        self.terminal.write(f"{name}: {verdict.speech or '...'}")
        if outcome:
            self.terminal.write(f"({outcome} {bag(self.game)})")
        await self.keep()

    def end_round(self, ended: asyncio.Task[None]) -> None:
        self.round = None
        self.terminal.set_status("")
        if ended.cancelled():
            self.terminal.write("(Cancelled. /again repeats your line.)")

    async def keep(self) -> None:
        self.checkpoint = await self.game.save()
        try:
            self.files.autosave(self.checkpoint)
        except SaveError as error:
            self.terminal.write(f"({error})")

    async def save(self) -> str:
        file = self.files.manual
        if file.exists() and not await self.confirm(f"Overwrite the save in {file}?"):
            return "Not saved."
        saves.write(file, self.checkpoint)
        return f"Saved to {file}."

    async def load(self, save: dict[str, Any]) -> None:
        try:
            await self.game.load(save)
        except OffhoursError as error:
            raise SaveError(f"{error.player_message} {error}") from None
        self.checkpoint = save

    async def confirm(self, question: str) -> bool:
        answer = ""
        while answer not in ("y", "yes", "n", "no"):
            self.terminal.write(f"{question} (yes/no)")
            answer = (await self.read()).lower()
        return answer.startswith("y")

    async def read(self) -> str:
        while (line := await self.terminal.lines.get()) is not None:
            if line := line.strip():
                self.terminal.write(f"> {line}")
                return line
        raise EOFError
