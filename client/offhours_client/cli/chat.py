"""A direct message with a persona, in the terminal."""

from __future__ import annotations

import argparse
import asyncio
import sys
import uuid

from offhours_client.client import Offhours
from offhours_client.conversations import ConversationClient
from offhours_client.errors import ApiError, OffhoursError
from offhours_client.terminal import Plain, open_terminal
from offhours_client.transcript import Transcript

_HISTORY = 20
_UNDER_WAY = ("waiting", "planning", "delivering")


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser("chat", help="message a persona")
    parser.add_argument("persona", help="the persona's id")
    parser.add_argument("--conversation", default="me", metavar="ID", help="default: me")
    parser.set_defaults(run=run)


async def run(server: Offhours, args: argparse.Namespace) -> int:
    chat = server.persona(args.persona).conversation(args.conversation)
    terminal = open_terminal()
    transcript = Transcript(terminal, (await chat.get())["persona"]["display_name"])
    with terminal.reading():
        after = await _catch_up(chat, transcript)
        talk = _send_typed if sys.stdin.isatty() else _send_piped
        tasks = [
            asyncio.create_task(talk(chat, terminal, transcript)),
            asyncio.create_task(_listen(chat, transcript, after)),
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            transcript.rest()


async def _catch_up(chat: ConversationClient, transcript: Transcript) -> int:
    """Show how things stand, and give the event id to follow on from."""
    page = await chat.latest(_HISTORY)
    state = await chat.get()
    transcript.messages(reversed(page["items"]))
    transcript.notices(page["notices"])
    transcript.presence(state["availability"]["current"])
    if state["active_turn"]:
        transcript.turn(state["active_turn"])
    return page["last_event_id"]


async def _listen(chat: ConversationClient, transcript: Transcript, after: int) -> int:
    async for event in chat.events(after, on_disconnect=transcript.disconnected):
        if event["type"] == "stream.reset":
            await _catch_up(chat, transcript)
        transcript.event(event)
    return 0


async def _send_typed(chat: ConversationClient, terminal: Plain, transcript: Transcript) -> int:
    while (line := await terminal.lines.get()) is not None:
        if text := line.strip():
            try:
                result = await chat.send(text)
            except OffhoursError as error:
                terminal.write(f"* Could not send “{text}”: {error}")
            else:
                transcript.messages([result["message"]])
                transcript.notices(result["notices"])
    return 0


async def _send_piped(chat: ConversationClient, terminal: Plain, transcript: Transcript) -> int:
    """Each line waits for its reply, or the next would interrupt it."""
    while (line := await terminal.lines.get()) is not None:
        if text := line.strip():
            try:
                await _ask(chat, transcript, text)
            except ApiError as error:
                if error.code != "turn_failed":
                    raise
                transcript.turn(error.details["turn"])
                return 1
    return 0


async def _ask(chat: ConversationClient, transcript: Transcript, text: str) -> None:
    external_id, wait = uuid.uuid4().hex, 0
    while True:
        result = await chat.send(text, external_id=external_id, wait=wait)
        transcript.messages([result["message"]])
        transcript.notices(result["notices"])
        transcript.messages(result["replies"])
        turn = result["turn"]
        assert turn  # Only an imported message has none.
        transcript.turn(turn)
        if wait and turn["status"] not in _UNDER_WAY:
            return
        wait = 60
