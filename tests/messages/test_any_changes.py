"""After any sequence of changes, no removed word is anywhere, and no promise is lost.

Each message is a verb and a word of its own. The scripted model repeats that word in all that it
derives, but never in a reply, since replies stay.
"""

import os
import re
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from random import Random

import pytest

from tests.support.api import Persona
from tests.support.db.postgres import tables_with
from tests.support.life import calling, follow_up, follow_ups
from tests.support.memory import add_fact, lesson, memories
from tests.support.scripted_model import Raw

SEEDS, STEPS = int(os.environ.get("CHANGE_SEEDS", 2)), 30
WORD = r"zq\d+x\d+z"
BOOK = {"name": "book", "description": "Books.", "parameters": {"type": "object"}}


@dataclass(eq=False)
class Said:
    verb: str
    word: str
    at: str
    instead_of: str = ""
    id: str = ""

    @property
    def text(self):
        return f"{self.verb} {self.word} {self.at} {self.instead_of}".strip()


def plan(call):
    calls = []
    new = re.findall(rf"^> (\w+) ({WORD}) (\S+) ?(\S*)", call.messages[-1]["content"], re.M)
    for verb, word, at, instead_of in new:
        away = {"mode": "do_not_disturb", "minutes": 600, "reason": word}
        calls += {
            "remind": [follow_up(at, word, user_asked=True, replaces=instead_of or None)],
            "cancel": [{"name": "drop_promise", "at": instead_of}],
            "meet": [
                {"name": "make_appointment", "title": word, "start": at, "end": at[:-1] + "5"}
            ],
            "book": [{"name": "book", "arguments": {"place": word}}],
            "leave": [{"name": "set_availability"} | away],
        }.get(verb, [])
    return calling(*calls, text=f"reply {id(call)}")


def learn(call):
    before, _, new = call.text.rpartition("Messages:\n")
    said = re.findall(rf'^(\d+)\. .* user: "(\w+) ({WORD}) (\S+)T', new, re.M)
    so_far = re.findall(WORD, before.partition("Summary so far:\n")[2].partition("\n")[0])
    return {
        "facts": [lesson(f"Likes {word}.", int(n)) for n, _, word, _ in said],
        "upcoming": [
            {"about": w, "message": int(n), "date": d} for n, v, w, d in said if v == "exam"
        ],
        "summary": "Of " + " ".join(dict.fromkeys([*so_far, *(one[2] for one in said)])),
    }


def revise(call):
    own = call.text.partition("What she was answering:")[2].partition("Her promise")[0]
    found = re.search(rf"(?:remind|meet) ({WORD})", own)
    return {"verdict": "change", "about": found[1]} if found else {"verdict": "drop"}


class User:
    def __init__(self, chat, script, clock, seed):
        self.chat, self.script, self.clock, self.random = chat, script, clock, Random(seed)
        self.words = (f"zq{seed}x{number}z" for number in count())
        start = clock.now().replace(minute=0) + timedelta(days=3)
        self.times = (f"{start + timedelta(hours=hours):%Y-%m-%dT%H:%M}" for hours in count())
        self.said, self.removed, self.overruled, self.latest = [], [], set(), None
        self.chains = []
        """For each reminder: the message that asked, and those that moved or cancelled it."""

    def standing(self):
        return [chain for chain in self.chains if chain and chain[-1].verb == "remind"]

    def send(self):
        verb = self.random.choice(["remind", "remind", "cancel", "meet", "book", "leave", "exam"])
        said, chain = Said(verb, next(self.words), next(self.times)), []
        if verb in ("remind", "cancel"):
            if self.standing() and (verb == "cancel" or self.random.random() < 0.5):
                chain = self.random.choice(self.standing())
                said.instead_of = chain[-1].at
            else:
                said.verb = "remind"
                self.chains.append(chain)
            chain.append(said)
        is_burst = said.verb != "cancel" and self.random.random() < 0.3
        burst = [Said("lol", next(self.words), said.at)] * is_burst + [said]
        with self.script.holding():
            for one in burst:
                sent = self.chat.send(one.text)
                one.id = sent["message"]["id"]
        self.said += burst
        self.latest = self.chat.wait_for(sent["turn"], "completed")

    def edit(self):
        said = self.random.choice(self.said)
        self.removed.append(said.word)
        self.overruled.discard(said.id)
        said.word = next(self.words)
        self.chat.patch(f"/messages/{said.id}", {"text": said.text})

    def delete(self):
        said, self.latest = self.said.pop(self.random.randrange(len(self.said))), None
        self.removed.append(said.word)
        for chain in (chain for chain in self.chains if said in chain):
            chain.remove(said)
        if self.random.random() < 0.5:
            self.chat.delete(f"/messages/{said.id}")
        else:
            self.chat.persona.delete(f"/facts/{said.id}", conversation_id="u1", erase=True)

    def regenerate(self):
        if self.latest:
            self.script["Plan"] = self.random.choice([plan, plan, Raw(401)])
            turn = self.chat.wait_for(self.chat.post(f"/turns/{self.latest['id']}/regenerate"))
            self.script["Plan"], self.latest = plan, turn

    def correct(self):
        if learned := [f for f in memories(self.chat.persona) if f["source"] == "learned"]:
            fact = self.random.choice(learned)
            self.overruled.update(fact["metadata"]["message_ids"])
            add_fact(self.chat.persona, "Likes tea.", supersedes=fact["id"])

    def pause(self):
        self.clock.advance(seconds=61)

    def check(self):
        self.chat.server.settle()
        asked = [
            (t["expected_at"][:16], t["context"])
            for t in follow_ups(self.chat)
            if t["is_asked_for"]
        ]
        assert asked == sorted((chain[-1].at, chain[-1].word) for chain in self.standing())
        events = self.chat.persona.all("/facts", kind="persona.schedule", conversation_id="u1")
        titles = {event["statement"] for event in events if event["conversation_id"]}
        assert titles == {said.word for said in self.said if said.verb == "meet"}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_removed_word_stays_and_no_promise_is_lost(server, script, clock, seed):
    chat = Persona.create(server, tools=[BOOK]).chat(pace="instant", busy_reply_probability=1)
    script.update(Plan=plan, Lessons=learn, Revision=revise)
    user, removed_by_call = User(chat, script, clock, seed), {}
    steps = [user.send, user.edit, user.delete, user.regenerate, user.correct, user.pause]
    for _ in range(STEPS):
        step = user.random.choices(steps, [5, 2, 2, 2, 1, 2])[0] if user.said else user.send
        step()
        removed_by_call[len(script.calls())] = list(user.removed)
        user.check()
    user.pause()
    user.check()

    assert user.removed
    assert tables_with(server, *user.removed) == set()
    for first, removed in removed_by_call.items():
        assert {w for call in script.calls()[first:] for w in removed if w in call.text} == set()
    kept = {said.word for said in user.said if said.id not in user.overruled}
    assert kept <= set(re.findall(WORD, str(memories(chat.persona))))
    assert kept <= set(re.findall(WORD, chat.get("/relationship")["summary"] or ""))
