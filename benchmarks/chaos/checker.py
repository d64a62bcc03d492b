"""The promises, as pure functions of a record. Each yields its violations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime
from itertools import pairwise

from benchmarks.chaos import change_checks, room_checks
from benchmarks.chaos.record import CHARS_PER_SECOND, Json, Label, Record, chat_of

_ROUNDING_SECONDS = 0.001
_NEVER_CHANGED = ("role", "sent_at", "external_id", "turn_id")
_CHANGES = ("message.edited", "message.deleted")
_PASSING_STATUSES = (502, 503, 504)


def check(record: Record) -> dict[str, list[str]]:
    return {name: list(find(record)) for name, find in CHECKS.items()}


def _lost_messages(record: Record) -> Iterator[str]:
    stored = {message["id"]: message for message in record.stored("user")}
    announced = {message["id"] for message in _announced(record, "message.received")}
    for message in record.accepted:
        if message["id"] in record.deletions:
            continue
        now = stored.get(message["id"], {})
        is_whole = all(now.get(name) == message.get(name) for name in _NEVER_CHANGED)
        if not is_whole or message["id"] not in announced:
            yield f"{message['external_id']} was accepted, but is not both stored and in the log"
        elif now["text"] != record.edits.get(message["id"], message["text"]):
            yield f"{message['external_id']} has the wrong text"


def _half_made_changes(record: Record) -> Iterator[str]:
    """Each is announced once, and the old words are neither stored nor in the log."""
    for type_, ids in (("message.edited", record.edits), ("message.deleted", record.deletions)):
        announced = Counter(data["id"] for data in _announced(record, type_))
        yield from (f"{id_} has {announced[id_]} {type_}" for id_ in ids if announced[id_] != 1)
    changed = {*record.edits, *record.deletions}
    old_words = {message["text"] for message in record.accepted if message["id"] in changed}
    for data in (*record.stored("user"), *(event["data"] for event in record.log)):
        if data.get("text") in old_words:
            yield f"{data['text']!r} is still there"


def _lost_files(record: Record) -> Iterator[str]:
    for message in record.stored("user"):
        for file in message.get("attachments", ()):
            if record.files.get(file["id"]) != record.uploads.get(file["id"], b""):
                yield f"{file['id']} does not come back as it was sent"
            if not file["description"]:
                yield f"{file['id']} was never described"


def _doubled_messages(record: Record) -> Iterator[str]:
    for messages in (record.stored("user"), _announced(record, "message.received")):
        for external_id in _repeated(message["external_id"] for message in messages):
            yield f"{external_id} was taken twice"


def _unanswered_messages(record: Record) -> Iterator[str]:
    """Only a bubble settles a message. A turn that is interrupted or fails must pass it on.

    In a room, only a mention is owed an answer.
    """
    settled = {message_id for _, message_id in record.answers()}
    for message in record.stored("user"):
        if message["id"] not in settled and "mentions" not in message:
            yield f"{message['external_id']} has no reply"


def _badly_ended_turns(record: Record) -> Iterator[str]:
    endings = Counter(turn["id"] for turn in record.endings())
    begun = (message["turn_id"] for message in record.stored("user"))
    for turn_id in {*filter(None, begun), *record.turns_in_rooms}:
        if endings[turn_id] != 1:
            yield f"{turn_id} ended {endings[turn_id]} times"


def _lost_bubbles(record: Record) -> Iterator[str]:
    stored = {bubble["id"] for bubble in record.stored("persona")}
    for bubble_id in stored ^ {bubble["id"] for bubble in _announced(record, "message.sent")}:
        yield f"{bubble_id} is not both stored and in the log"
    by_turn = record.bubbles_by_turn()
    regenerated = {one.old_turn_id for one in record.regenerations} - {*by_turn}
    for turn in (turn for turn in record.endings() if turn["id"] not in regenerated):
        labels = [Label.read(bubble["text"]) for bubble in by_turn.get(turn["id"], [])]
        if turn["status"] == "completed" and (not labels or labels[-1].place < labels[-1].of):
            yield f"{turn['id']} completed after only {len(labels)} bubbles"


def _doubled_bubbles(record: Record) -> Iterator[str]:
    for bubbles in (record.stored("persona"), _announced(record, "message.sent")):
        for text in _repeated(bubble["text"] for bubble in bubbles):
            yield f"{text} was sent twice"
    by_turn, replans = record.bubbles_by_turn(), _changes_in_mid_reply(record)
    for turn_id, bubbles in by_turn.items():
        if len({Label.read(bubble["text"]).plan for bubble in bubbles}) > 1 + replans[turn_id]:
            yield f"{turn_id} sent bubbles of two plans"
    for answer in _repeated(record.answers()):
        yield f"{answer} was answered by two turns"


def _reordered_bubbles(record: Record) -> Iterator[str]:
    """A bubble opens its plan, or comes straight after the one before it in that plan."""
    logged = defaultdict(list)
    for event in record.log:
        if event["type"] == "message.sent":
            logged[chat_of(event)].append(event["data"])
    for messages in (*record.messages.values(), *logged.values()):
        labels = [Label.read(m["text"]) for m in messages if m["role"] == "persona"]
        for before, label in zip([None, *labels], labels, strict=False):
            if label.place > 1 and before != label._replace(place=label.place - 1):
                yield f"{label} came after {before}"


def _early_bubbles(record: Record) -> Iterator[str]:
    """By the clients' clock, and by the pace, which does not rely on the server's `due_at`."""
    for stream in record.streams:
        for event in stream.events:
            if event["type"] == "message.sent":
                early = _seconds(event["data"]["due_at"]) - stream.arrivals[event["id"]]
                if early > _ROUNDING_SECONDS:
                    yield f"{event['data']['text']} arrived {early:.3f} s before it was due"
    for bubbles in record.bubbles_by_turn().values():
        for before, bubble in pairwise(bubbles):
            gap = _seconds(bubble["sent_at"]) - _seconds(before["sent_at"])
            if gap < len(bubble["text"]) / CHARS_PER_SECOND - _ROUNDING_SECONDS:
                yield f"{bubble['text']} was typed in {gap:.3f} s"


def _stream_gaps(record: Record) -> Iterator[str]:
    for stream in record.streams:
        heard = {event["id"] for event in stream.events}
        name = stream.room_id or stream.conversation_id or "of everything"
        for event in filter(stream.should_hear, record.log):
            if event["id"] not in heard:
                yield f"stream {name} missed {event['id']}"


def _stream_repeats(record: Record) -> Iterator[str]:
    for stream in record.streams:
        for before, event in pairwise(stream.events):
            if event["id"] <= before["id"]:
                yield f"event {event['id']} came after {before['id']}"


def _stray_events(record: Record) -> Iterator[str]:
    logged = {event["id"]: event for event in record.log}
    changed = {*record.edits, *record.deletions}
    changed |= {one.old_turn_id for one in record.regenerations}
    changed |= {one.persona_id for one in record.corrections if one.is_erased}
    for stream in record.streams:
        for event in stream.events:
            data = event["data"]
            about = [data.get("id")]
            if event["type"] in ("message.sent", "tool.called"):
                about += [data["turn_id"], *data.get("message_ids", ())]
            is_as_logged = logged.get(event["id"]) == event or not changed.isdisjoint(about)
            if not is_as_logged or not stream.should_hear(event):
                yield f"{event['type']} {event['id']} is not in the log as this stream heard it"


def _undelivered_events(record: Record) -> Iterator[str]:
    delivered = {event["id"] for event in record.delivered}
    for event in record.log:
        if event["id"] not in delivered:
            yield f"{event['type']} {event['id']} never reached the webhook"


def _reordered_deliveries(record: Record) -> Iterator[str]:
    """One may come again, but none comes for the first time after a later one."""
    seen: set[int] = set()
    latest: Counter[tuple[str, str]] = Counter()
    in_the_log = {event["id"] for event in record.log}
    for event in record.delivered:
        owner = event.get("room_id") or event["persona_id"], event["conversation_id"]
        if event["id"] in in_the_log and event["id"] not in seen and event["id"] < latest[owner]:
            yield f"event {event['id']} was delivered after {latest[owner]}"
        seen.add(event["id"])
        latest[owner] = max(latest[owner], event["id"])


def _bad_statuses(record: Record) -> Iterator[str]:
    for status in record.statuses.elements():
        if status >= 300 and status not in _PASSING_STATUSES:
            yield f"HTTP {status}"


def _changes_in_mid_reply(record: Record) -> Counter[str]:
    """By turn. The rest of such a reply is planned again, since it may rest on what is gone."""
    speaking: dict[str, Json] = {}
    found: Counter[str] = Counter()
    changed = {*record.edits, *record.deletions}
    for event in record.log:
        before = speaking.get(chat_of(event))
        if event["type"] == "message.sent":
            speaking[chat_of(event)] = bubble = event["data"]
            if before and before["turn_id"] == bubble["turn_id"]:
                since, until = _seconds(before["sent_at"]), _seconds(bubble["sent_at"])
                found[bubble["turn_id"]] += any(
                    one.began_at < until and one.ended_at > since
                    for one in record.corrections
                    if one.persona_id == event["persona_id"]
                )
        elif before and event["type"] in _CHANGES and event["data"]["id"] in changed:
            found[before["turn_id"]] += 1
    return found


def _announced(record: Record, type_: str) -> list[Json]:
    return [event["data"] for event in record.log if event["type"] == type_]


def _repeated(values: Iterable[Hashable]) -> list[Hashable]:
    return [value for value, count in Counter(values).items() if count > 1]


def _seconds(instant: str) -> float:
    return datetime.fromisoformat(instant).timestamp()


CHECKS: dict[str, Callable[[Record], Iterable[str]]] = {
    "message lost": _lost_messages,
    "change half made": _half_made_changes,
    "removed word left": change_checks.removed_words_left,
    "promise broken": change_checks.broken_promises,
    "app call wrong": change_checks.wrong_calls,
    "regeneration half made": change_checks.half_regenerated_replies,
    "fact lost": change_checks.lost_facts,
    "correction lost": change_checks.lost_corrections,
    "file lost": _lost_files,
    "message doubled": _doubled_messages,
    "message unanswered": _unanswered_messages,
    "mention unanswered": room_checks.unanswered_mentions,
    "replies interleaved": room_checks.interleaved_replies,
    "copy wrong": room_checks.wrong_copies,
    "turn not ended once": _badly_ended_turns,
    "bubble lost": _lost_bubbles,
    "bubble doubled": _doubled_bubbles,
    "bubble reordered": _reordered_bubbles,
    "bubble early": _early_bubbles,
    "stream gap": _stream_gaps,
    "stream repeat": _stream_repeats,
    "stray event": _stray_events,
    "event undelivered": _undelivered_events,
    "delivery reordered": _reordered_deliveries,
    "bad status": _bad_statuses,
    "replica crashed": lambda record: record.crashes,
}
