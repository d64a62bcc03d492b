"""People in a room, who do as users do and also mention its personas."""

import json
from random import Random

from app.memory.models import Kind
from benchmarks.chaos.author import Author
from benchmarks.chaos.clients import Client
from benchmarks.chaos.notes import Note, new_word
from benchmarks.chaos.record import Json, Record
from benchmarks.chaos.users import FATES, User
from tests.support.db.postgres import fetch_value

PEOPLE = ("Kim", "Lee", "Ana", "Joe")

_HOW_MANY_MENTIONED = {0: 60, 1: 30, 2: 10}
# A turn lists only the last 20 messages that it answers, and this keeps an outage's below that.
_MOST_UNANSWERED_MENTIONS = 6
_SPACE = "SELECT space_name FROM offhours.personas WHERE id = '{persona_id}'"
_COPIES = """
    SELECT coalesce(json_agg(json_build_object(
        'id', id, 'text', coalesce(metadata->>'text', statement)
    ) ORDER BY occurred_at, seq), '[]')::text
    FROM {space}.facts WHERE conversation_id = '#{room_id}' AND kind = '{kind}'
"""


class Member(User):
    fates = {fate: weight for fate, weight in FATES.items() if fate != "correct"}

    def __init__(
        self, client: Client, author: Author, record: Record, random: Random, person: str
    ) -> None:
        super().__init__(client, author, record, random)
        self._room_id, self._person = str(client.stream.room_id), person
        self.name = f"{self._room_id}-{person}"

    def _compose(self) -> tuple[Note, Json]:
        """In a busy room she is sure to learn only from what is said to her."""
        (count,) = self._random.choices([*_HOW_MANY_MENTIONED], [*_HOW_MANY_MENTIONED.values()])
        chosen = self._random.sample(self._record.rooms[self._room_id], count)
        mentions = [id_ for id_ in chosen if self._unanswered(id_) < _MOST_UNANSWERED_MENTIONS]
        is_news = mentions and self._random.random() < 1 / 3
        fields = {"person_id": self.name, "name": self._person, "mentions": mentions}
        return Note("Learn" if is_news else "Note", new_word()), fields

    def _unanswered(self, persona_id: str) -> int:
        count = 0
        for event in reversed(self._client.stream.events):
            if event["type"] == "turn.completed" and event["persona_id"] == persona_id:
                break
            if event["type"] == "message.received":
                count += persona_id in event["data"]["mentions"]
        return count


def read_copies(database_url: str, room_id: str, persona_id: str) -> list[Json]:
    """No route shows a persona's own copy of a room."""
    space = fetch_value(database_url, _SPACE.format(persona_id=persona_id))
    query = _COPIES.format(space=space, room_id=room_id, kind=Kind.MESSAGE)
    return list(json.loads(fetch_value(database_url, query)))
