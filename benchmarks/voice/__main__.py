"""`make voice`: text each persona through a real server, measure, and write the transcripts."""

import argparse
import asyncio
import time
import tomllib
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from app.adapters.endpoint import Endpoint
from app.adapters.ports import ChatMessage
from app.config import Config, load_config
from app.kit.metrics import Metrics
from app.wiring.backends import start_chat
from app.wiring.chat import connect_chat
from benchmarks.configured import configured_server
from benchmarks.voice.measures import Chat, Exchange, measure
from tests.support.api import Persona, ok
from tests.support.servers import Server, eventually

# As many as a small model's reply may take.
_BARE_TOKENS = 70


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cast", type=Path, default=Path(__file__).with_name("cast.toml"))
    parser.add_argument("--only", nargs="+", metavar="ID", help="these personas alone")
    parser.add_argument("--no-bare", action="store_true", help="skip the comparison of speed")
    parser.add_argument("--out", type=Path, default=Path("voice-transcripts.md"))
    options = parser.parse_args()
    cast = tomllib.loads(options.cast.read_text(encoding="utf-8-sig"))["chats"]
    cast = [part for part in cast if not options.only or part["persona"]["id"] in options.only]
    if not cast:
        parser.error("no persona of the cast has such an id")

    with configured_server() as server:
        chats = [_converse(server, part) for part in cast]
    if not options.no_bare:
        config = load_config()
        with start_chat(config) as endpoint:
            asyncio.run(_time_bare_calls(config, endpoint, chats))

    measures = measure(chats)
    table = ["| Measure | Result | Target | Holds |", "|---|---|---|---|"] + [
        f"| {one.name} | {one.result} | {one.target} | {'yes' if one.holds else 'NO'} |"
        for one in measures
    ]
    options.out.write_text("\n".join([*table, *map(_transcript, chats)]), encoding="utf-8")
    print("", *table, f"\nNow read {options.out}: these measures are only a floor.", sep="\n")
    return 0 if all(one.holds for one in measures) else 1


def _converse(server: Server, part: dict[str, Any]) -> Chat:
    fields = {"auto_schedule": False, "settings": {"pace": "instant"}} | part["persona"]
    persona = Persona(server, fields["id"])
    persona.put("/definition", fields)
    eventually(lambda: time.sleep(1) or persona.get()["status"] != "creating", 1200)
    grown = persona.get()
    print(f"\n{grown['display_name']}: {grown['biography']}\nVoice: {grown['voice']}", flush=True)
    persona.override("online", reason=part.get("doing"))
    conversation = persona.chat(user_name=part.get("user"))

    chat = Chat(fields["display_name"], part.get("user", "User"), [])
    for line in part["texts"]:
        started = time.perf_counter()
        response = conversation.request("POST", "/messages", {"text": line["text"]}, wait=300)
        seconds = time.perf_counter() - started
        result = None if response.status_code == 502 else ok(response)
        bubbles = [reply["text"] for reply in result["replies"]] if result else []
        tries = (conversation.trace(result["turn"])["tries"] or 0) if result else 0
        chat.exchanges.append(Exchange(line["text"], line.get("expect"), bubbles, seconds, tries))
        print(f"{seconds:5.1f} s  {line['text']}  →  {' | '.join(bubbles)}", flush=True)
    return chat


async def _time_bare_calls(config: Config, endpoint: Endpoint, chats: list[Chat]) -> None:
    """The same model and sampling, given each dialogue as it stood and nothing else."""
    async with AsyncExitStack() as closing:
        model = connect_chat(config, endpoint, Metrics(), closing)
        for chat in chats:
            dialogue: list[ChatMessage] = []
            for exchange in chat.exchanges:
                dialogue.append({"role": "user", "content": exchange.text})
                started = time.perf_counter()
                await model.write(dialogue, max_tokens=_BARE_TOKENS)
                exchange.bare_seconds = time.perf_counter() - started
                dialogue.append({"role": "assistant", "content": "\n".join(exchange.bubbles)})


def _transcript(chat: Chat) -> str:
    lines = [f"\n## {chat.persona}\n\n```"]
    for exchange, faults in zip(chat.exchanges, chat.faults(), strict=True):
        notes = [f"{exchange.seconds:.1f} s", *[f"{exchange.tries} tries"] * (exchange.tries > 1)]
        lines.append(f"{chat.user}: {exchange.text}    ({', '.join(notes + faults)})")
        lines += [f"    {chat.persona}: {bubble}" for bubble in exchange.bubbles]
    return "\n".join([*lines, "```"])


if __name__ == "__main__":
    raise SystemExit(main())
