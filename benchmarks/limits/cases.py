"""Each case sets up what it needs for a share of the limit, and gives the requests to time."""

import io
import json
import math
import os
import secrets
import zipfile
from collections.abc import Callable
from itertools import islice, product
from string import ascii_lowercase
from typing import Any, NamedTuple

from PIL import Image

from benchmarks.limits.probe import Bystander, Request, asks_for_health, writes_to_the_same_persona
from benchmarks.load.chatter import Chatter
from tests.support.api import Persona, ok
from tests.support.media.samples import amr
from tests.support.servers import Server

Build = Callable[[Server, float], list[Request]]


class Case(NamedTuple):
    build: Build
    bystander: Bystander
    most_megabytes: float


P = "/v1/personas/p"
C = f"{P}/conversations/u"
CASES: dict[str, Case] = {}

# Text that makes a careless pattern go back over it again and again.
_TANGLES = (" ", "a", "\n", "are you ", "поконч", "死", "*a ", "<think>", '{"', "[", "my ", ". A")


def case(
    name: str, *, bystander: Bystander = asks_for_health, most_megabytes: float = math.inf
) -> Callable[[Build], Case]:
    return lambda build: CASES.setdefault(name, Case(build, bystander, most_megabytes))


def post(path: str, body: Any, method: str = "POST") -> Request:
    return method, path, json.dumps(body, separators=(",", ":")).encode()


