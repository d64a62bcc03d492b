"""Chat exports of 100,000 messages, each imported until its last message has its vector."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from benchmarks.limits.cases import C, case
from benchmarks.limits.probe import Request, writes_to_the_same_persona
from benchmarks.load.chatter import Chatter
from tests.support.api import Persona
from tests.support.servers import Server

_MESSAGES = 100_000
_NAMES = ("Kim", "Mira")


@case(
    "A WhatsApp export of 100,000 messages, zipped with 50 MB of photos, while others write",
    bystander=writes_to_the_same_persona,
    most_megabytes=300,
)
def _whatsapp(server: Server, share: float) -> list[Request]:
    lines = (f"{at:%d/%m/%Y, %I:%M %p} - {name}: {text}\n" for at, name, text in _said(share))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as export:
        export.writestr("WhatsApp Chat with Mira.txt", "".join(lines), zipfile.ZIP_DEFLATED)
        for number in range(int(500 * share)):
            export.writestr(f"IMG-20200113-WA{number:04}.jpg", os.urandom(100_000))
    return _importing(server, file.getvalue())


@case(
    "A Telegram export of 100,000 messages, while others write",
    bystander=writes_to_the_same_persona,
    most_megabytes=300,
)
def _telegram(server: Server, share: float) -> list[Request]:
    messages = [
        {"id": number, "type": "message", "date": f"{at:%Y-%m-%dT%H:%M:%S}"}
        | {"date_unixtime": f"{at.timestamp():.0f}", "from": name, "from_id": f"user{len(name)}"}
        | {"text": text, "text_entities": [{"type": "plain", "text": text}]}
        for number, (at, name, text) in enumerate(_said(share))
    ]
    chat = {"name": "Mira", "type": "personal_chat", "id": 4, "messages": messages}
    return _importing(server, json.dumps(chat, indent=1).encode())


def _said(share: float) -> Iterator[tuple[datetime, str, str]]:
    chatter, start = Chatter(0), datetime(2020, 1, 13, tzinfo=UTC)
    for number in range(int(_MESSAGES * share)):
        yield start + timedelta(minutes=7 * number), _NAMES[number % 2], chatter.line()


def _importing(server: Server, export: bytes) -> list[Request]:
    # The first message to a persona fills its caches.
    Persona.create(server, id="p").chat("earlier").ask("hello")
    return [("POST", f"{C}/history/file?persona_speaker=Mira&wait=300", export)]
