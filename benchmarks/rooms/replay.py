"""Real chats, with a persona in one person's place and the others' messages as they were."""

import itertools
import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import meets
from tests.support.api import Persona, Room
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.script import DEFAULTS, reply
from tests.support.scripted_model import Call, ScriptedModel
from tests.support.servers import Server, scripted

Json = dict[str, Any]

_SIDE_BY_SIDE = 6
_TITLE = re.compile(r"Replay \d+")
# The Japanese one is full of everyday words, since each that a message shares raises her chance.
_BIOGRAPHIES = {
    "English": "She works in an office in Nagoya, and likes cooking, films and travel.",
    "Japanese": (
        "名古屋の会社で仕事をしています。家族は夫と子供が二人で、犬と猫を飼っています。"
        "朝は苦手ですが、天気のいい日は散歩に行きます。料理が好きで、カレーやラーメン、"
        "お菓子をよく作ります。休みの日は映画やドラマ、アニメを見たり、音楽を聞いたり、"
        "ゲームをしたりします。最近は旅行と温泉が楽しみです。寒い冬より暑い夏が好きです。"
        "学生の時は運動もしていました。友達と買い物に行って、美味しいものを食べたいと思っています。"
    ),
}


class Variant(NamedTuple):
    biography: str
    bubbles: int
    """When she is not addressed. With none, she is silent then, and writes one when she is."""

    def __str__(self) -> str:
        habit = ("silent unless addressed", "one bubble", "two bubbles")[self.bubbles]
        return f"{self.biography} biography, {habit}"


_VARIANTS = [Variant(language, bubbles) for bubbles in (1, 2, 0) for language in _BIOGRAPHIES]


class Model:
    """It knows a room by its title."""

    def __init__(self, bubbles: int) -> None:
        self.addressed_in: set[str] = set()
        self.plans: Counter[str] = Counter()
        self._bubbles, self._numbers = bubbles, itertools.count()

    def __call__(self, call: Call) -> Json:
        if call.shape != "Plan":
            return dict(DEFAULTS[call.shape])
        title = _TITLE.findall(call.text)[0]
        self.plans[title] += 1
        if count := self._bubbles or title in self.addressed_in:
            return dict(reply(*(f"そうですね {next(self._numbers)}" for _ in range(count))))
        return {"mode": "silent", "messages": []}


def run(chats: list[Json], place: int) -> bool:
    with ExitStack() as stack:
        endpoint = stack.enter_context(ScriptedModel())
        url = stack.enter_context(temporary_database(stack.enter_context(postgres_server())))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # These only let the run go faster than people type, and spare it the learning.
        hurried = {"messages_per_minute": 10**6, "learn_after_seconds": 3600}
        server = Server(folder, database_url=url, **scripted(endpoint) | hurried)
        stack.callback(server.stop)
        server.start(600)
        names = [chat["people"][(n + place) % len(chat["people"])] for n, chat in enumerate(chats)]
        personas = {
            (name, language): Persona.create(server, display_name=name, biography=biography)
            for name in {*names}
            for language, biography in _BIOGRAPHIES.items()
        }
        met, numbers = [], itertools.count()
        for variant in _VARIANTS:
            endpoint.calls.clear()
            endpoint.respond = model = Model(variant.bubbles)
            with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
                hers = (personas[name, variant.biography] for name in names)
                counts = [*pool.map(_replay, chats, names, hers, numbers, itertools.repeat(model))]
            met.append(_report(variant, counts))
        return all(met)


def _replay(chat: Json, name: str, persona: Persona, number: int, model: Model) -> Counter[str]:
    """Each message is sent once her turn for the one before, if she takes one, has ended."""
    room, title = Room(persona.server, room_id=f"replay{number}"), f"Replay {number}"
    room.put("", {"title": title, "persona_ids": [persona.id]})
    ids = {one: f"{room.id}-{n}" for n, one in enumerate(chat["people"])} | {name: persona.id}
    present, counts = {name}, Counter[str]()
    for said in (one for one in chat["messages"] if one["from"] != name):
        present.add(said["from"])
        is_mentioned = name in said["mentions"]
        is_addressed = is_mentioned or name in said["text"]
        (model.addressed_in.add if is_addressed else model.addressed_in.discard)(title)
        fields = {"person_id": ids[said["from"]], "name": said["from"]}
        mentions = [ids[one] for one in said["mentions"] if one in present]
        replies = room.send(said["text"], 120, mentions=mentions, **fields)["replies"]
        counts["theirs"] += 1
        counts["addressing"] += is_addressed
        counts["mentions"] += is_mentioned
        counts["answered"] += is_mentioned and bool(replies)
    counts["hers"], counts["plans"] = len(room.messages("persona")), model.plans[title]
    return counts


def _report(variant: Variant, by_chat: list[Counter[str]]) -> bool:
    total = sum(by_chat, Counter[str]())
    others = total["theirs"] - total["addressing"]
    print(f"\n{variant}: {total['theirs']} messages, of which {total['mentions']} mention her")
    met = meets("Mentions unanswered", total["mentions"] - total["answered"], most=0)
    if variant.bubbles:
        met &= meets("Her share of the messages", _share(total), least=0.15, most=0.35)
        shares = sorted(map(_share, by_chat))
        print(f"In single chats: {shares[0]:.3f} to {shares[-1]:.3f}")
    unasked = (total["plans"] - total["addressing"]) / others
    met &= meets("Unasked planning calls for each message not to her", unasked, most=0.4)
    print(f"All planning calls for each such message: {total['plans'] / others:.3f}", flush=True)
    return met


def _share(counts: Counter[str]) -> float:
    return counts["hers"] / (counts["hers"] + counts["theirs"])