def prose(characters: float, seed: int = 0) -> str:
    chatter = Chatter(seed)
    return " ".join(chatter.line() for _ in range(int(characters) // 30 + 1))[: int(characters)]


def names(count: float) -> list[str]:
    spellings = product(ascii_lowercase, repeat=4)
    return ["K" + "".join(letters) for letters in islice(spellings, int(count))]


def tangles(characters: float) -> list[str]:
    return [f"x {unit * ((int(characters) - 4) // len(unit))} x" for unit in _TANGLES]


def lore_card(entries: float, characters: int = 0, **fields: Any) -> dict[str, Any]:
    more = prose(characters)
    book = [
        {"keys": [name], "content": f"Her cousin {name} keeps an inn. {more}"} | fields
        for name in names(entries)
    ]
    return {"name": "Mira", "description": "An innkeeper.", "character_book": {"entries": book}}


def say(text: str) -> Request:
    return post(f"{C}/messages?wait=120", {"text": text})


@case("Messages of 32,000 characters, answered")
def _message(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    return [*map(say, [prose(32_000 * share), *tangles(32_000 * share)])]


@case("A 1 MB body of tiny values")
def _metadata(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    return [post(f"{P}/facts", {"statement": "x", "metadata": {"a": [[0]] * int(260_000 * share)}})]


@case("A history of 1,000 messages of 32,000 characters, then a turn and a page")
def _history(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    text, roles = prose(31_990), ("user", "persona")
    past = [
        {"role": roles[n % 2], "text": f"{n} {text}", "sent_at": "2020-01-01T00:00Z"}
        for n in range(int(1000 * share))
    ]
    page = ("GET", f"{C}/messages?limit=1000", None)
    return [post(f"{C}/history", {"messages": past}), say("what about the bakery?"), page]


@case(
    "Erasing a conversation of 20,000 messages, while others write to its persona",
    bystander=writes_to_the_same_persona,
)
def _erasure(server: Server, share: float) -> list[Request]:
    persona = Persona.create(server, id="p")
    persona.chat("earlier").ask("hello")  # The first message to a persona fills its caches.
    chat, roles, count = persona.chat("u"), ("user", "persona"), int(20_000 * share)
    for start in range(0, count, 1000):
        past = [
            {"role": roles[n % 2], "text": prose(120, n), "sent_at": "2020-01-01T00:00Z"}
            for n in range(start, min(start + 1000, count))
        ]
        assert chat.post("/history", {"messages": past}, wait=120)["searchable"]
    return [("DELETE", C, None)]


@case("A persona with 2,000 facts in 32 MB, then a turn")
def _facts(_server: Server, share: float) -> list[Request]:
    text = prose(16_000)
    facts = [f"Her cousin {name} says: {text}" for name in names(2000 * share)]
    body = {"id": "p", "display_name": "Mira", "biography": "x", "facts": facts}
    return [post("/v1/personas", body | {"settings": {"pace": "instant"}}), say("hello")]


@case("A definition of 20,000 facts, read, then half replaced")
def _definition(_server: Server, share: float) -> list[Request]:
    everyone, count = names(30_000 * share), int(20_000 * share)

    def put(cousins: list[str]) -> Request:
        facts = [f"Her cousin {name} keeps an inn." for name in cousins]
        body = {"display_name": "Mira", "biography": "x", "facts": facts}
        return post(f"{P}/definition", body | {"settings": {"pace": "instant"}}, "PUT")

    reads = [("GET", f"{P}/{part}", None) for part in ("definition", "topics")]
    return [put(everyone[:count]), *reads, put(everyone[-count:]), say("hello")]


@case("A biography of 32,000 characters, replaced")
def _biography(server: Server, share: float) -> list[Request]:
    everyone = names(4200 * share)
    old, new = (" ".join(f"She met {name}." for name in everyone[half::2]) for half in (0, 1))
    Persona.create(server, id="p", biography=old)
    return [post(P, {"biography": new}, "PATCH")]


@case("A 32 MB card with 5,000 lore entries, imported and exported")
def _card(_server: Server, share: float) -> list[Request]:
    exports = [("GET", f"{P}/card?format={kind}", None) for kind in ("json", "png")]
    return [post("/v1/personas/import?id=p", lore_card(5000 * share, 6500)), *exports]


@case("A 200 MB CHARX with 2,000 sprites, imported and exported", most_megabytes=300)
def _charx(_server: Server, share: float) -> list[Request]:
    paths = [f"assets/emotion/images/{name}.webp" for name in names(2000 * share)]
    assets = [{"type": "emotion", "name": "a", "uri": f"embeded://{path}"} for path in paths]
    assets.append({"type": "icon", "name": "main", "uri": "embeded://assets/icon.png"})
    card = {"spec": "chara_card_v3", "data": lore_card(200 * share, 1000) | {"assets": assets}}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as charx:
        for path in paths:
            charx.writestr(path, os.urandom(200 * 2**20 // 2000))
        with charx.open("assets/icon.png", "w") as icon:
            Image.effect_noise((1024, 1536), 32).save(icon, "PNG")
        charx.writestr("card.json", json.dumps(card))
    exports = [("GET", f"{P}/card?format={kind}", None) for kind in ("json", "png")]
    return [("POST", "/v1/personas/import?id=p", file.getvalue()), *exports]


@case("32,000 characters against 5,000 lore entries")
def _lore(server: Server, share: float) -> list[Request]:
    card = lore_card(5000 * share)
    for place, entry in enumerate(card["character_book"]["entries"]):
        entry["keys"] += ["a", f"/(a|aa)+{place}$/", f"/(?=(a|aa)+{place}$)/"]
    ok(server.http.post("/v1/personas/import?id=p", json=card))
    Persona(server, "p").chat("u", pace="instant")
    return [say(prose(32_000)), say(f"b{'a' * 31_000}!")]


@case("A PNG of 35 million pixels, and a JPEG of 50 million")
def _images(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    requests: list[Request] = []
    for kind, mode, pixels in (("PNG", "RGBA", 35e6), ("JPEG", "RGB", 50e6)):
        side = int((pixels * share) ** 0.5)
        Image.new(mode, (side, side), "teal").save(file := io.BytesIO(), kind)
        requests.append(("PUT", f"{P}/image", file.getvalue()))
    return requests


@case("A sent photo of 50 million pixels")
def _photo(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    side = int((50e6 * share) ** 0.5)
    Image.effect_noise((side, side), 8).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return [("POST", f"{C}/attachments", file.getvalue())]


@case("A sent screenshot of 1,440 by 24,000, seen")
def _screenshot(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    Image.linear_gradient("L").resize((1440, int(24_000 * share))).convert("RGB").save(
        file := io.BytesIO(), "PNG"
    )
    return _sending(server, file.getvalue())


@case("A voice note of an hour as AMR, converted and heard")
def _voice_note(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    return _sending(server, amr(seconds=3590 * share))


def _sending(server: Server, file: bytes) -> list[Request]:
    """The same file always gets the same id, so a first upload tells what it will be."""
    kept = ok(server.http.post(f"{C}/attachments", content=file), 201)
    message = {"attachments": [{"kind": kept["kind"], "id": kept["id"]}]}
    return [("POST", f"{C}/attachments", file), post(f"{C}/messages?wait=120", message)]


@case("A chat frontend's resent history of 32 MB")
def _resent_history(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    text, roles = prose(1_550), ("assistant", "user")
    past = [{"role": roles[n % 2], "content": text} for n in range(int(20_000 * share))]
    return [post("/v1/chat/completions", {"model": "p/u", "messages": past})]


@case("A routine of 200 blocks, with its schedule, calendar and a turn")
def _routine(server: Server, share: float) -> list[Request]:
    Persona.create(server, id="p")
    blocks = [
        {"title": f"Block {n}", "days": "daily", "start": f"{n // 60}:{n % 60:02}", "end": "23:59"}
        for n in range(int(200 * share))
    ]
    reads = [("GET", f"{P}/{part}", None) for part in ("availability", "schedule", "schedule.ics")]
    return [post(f"{P}/routine", {"blocks": blocks}, "PUT"), *reads, say("hello")]


@case("A soul of 32 MB")
def _soul(_server: Server, share: float) -> list[Request]:
    memories = [{"text": prose(60), "importance": 0.5}] * int(350_000 * share)
    return [post("/v1/souls/sign", {"soul": {"memories": memories}})]


@case("A 1 MB ruleset of 200 actions, and a 64 kB state")
def _rules(_server: Server, share: float) -> list[Request]:
    properties = dict.fromkeys(names(200), {"type": "string"})  # noqa: RUF024
    schema = {"properties": properties | {"bag": {"uniqueItems": True}}}
    actions = {f"A{n}": {"stateSchema": schema} for n in range(int(195 * share))}
    state = {"bag": [{"a": n} for n in range(5500)]}
    # A repeated run must not find its ruleset in the server's cache.
    named = {"rulesetId": secrets.token_hex(4)}
    return [
        post("/rules", named | {"actions": actions}),
        post("/npcs/n/context", named | {"observation": prose(8000), "npcState": state}),
    ]


@case("4,000 CEL conditions, a 64 kB state and a scene of 900 kB")
def _scene(_server: Server, share: float) -> list[Request]:
    conditions = [f"state.bag.all(a, a + {n} >= 0)" for n in range(int(3900 * share))]
    actions = {f"A{n}": {"requires": conditions[n : n + 20]} for n in range(0, len(conditions), 20)}
    history = [{"speaker": f"n{n}", "text": prose(4300)} for n in range(int(200 * share))]
    moment = {"observation": prose(8000), "rulesetId": "r", "scene": {"history": history}}
    moment["npcState"] = {"bag": list(range(9000))}
    return [
        post("/rules", {"rulesetId": "r", "actions": actions}),
        post("/npcs/n/context", moment),
        post(
            "/npcs/n/verdict", moment | {"generatedOutput": '{"dialogue": "a: 1", "action": "A0"}'}
        ),
    ]


@case("An NPC's outputs of 32,000 characters")
def _output(_server: Server, share: float) -> list[Request]:
    outputs = [*tangles(32_000 * share), '{"a"}' * int(6400 * share)]
    return [post("/npcs/n/verdict", {"observation": "hi", "generatedOutput": o}) for o in outputs]
