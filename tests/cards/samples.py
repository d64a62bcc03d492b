"""Cards, and the files that carry them, built without the application's own code."""

import base64
import io
import json
import zipfile

from PIL import Image, PngImagePlugin

from tests.support.api import Persona, ok
from tests.support.servers import ROOT

SAMPLE = ROOT / "examples" / "cards" / "odile.json"


def sample(**changes):
    card = json.loads(SAMPLE.read_bytes())
    return card | {"data": card["data"] | changes}


def picture(kind="PNG", **options):
    Image.new("RGB", (20, 10), "red").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def png(compressed=False, **cards):
    texts = PngImagePlugin.PngInfo()
    for keyword, card in cards.items():
        texts.add_text(keyword, base64.b64encode(json.dumps(card).encode()).decode(), compressed)
    return picture(pnginfo=texts)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def charx(uri="ccdefault:", folder=""):
    card = sample(assets=[{"type": "icon", "name": "main", "uri": uri, "ext": "png"}])
    return zipped({f"{folder}card.json": json.dumps(card), f"{folder}assets/a.png": picture()})


def upload(server, file, **query):
    content = file if isinstance(file, bytes) else json.dumps(file).encode()
    return server.http.post("/v1/personas/import", content=content, params=query)


def imported(server, file, **query):
    return Persona(server, ok(upload(server, file, **query), 201)["id"])


def prompt_for(persona, script, text, conversation_id="u1", **settings):
    # Her schedule is made meanwhile, and at night it would put her to sleep.
    persona.override("online")
    assert persona.chat(conversation_id, pace="instant", **settings).ask(text)
    return script.last_prompt()
