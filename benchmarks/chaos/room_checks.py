"""What only a room promises. Each check yields its violations."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, zip_longest

from benchmarks.chaos.record import Json, Record


def unanswered_mentions(record: Record) -> Iterator[str]:
    """That she does not answer twice is checked for every message."""
    answered = {*record.answers()}
    for room_id in record.rooms:
        for message in record.messages[room_id]:
            for persona_id in message["mentions"]:
                if (persona_id, message["id"]) not in answered:
                    yield f"{persona_id} did not answer {message['external_id']}"


def interleaved_replies(record: Record) -> Iterator[str]:
    """Once another turn has sent a bubble, the one before sends no more."""
    for room_id in record.rooms:
        heard = (e for e in record.log if e.get("room_id") == room_id)
        logged = [event["data"] for event in heard if event["type"] == "message.sent"]
        for messages in (record.messages[room_id], logged):
            turn_ids = (one["turn_id"] for one in messages if one["role"] == "persona")
            stretches = Counter(turn_id for turn_id, _ in groupby(turn_ids))
            yield from (f"{id_} was cut in {n} by others" for id_, n in stretches.items() if n > 1)


def wrong_copies(record: Record) -> Iterator[str]:
    """Each persona has the room's messages, with the same words and in the same order."""
    for room_id, persona_ids in record.rooms.items():
        said = [*map(_essence, record.messages[room_id])]
        for persona_id in persona_ids:
            pairs = zip_longest(map(_essence, record.copies[room_id, persona_id]), said)
            for hers, rooms in [pair for pair in pairs if pair[0] != pair[1]][:1]:
                yield f"{persona_id} has {hers} where {room_id} has {rooms}"


def _essence(message: Json) -> tuple[str, str]:
    return message["id"], message["text"]
