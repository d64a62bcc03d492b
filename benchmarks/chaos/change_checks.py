"""That a change took what came of it, and nothing else. Each check yields its violations."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from benchmarks.chaos.notes import notes_in, words_in
from benchmarks.chaos.record import Json, Label, Record


def removed_words_left(record: Record) -> Iterator[str]:
    """A reminder that the model could not write is sent in its own words, and replies stay."""
    changed = {*record.edits, *record.deletions}
    texts = [message["text"] for message in record.accepted if message["id"] in changed]
    texts += [one.old_statement for one in record.corrections if one.is_erased]
    said = {word for bubble in record.stored("persona") for word in words_in(bubble["text"])}
    for word in sorted(set(words_in(" ".join(texts))) - said):
        if tables := record.tables_by_word.get(word):
            events = [event for event in record.log if word in str(event["data"])]
            yield f"{word} is still in {', '.join(sorted(tables))} {events[:1] or ''}"


def broken_promises(record: Record) -> Iterator[str]:
    """A reminder waits in its present words, or was sent once, before or after an edit.

    One that falls due in an outage, before a model could revise it, is sent with the messages that
    are left as its subject. It counts as sent, but not as a repeat, since it may be another's.
    """
    turns: defaultdict[str, set[str]] = defaultdict(set)
    unrevised: set[str] = set()
    for bubble in record.stored("persona"):
        plan = record.plans.get(Label.read(bubble["text"]).plan)
        if not plan and notes_in(bubble["text"]):
            unrevised.update(words_in(bubble["text"]))
            continue
        for word in plan.reminded_of if plan else words_in(bubble["text"]):
            turns[word].add(bubble["turn_id"])
    waiting = Counter(word for turn in record.waiting for word in words_in(turn["context"] or ""))
    first_words = {message["id"]: words_in(message["text"]) for message in record.accepted}
    for message in record.stored("user"):
        for note in (note for note in notes_in(message["text"]) if note.verb == "Remind"):
            words = {note.word, *first_words.get(message["id"], ())}
            sent = len({turn_id for word in words for turn_id in turns[word]})
            count = sent + waiting[note.word]
            if count > 1 or (not count and words.isdisjoint(record.asked_too_late | unrevised)):
                yield f"{note.word} was sent {sent} times, and {waiting[note.word]} wait"


def wrong_calls(record: Record) -> Iterator[str]:
    """An app may have acted on a call that has since left the log, so all that it heard counts."""
    heard = record.all_heard()
    calls = [event["data"] for event in heard if event["type"] == "tool.called"]
    withdrawn = [event["data"]["id"] for event in heard if event["type"] == "tool.withdrawn"]
    for ids in ([call["id"] for call in calls], withdrawn):
        yield from (f"{id_} was announced {n} times" for id_, n in Counter(ids).items() if n > 1)
    standing = Counter(c["arguments"].get("what") for c in calls if c["id"] not in withdrawn)
    yield from (f"{word} is booked {n} times" for word, n in standing.items() if word and n > 1)

    changed, by_turn = {*record.edits, *record.deletions}, record.bubbles_by_turn()
    texts = {message["id"]: message["text"] for message in record.stored("user")}
    for turn in record.endings():
        if turn["status"] != "completed" or turn["id"] not in by_turn:
            continue
        if changed.isdisjoint(turn["message_ids"]):
            plans = (record.plans.get(Label.read(b["text"]).plan) for b in by_turn[turn["id"]])
            booked = {word for plan in plans if plan for word in plan.booked}
            for word in words_in(" ".join(texts.get(id_, "") for id_ in turn["message_ids"])):
                if standing[word] != (word in booked):
                    yield f"{word} is booked {standing[word]} times, against {turn['id']}'s reply"


def half_regenerated_replies(record: Record) -> Iterator[str]:
    """That its messages end with exactly one reply is checked for every turn."""
    spoke = record.bubbles_by_turn()
    for one in record.regenerations:
        if one.left_no_reply:
            yield f"{one.old_turn_id}'s reply went before there was a new one"
        if one.old_turn_id in spoke and one.new_turn_id in spoke:
            yield f"{one.old_turn_id}'s reply stands beside that of {one.new_turn_id}"


def lost_facts(record: Record) -> Iterator[str]:
    """It may have been superseded since."""
    learned = {word for fact in record.facts for word in words_in(fact["statement"])}
    for message in record.stored("user"):
        for note in notes_in(message["text"]):
            if note.verb == "Learn" and note.word not in learned:
                yield f"no fact has {note.word}"


def lost_corrections(record: Record) -> Iterator[str]:
    def is_current(fact: Json) -> bool:
        return not fact["superseded_by"]

    current = Counter(fact["statement"] for fact in filter(is_current, record.facts))
    corrected = {one.old_statement for one in record.corrections}
    for one in record.corrections:
        if current[one.old_statement]:
            yield f"{one.old_statement!r} holds, though it was corrected"
        if one.statement not in corrected and current[one.statement] != 1:
            yield f"{one.statement!r} holds {current[one.statement]} times"
