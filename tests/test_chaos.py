from collections import Counter
from datetime import UTC, datetime
from random import Random

import pytest

from benchmarks.chaos.checker import CHECKS, check
from benchmarks.chaos.faults import KINDS, schedule
from benchmarks.chaos.guards import GUARDS, copy_without
from benchmarks.chaos.record import Correction, Label, Plan, Record, Regeneration, Stream
from benchmarks.chaos.run import run
from benchmarks.chaos.stack import NGINX
from tests.support.servers import ROOT


def violations(record):
    return {name: found for name, found in check(record).items() if found}


@pytest.mark.slow
@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_the_promises_hold_through_every_kind_of_fault(tmp_path):
    record = run(tmp_path, seed=1, faults=len(KINDS), turns=100)

    assert not violations(record)
    assert record.faults == Counter(KINDS)
    assert len(record.endings()) >= 100
    assert record.stored("persona")
    assert record.retries
    assert all((record.edits, record.deletions, record.files, record.regenerations))
    assert all((record.corrections, record.facts, record.waiting, record.tables_by_word))
    assert any(plan.reminded_of for plan in record.plans.values())
    assert any(event["type"] == "tool.called" for event in record.log)
    assert any(stream.connections > 1 for stream in record.streams)
    assert any(stream.connections > 1 for stream in record.streams if stream.room_id)
    assert any(message["mentions"] for message in record.messages["room0"])


def test_a_seed_fixes_the_schedule():
    assert (
        schedule(Random(1), 20, 60, KINDS)
        == schedule(Random(1), 20, 60, KINDS)
        != schedule(Random(2), 20, 60, KINDS)
    )


@pytest.mark.parametrize("guard", GUARDS)
def test_each_guard_can_still_be_cut_out_of_a_copy(guard, tmp_path):
    copy_without(guard, tmp_path)

    file = GUARDS[guard].file
    assert (tmp_path / file).read_text() != (ROOT / file).read_text()
    compile((tmp_path / file).read_text(), file, "exec")


REMINDER, BOOKING, LESSON, OLD, NEW = (f"zqaaaa{letter}qz" for letter in "abcde")


def bubble(place):
    at = datetime.fromtimestamp(place, UTC).isoformat()
    fields = {"id": f"b{place}", "role": "persona", "text": str(Label(1, place, 3)), "turn_id": "t"}
    return fields | {"due_at": at, "sent_at": at}


def fact(statement):
    return {"statement": statement, "superseded_by": None}


def sound_record():
    """A message, three bubbles a second apart, a call, the end of the turn, and a correction."""
    text = f"Remind {REMINDER} at 2040-01-01T00:00:00Z, Book {BOOKING}, Learn {LESSON}"
    message = {"id": "m", "role": "user", "text": text, "external_id": "x", "turn_id": "t"}
    call = {"id": "call", "arguments": {"what": BOOKING}, "turn_id": "t", "message_ids": ["m"]}
    bubbles = [bubble(place) for place in (1, 2, 3)]
    turn = {"id": "t", "status": "completed", "message_ids": ["m"], "ended_at": "then"}
    happenings = [
        ("message.received", message),
        *(("message.sent", sent) for sent in bubbles),
        ("tool.called", call),
        ("turn.completed", turn),
    ]
    log = [
        {"id": id_, "type": type_, "persona_id": "p", "conversation_id": "c", "data": data}
        for id_, (type_, data) in enumerate(happenings)
    ]
    arrivals = {event["id"]: event["id"] + 0.01 for event in log}
    return Record(
        accepted=[message, message],
        streams=[Stream("p", "c", list(log), arrivals), Stream("p", "another")],
        statuses=Counter([202, 502, 503, 504]),
        log=log,
        delivered=[*log, log[0]],
        messages={"c": [message, *bubbles]},
        regenerations=[Regeneration("replaced", "t")],
        corrections=[Correction("p", "f", OLD, NEW, 0, 0, is_erased=True)],
        plans={1: Plan(booked=[BOOKING], reminded_of=[])},
        waiting=[{"context": REMINDER}],
        facts=[fact(LESSON), fact(NEW)],
        tables_by_word={word: {"facts"} for word in (REMINDER, BOOKING, LESSON, NEW)},
    )


def stored(record):
    return record.messages["c"]


def heard(record):
    return record.streams[0].events


def ending(record):
    return record.log[-1]["data"]


def interrupt_before_any_bubble(record):
    del stored(record)[1:], record.log[1:4], heard(record)[1:4]
    ending(record)["status"] = "interrupted"


