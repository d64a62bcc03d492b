"""The main path with nothing scripted: the real local chat model and embedder."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import Persona, Room
from tests.support.db.postgres import temporary_database
from tests.support.history import seed_history
from tests.support.memory import memories, past, statements
from tests.support.servers import Server, eventually

pytestmark = [pytest.mark.local_model, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def local_server(postgres, tmp_path_factory):
    with temporary_database(postgres) as url:
        # At temperature 0 the same prompt gets the same answer.
        server = Server(tmp_path_factory.mktemp("local"), database_url=url, temperature=0)
        try:
            yield server.start(seconds=600)
        finally:
            server.stop()


def test_a_persona_from_a_seed_knows_her_cats_name(local_server):
    seed = "Noor is a night nurse in Leeds. She has a ginger cat named Pickle."
    persona = Persona.create(local_server, display_name="Noor", seed=seed)

    assert persona.get()["biography"]
    assert "Pickle" in " ".join(persona.chat().ask("What is your cat's name?", wait=200))


def test_what_she_is_doing_comes_from_a_generated_day(local_server):
    persona = Persona.create(local_server, biography="Mira restores old books in Lisbon.")
    day = persona.post(
        "/schedule/generate", {"scope": "day", "anchor_date": "2031-05-06"}, wait=240
    )
    assert "offline" in {event["availability_mode"] for event in day["items"]}
    assert len(day["items"]) >= 4

    now = datetime.now(UTC)
    span = {"start_at": now.isoformat(), "end_at": (now + timedelta(hours=1)).isoformat()}
    persona.post("/schedule/events", {"title": "Painting the kitchen", **span})
    answer = " ".join(persona.chat().ask("what are you doing right now?", wait=200))
    assert "paint" in answer.lower()


def test_in_a_room_she_answers_whoever_asks_her(local_server):
    mira = Persona.create(local_server, biography="Mira has a grey cat named Biscuit.")
    room = Room(local_server, mira, Persona.create(local_server, display_name="Ben"))
    room.say("Lee", "I just got back from Porto")
    room.say("Kim", "Mira, what is your cat called?", wait=200)
    assert "Biscuit" in " ".join(room.texts("persona"))


def test_something_said_200_messages_ago_is_answered(local_server):
    chat = Persona.create(local_server).chat(user_name="Sam")
    subjects = ("the weather", "lunch", "a film", "the bus", "work", "a song", "the news")
    answers = ("Oh really? Tell me more.", "Ha, same here.", "That sounds tiring.", "Good for you!")
    chatter = [
        line
        for n in range(100)
        for line in (f"I was just thinking about {subjects[n % 7]} again.", answers[n % 4])
    ]
    seed_history(chat, ["My dog is called Waffles.", "What a sweet name!", *chatter])

    assert "Waffles" in " ".join(chat.ask("What is my dog called?", wait=200))


def test_after_two_moves_only_the_last_home_is_current(local_server):
    persona = Persona.create(local_server)
    chat = persona.chat(user_name="Sam")

    def homes():
        return " ".join(statements(memories(persona)))

    for town, said in (
        ("Glasgow", "i just moved to Glasgow"),
        ("Leeds", "i moved again, i'm in Leeds now"),
    ):
        chat.post(
            "/history", {"messages": [past(said, datetime.now(UTC).isoformat())], "learn": True}
        )
        eventually(lambda town=town: town in homes(), 200)

    assert "Glasgow" not in homes()
    assert "Leeds" in " ".join(chat.ask("where do i live?", wait=200))
