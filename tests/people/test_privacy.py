"""Whatever people do, what one says in a DM reaches only their own DMs with that persona. What is
said in a room reaches the room, and its members' DMs with its personas.

Each message has a word of its own. The scripted model learns it, and repeats in each summary every
word that it was shown. Its replies have none, since replies stay.
"""

import os
import re
from itertools import count
from random import Random

import pytest

from tests.support.api import Person, Persona, Room
from tests.support.db.postgres import tables_with
from tests.support.memory import lesson, recalled
from tests.support.script import reply

SEEDS, STEPS = int(os.environ.get("PRIVACY_SEEDS", 3)), 36
WORD = r"zq\d+x\d+z"
PEOPLE = ["kim", "kim", "lee", None]


def words_in(value):
    return set(re.findall(WORD, str(value)))


def learn(call):
    said = re.findall(
        rf'^(\d+)\. .* user(?: "\w+")?: "({WORD})', call.text.rpartition("Messages:\n")[2], re.M
    )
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
        self.rooms = [Room(server, mira, tom, talkativeness=1), Room(server, mira, room_id="club")]
        self.seated = dict(zip(self.rooms, [{mira, tom}, {mira}], strict=True))
        self.members = {room: set() for room in self.rooms}
        self.authors = {}
        self.said = {chat: {} for chat in (*self.chats, *self.rooms)}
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
        rooms = [room for room in self.rooms if self.owners[chat] in self.members[room]]
        return self.said_in(
            [one for one in theirs if one.persona is chat.persona]
            + [room for room in rooms if chat.persona in self.seated[room]]
        )

    def write_in_room(self, _chat):
        room, name = self.random.choice(self.rooms), self.random.choice(["Kim", "Lee", "Ana"])
        word, already = next(self.words), len(self.script.calls("Plan"))
        mentions = [persona.id for persona in self.seated[room]][: self.random.choice([0, 2])]
        self.said[room][room.say(name, word, mentions=mentions)["message"]["id"]] = word
        self.authors[word] = name.lower()
        self.members[room].add(name.lower())
        self.server.settle()
        prompts = [call.text for call in self.script.calls("Plan")[already:]]
        assert len(prompts) >= len(mentions)
        assert words_in(prompts) <= self.said_in([room])

    def change_in_room(self, _chat):
        self.random.choice([self.edit, self.delete])(self.random.choice(self.rooms))

    def leave_room(self, chat):
        if owner := self.owners[chat]:
            room = self.random.choice(self.rooms)
            room.delete(f"/members/{owner}")
            self.members[room].discard(owner)

    def send(self, chat):
        word = next(self.words)
        self.said[chat][chat.send(word, wait=30)["message"]["id"]] = word
        assert words_in(self.script.last_prompt()) <= self.known_in(chat)

    def edit(self, chat):
        for id_ in list(self.said[chat])[-1:]:
            self.removed.add(old := self.said[chat][id_])
            self.said[chat][id_] = new = next(self.words)
            self.authors[new] = self.authors.get(old)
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
            self.removed |= self.said_in_rooms_by(owner)
            for room in self.rooms:
                self.members[room].discard(owner)
                self.said[room] = {
                    k: v for k, v in self.said[room].items() if v not in self.removed
                }

    def said_in_rooms_by(self, owner):
        return {word for word in self.said_in(self.rooms) if self.authors[word] == owner}

    def start_again(self, chats):
        self.removed |= self.said_in(chats)
        for chat in chats:
            self.said[chat] = {}
            chat.put("", {"person_id": self.owners[chat]})

    def check(self):
        everything = " ".join(["likes", *self.removed, *self.said_in(self.said)])
        for chat in self.chats:
            known = self.known_in(chat)
            assert words_in(recalled(chat.persona, everything, chat.id, 100)) == known
            assert words_in(chat.get("/export")) <= known
            assert words_in(chat.events()) <= self.said_in([chat])
        for room in self.rooms:
            assert words_in(room.get("/export")) == self.said_in([room])
        for owner in filter(None, set(self.owners.values())):
            exported = Person(self.server, owner).get("/export")
            assert words_in(exported["rooms"]) == self.said_in_rooms_by(owner)
            known = set().union(*map(self.known_in, self.of(owner)))
            assert self.said_in(self.of(owner)) <= words_in(exported["conversations"]) <= known


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_privacy_table_holds(server, script, go_quiet, seed):
    script.update(Plan=lambda call: reply(f"reply {id(call)}"), Lessons=learn)
    world = World(server, script, go_quiet, seed)
    steps = [world.send, world.edit, world.delete, world.pass_on, world.erase, world.erase_person]
    steps += [world.write_in_room, world.change_in_room, world.leave_room]
    for number in range(STEPS):
        step = world.random.choices(steps, [10, 2, 2, 2, 1, 1, 8, 3, 1.5])[0]
        step(world.random.choice(world.chats))
        if number % 3 == 1:
            go_quiet()
        if step not in (world.send, world.write_in_room):
            server.settle()
            world.check()
    assert not world.removed or tables_with(server, *world.removed) == set()

    for chat in world.chats:
        chat.put("", {"person_id": "kim"})
    for person_id in ("kim", "lee", "ana"):
        Person(server, person_id).delete()
    assert tables_with(server, f"zq{seed}x") == set()
