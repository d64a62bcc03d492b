"""Whatever people do, what one says reaches only their own conversations with that persona.

Each message has a word of its own. The scripted model learns it, and repeats in each summary every
word that it was shown. Its replies have none, since replies stay.
"""

import os
import re
from itertools import count
from random import Random

import pytest

from tests.support.api import Person, Persona
from tests.support.memory import lesson, recalled
from tests.support.postgres import tables_with
from tests.support.script import reply

SEEDS, STEPS = int(os.environ.get("PRIVACY_SEEDS", 2)), 24
WORD = r"zq\d+x\d+z"
PEOPLE = ["kim", "kim", "lee", None]


def words_in(value):
    return set(re.findall(WORD, str(value)))


def learn(call):
    said = re.findall(rf'^(\d+)\. .* user: "({WORD})', call.text.rpartition("Messages:\n")[2], re.M)
    return {
        "facts": [lesson(f"Likes {word}.", int(number)) for number, word in said],
        "summary": "Of " + " ".join(sorted(words_in(call.text))),
    }


class World:
    def __init__(self, server, script, go_quiet, seed):
        self.server, self.script, self.pause, self.random = server, script, go_quiet, Random(seed)
        mira, tom = Persona.create(server), Persona.create(server)
        self.chats = [mira.chat(id_) for id_ in "abcd"] + [tom.chat("a")]
        self.owners = dict(zip(self.chats, [*PEOPLE, "kim"], strict=True))
        self.said = {chat: {} for chat in self.chats}
        self.words = (f"zq{seed}x{number}z" for number in count())
        self.removed = set()
        for chat, owner in self.owners.items():
            chat.put("", {"person_id": owner})

    def of(self, owner):
        return [chat for chat in self.chats if self.owners[chat] == owner]

    def said_in(self, chats):
        return {word for chat in chats for word in self.said[chat].values()}

    def known_in(self, chat):
        theirs = self.of(self.owners[chat]) if self.owners[chat] else [chat]
        return self.said_in(one for one in theirs if one.persona is chat.persona)

    def send(self, chat):
        word = next(self.words)
        self.said[chat][chat.send(word, wait=30)["message"]["id"]] = word
        assert words_in(self.script.last_prompt()) <= self.known_in(chat)

    def edit(self, chat):
        for id_ in list(self.said[chat])[-1:]:
            self.removed.add(self.said[chat][id_])
            self.said[chat][id_] = next(self.words)
            chat.patch(f"/messages/{id_}", {"text": self.said[chat][id_]})

    def delete(self, chat):
        for id_ in list(self.said[chat])[:1]:
            self.removed.add(self.said[chat].pop(id_))
            chat.delete(f"/messages/{id_}")

    def pass_on(self, chat):
        self.owners[chat] = self.random.choice(PEOPLE)
        chat.put("", {"person_id": self.owners[chat]})

    def erase(self, chat):
        chat.delete()
        self.start_again([chat])

    def erase_person(self, chat):
        if owner := self.owners[chat]:
            Person(self.server, owner).delete()
            self.start_again(self.of(owner))

    def start_again(self, chats):
        self.removed |= self.said_in(chats)
        for chat in chats:
            self.said[chat] = {}
            chat.put("", {"person_id": self.owners[chat]})

    def check(self):
        everything = " ".join(["likes", *self.removed, *self.said_in(self.chats)])
        for chat in self.chats:
            known = self.known_in(chat)
            assert words_in(recalled(chat.persona, everything, chat.id, 100)) == known
            assert words_in(chat.get("/export")) <= known
            assert words_in(chat.events()) <= self.said_in([chat])
        for owner in filter(None, set(self.owners.values())):
            assert words_in(Person(self.server, owner).get("/export")) == self.said_in(
                self.of(owner)
            )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_privacy_table_holds(server, script, go_quiet, seed):
    script.update(Plan=lambda call: reply(f"reply {id(call)}"), Lessons=learn)
    world = World(server, script, go_quiet, seed)
    steps = [world.send, world.edit, world.delete, world.pass_on, world.erase, world.erase_person]
    for number in range(STEPS):
        step = world.random.choices(steps, [10, 2, 2, 2, 1, 0.5])[0]
        step(world.random.choice(world.chats))
        if number % 3 == 1:
            go_quiet()
        if step != world.send:
            server.settle()
            world.check()
    assert not world.removed or tables_with(server, *world.removed) == set()

    for chat in world.chats:
        chat.put("", {"person_id": "kim"})
    Person(server).delete()
    assert tables_with(server, f"zq{seed}x") == set()