def fail_with_no_reply(record):
    interrupt_before_any_bubble(record)
    ending(record)["status"] = "failed"


def drop_last_bubble_everywhere(record):
    del stored(record)[3], record.log[3], heard(record)[3]


def answer_in_a_second_turn(record):
    stored(record).append(bubble(1) | {"id": "b9", "turn_id": "t2", "text": str(Label(2, 1, 1))})
    record.log.append(record.log[-1] | {"id": 9, "data": ending(record) | {"id": "t2"}})


def announce(record, type_, **data):
    """Only the webhook heard it, as when it has since left the log."""
    call = record.log[4]
    event = call | {"id": 9 + len(record.delivered), "type": type_, "data": call["data"] | data}
    record.delivered.append(event)


def edit_but_keep_the_old_reminder(record):
    stored(record)[0] = stored(record)[0] | {"text": f"Remind {NEW} at 2040-01-01T00:00:00Z"}


def regenerate_but_keep_the_old_reply(record):
    answer_in_a_second_turn(record)
    record.regenerations.append(Regeneration("t", "t2"))


DOCTORINGS = [
    ("message lost", lambda r: stored(r).pop(0)),
    ("message lost", lambda r: r.log.pop(0)),
    ("message lost", lambda r: r.edits.update(m="edited")),
    ("change half made", lambda r: r.edits.update(m=stored(r)[0]["text"])),
    ("change half made", lambda r: r.deletions.add("m")),
    ("removed word left", lambda r: r.deletions.add("m")),
    ("removed word left", lambda r: r.edits.update(m="edited")),
    ("removed word left", lambda r: r.tables_by_word.update({OLD: {"traces"}})),
    ("promise broken", lambda r: r.waiting.clear()),
    ("promise broken", lambda r: r.waiting.append(r.waiting[0])),
    ("promise broken", lambda r: r.plans[1].reminded_of.append(REMINDER)),
    ("promise broken", lambda r: stored(r).append(bubble(1) | {"text": f"⏰ {REMINDER}"})),
    ("promise broken", edit_but_keep_the_old_reminder),
    ("app call wrong", lambda r: announce(r, "tool.called", id="another")),
    ("app call wrong", lambda r: announce(r, "tool.called", arguments={})),
    ("app call wrong", lambda r: announce(r, "tool.withdrawn")),
    ("app call wrong", lambda r: r.plans[1].booked.clear()),
    ("regeneration half made", lambda r: setattr(r.regenerations[0], "left_no_reply", True)),
    ("regeneration half made", regenerate_but_keep_the_old_reply),
    ("fact lost", lambda r: r.facts.pop(0)),
    ("correction lost", lambda r: r.facts.pop()),
    ("correction lost", lambda r: r.facts.append(fact(NEW))),
    ("correction lost", lambda r: r.facts.append(fact(OLD))),
    ("file lost", lambda r: stored(r)[0].update(attachments=[{"id": "f", "description": "x"}])),
    ("message doubled", lambda r: stored(r).append(stored(r)[0] | {"id": "m2"})),
    ("message unanswered", lambda r: ending(r).update(message_ids=[])),
    ("message unanswered", interrupt_before_any_bubble),
    ("message unanswered", fail_with_no_reply),
    ("turn not ended once", lambda r: r.log.pop()),
    ("turn not ended once", lambda r: r.log.append(r.log[-1] | {"id": 9})),
    ("bubble lost", lambda r: r.log.pop(2)),
    ("bubble lost", drop_last_bubble_everywhere),
    ("bubble doubled", lambda r: stored(r).append(bubble(3) | {"id": "b4"})),
    ("bubble doubled", lambda r: stored(r)[3].update(text=str(Label(2, 1, 1)))),
    ("bubble doubled", answer_in_a_second_turn),
    ("bubble reordered", lambda r: stored(r).insert(2, stored(r).pop())),
    ("bubble reordered", lambda r: r.log.insert(1, r.log.pop(2))),
    ("bubble early", lambda r: r.streams[0].arrivals.update({2: 1.9})),
    ("bubble early", lambda r: stored(r)[2].update(sent_at=stored(r)[1]["sent_at"])),
    ("stream gap", lambda r: heard(r).pop(2)),
    ("stream gap", lambda r: heard(r).pop()),
    ("stream gap", lambda r: r.streams.append(Stream())),
    ("stream repeat", lambda r: heard(r).append(heard(r)[-1])),
    ("stream repeat", lambda r: heard(r).reverse()),
    ("stray event", lambda r: heard(r).append(heard(r)[-1] | {"id": 9})),
    ("stray event", lambda r: r.streams[1].events.append(r.log[0])),
    ("event undelivered", lambda r: r.delivered.pop(1)),
    ("delivery reordered", lambda r: r.delivered.insert(0, r.delivered.pop(2))),
    ("bad status", lambda r: r.statuses.update([500])),
    ("bad status", lambda r: r.statuses.update([409])),
    ("replica crashed", lambda r: r.crashes.append("replica-a exited with 1")),
]


