"""Whether a capable model's words arrive as written, with real people's messages as its replies.

    python -m benchmarks.as_written locomo.json group-chats.json

Each message is sent as the user's, and the scripted model answers with the one that followed it.
A file is in LoCoMo's format, or a list of chats, each `{"messages": [{"from": ..., "text": ...}]}`.
"""

import argparse
import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from benchmarks import locomo
from benchmarks.timing import meets
from tests.support.api import Persona
from tests.support.db.postgres import fetch_value, postgres_server, temporary_database
from tests.support.script import Script, reply
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server, scripted

Chat = list[tuple[str, str]]
"""Each message's speaker and text."""

_PROMISES_AND_PAUSES = """
    SELECT (SELECT count(*) FROM offhours.turns WHERE kind = 'follow_up')
         + (SELECT count(*) FROM offhours.conversations WHERE is_paused)
"""


def read(path: Path) -> list[Chat]:
    samples = json.loads(path.read_text(encoding="utf-8"))
    if "conversation" in samples[0]:
        return [[(m.speaker, m.text) for m in one.messages] for one in locomo.read(path)]
    return [[(m["from"], m["text"]) for m in one["messages"]] for one in samples]


def count_changed(server: Server, script: Script, messages: Chat) -> int:
    speakers = {speaker for speaker, _ in messages}
    personas = {name: Persona.create(server, display_name=name) for name in speakers}
    changed = 0
    for (user, said), (speaker, written) in pairwise(messages):
        script["Plan"] = reply(written)
        chat = personas[speaker].chat(user_name=user if user != speaker else None)
        if (sent := chat.ask(said)) != [written.strip()]:
            print(f"{written!r} was sent as {sent!r}")
            changed += 1
    return changed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    chats = [chat for path in parser.parse_args().files for chat in read(path)]
    with (
        postgres_server() as postgres,
        temporary_database(postgres) as url,
        ScriptedModel() as model,
        tempfile.TemporaryDirectory() as folder,
    ):
        settings = scripted(model) | {"messages_per_minute": 10**6, "learning": False}
        server = Server(Path(folder), database_url=url, **settings)
        try:
            server.start()
            changed = sum(count_changed(server, Script(model), chat) for chat in chats)
            promises = fetch_value(url, _PROMISES_AND_PAUSES)
        finally:
            server.stop()
    bubbles = sum(len(chat) - 1 for chat in chats)
    print(f"{changed} of {bubbles} bubbles were changed")
    met = meets("changed in 1,000", 1000 * changed / bubbles, most=1)
    return int(not (meets("promises and pauses", promises, most=0) and met))


if __name__ == "__main__":
    sys.exit(main())
