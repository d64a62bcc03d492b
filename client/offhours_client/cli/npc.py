"""`offhours-client npc`: talk to an NPC that lives in a folder."""

import argparse
import asyncio
import json
import os
import sys
import threading
from collections.abc import AsyncIterator

from offhours_client.client import Offhours
from offhours_client.errors import NpcError
from offhours_client.npc import (
    LocalCortex,
    NpcFolder,
    OpenAICortex,
    SetNpc,
    State,
    Store,
    Verdict,
    load_cortex,
    process_npc,
)
from offhours_client.npc.state import Npc, thaw
from offhours_client.terminal import printable
from offhours_client.types import Json


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("npc", help="talk to an NPC on a local model")
    parser.add_argument("npc_id", help="any id, or that of a stored persona")
    parser.add_argument("--persona", help="who the NPC is; kept for later runs")
    parser.add_argument("--ruleset", help="the id of its rules; kept for later runs")
    parser.add_argument(
        "--state", type=_json_object, default={}, help="JSON to merge into its state"
    )
    parser.add_argument("--say", action="append", help="say this, in place of reading lines")
    add_folder_option(parser)
    add_model_options(parser)
    parser.set_defaults(run=run)


def add_folder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--folder", type=NpcFolder, default="npcs", help="where NPCs are kept (default: npcs)"
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", help="an alias such as smollm2-135m, a GGUF file, or an endpoint's model"
    )
    parser.add_argument("--endpoint", help="an OpenAI-compatible URL; the key is OPENAI_API_KEY")
    parser.add_argument("--seed", type=int, help="makes a local model's answers repeatable")


def cortex_from(args: argparse.Namespace) -> LocalCortex | OpenAICortex:
    if not args.endpoint:
        return LocalCortex(args.model, seed=args.seed)
    if not args.model:
        raise NpcError("--endpoint needs --model, the name of a model there.")
    return OpenAICortex(args.endpoint, args.model, os.environ.get("OPENAI_API_KEY"))


def show_loading(state: State) -> None:
    if sys.stderr.isatty():
        progress = f" {state.cortex.progress:.0%}" if state.cortex.progress else ""
        line = f"Loading the model...{progress}" if state.cortex.status == "loading" else ""
        print(f"\r{line:30}\r", end="", file=sys.stderr, flush=True)


async def run(server: Offhours, args: argparse.Namespace) -> int:
    store, memory = Store(server), args.folder.memory()
    args.folder.load(store)
    npc = store.state.npc.by_id.get(args.npc_id, Npc())
    persona, state = args.persona or npc.persona, {**npc.state, **args.state}
    ruleset_id = args.ruleset or npc.ruleset_id
    store.dispatch(SetNpc(args.npc_id, persona, state, ruleset_id, npc.history))
    await server.mind.status()  # A server that is down is told of before a model is downloaded.
    args.folder.save(store)
    async with cortex_from(args) as cortex:
        unsubscribe = store.subscribe(show_loading)
        await load_cortex(store, cortex)
        unsubscribe()
        warned: set[str] = set()
        async for text in player_lines(args.say):
            verdict = await process_npc(store, args.npc_id, text, cortex, memory)
            args.folder.save(store)
            print(_describe(args.npc_id, verdict), flush=True)
            for warning in set(verdict.warnings) - warned:
                print(f"[warning] {printable(warning)}", file=sys.stderr)
                warned.add(warning)
    return 0


def _describe(npc_id: str, verdict: Verdict) -> str:
    words = "".join(char if char.isprintable() else " " for char in verdict.dialogue)
    if not verdict.valid:
        speech = f"{npc_id}: {printable(verdict.speech)}\n" if verdict.speech else ""
        return f"{speech}[blocked] {words}"
    deed = f"\n[action] {json.dumps(thaw(verdict.action))}" if verdict.action else ""
    return f"{npc_id}: {words}{deed}"


async def player_lines(given: list[str] | None = None) -> AsyncIterator[str]:
    for text in given or ():
        yield text
    while not given and (line := await _read_line()):
        if text := line.strip():
            yield text


async def _read_line() -> str:
    """On a daemon thread and unbuffered, so that Ctrl-C need not wait for Enter."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
            loop.call_soon_threadsafe(lines.put_nowait, keyboard.readline())

    if sys.stdin.isatty():
        print("> ", end="", flush=True)
    threading.Thread(target=read, daemon=True).start()
    return (await lines.get()).decode(sys.stdin.encoding, "replace")


def _json_object(text: str) -> Json:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('not an object, such as {"tollPaid": true}')
    return value