def sound_room():
    """Some chatter, and a mention of two personas, who each answer with two bubbles."""
    asked = {"role": "user", "turn_id": None}
    said = [
        asked | {"id": "chatter", "text": "Note", "external_id": "x", "mentions": []},
        asked | {"id": "m", "text": "Note too", "external_id": "y", "mentions": ["p", "q"]},
    ]
    happenings = [("message.received", None, message) for message in said]
    for plan, who in enumerate("pq", 1):
        for place in (1, 2):
            own = {"text": str(Label(plan, place, 2)), "turn_id": who, "mentions": []}
            said.append(bubble(2 * plan + place) | own)
            happenings.append(("message.sent", who, said[-1]))
        turn = {"id": who, "status": "completed", "message_ids": ["m"], "ended_at": "then"}
        happenings.append(("turn.completed", who, turn))
    in_room = {"conversation_id": None, "room_id": "c"}
    log = [
        in_room | {"id": id_, "type": type_, "persona_id": who, "data": data}
        for id_, (type_, who, data) in enumerate(happenings)
    ]
    return Record(
        rooms={"c": ["p", "q"]},
        accepted=said[:2],
        streams=[Stream(None, None, list(log), dict.fromkeys(range(len(log)), 9), room_id="c")],
        log=log,
        delivered=list(log),
        messages={"c": said},
        copies={("c", who): [*map(dict, said)] for who in "pq"},
        turns_in_rooms=["p", "q"],
    )


def swap(items, place):
    items.insert(place, items.pop(place + 1))


def answer_the_mention_again(record):
    stored(record).append(stored(record)[-1] | {"id": "b9", "turn_id": "t", "text": "again"})
    record.log.append(record.log[-1] | {"id": 9, "data": ending(record) | {"id": "t"}})


DOCTORINGS_OF_A_ROOM = [
    ("message lost", lambda r: stored(r).pop(0)),
    ("message doubled", lambda r: stored(r).append(stored(r)[0] | {"id": "m2"})),
    ("mention unanswered", lambda r: ending(r).update(message_ids=[])),
    ("mention unanswered", lambda r: r.log[-1].update(persona_id="p")),
    ("bubble doubled", answer_the_mention_again),
    ("bubble lost", lambda r: stored(r).pop()),
    ("replies interleaved", lambda r: swap(stored(r), 3)),
    ("replies interleaved", lambda r: r.log.insert(3, r.log.pop(5))),
    ("copy wrong", lambda r: r.copies["c", "q"].pop()),
    ("copy wrong", lambda r: r.copies["c", "q"].append({"id": "deleted", "text": "Note"})),
    ("copy wrong", lambda r: r.copies["c", "p"][0].update(text="before the edit")),
    ("copy wrong", lambda r: swap(r.copies["c", "p"], 0)),
    ("turn not ended once", lambda r: r.turns_in_rooms.append("still open")),
    ("stream gap", lambda r: heard(r).pop(2)),
    ("delivery reordered", lambda r: swap(r.delivered, 1)),
]


@pytest.mark.parametrize("sound", [sound_record, sound_room])
def test_a_sound_record_passes(sound):
    assert not violations(sound())


def test_a_kept_reminder_and_a_call_that_was_withdrawn_and_made_again_pass():
    record = sound_record()
    record.plans[1].reminded_of.append(record.waiting.pop()["context"])
    announce(record, "tool.withdrawn")
    announce(record, "tool.called", id="another")

    assert not violations(record)


@pytest.mark.parametrize(("violation", "doctor"), DOCTORINGS)
def test_the_checker_catches_a_doctored_record(violation, doctor):
    record = sound_record()
    doctor(record)

    assert violation in violations(record)


@pytest.mark.parametrize(("violation", "doctor"), DOCTORINGS_OF_A_ROOM)
def test_the_checker_catches_a_doctored_room(violation, doctor):
    record = sound_room()
    doctor(record)

    assert violation in violations(record)


def test_every_check_is_shown_to_fail():
    assert {violation for violation, _ in DOCTORINGS + DOCTORINGS_OF_A_ROOM} == set(CHECKS)
