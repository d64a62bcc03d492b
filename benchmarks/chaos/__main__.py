"""Run two replicas behind nginx under load and faults, then check what the clients saw."""

import argparse
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.chaos.checker import check
from benchmarks.chaos.guards import GUARDS
from benchmarks.chaos.notes import notes_in
from benchmarks.chaos.record import Record
from benchmarks.chaos.run import run
from benchmarks.chaos.stack import NGINX


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=150)
    parser.add_argument("--turns", type=int, default=5000, help="at least this many")
    parser.add_argument("--users", type=int, help="by default one for 5 turns, and 100 at most")
    parser.add_argument("--rooms", type=int, help="by default one for 20 users")
    parser.add_argument("--without", choices=GUARDS, help="run a copy with this guard removed")
    parser.add_argument(
        "--citus", action="store_true", help="on three nodes; needs a PostgreSQL with Citus on PATH"
    )
    options = parser.parse_args()
    sizes = (options.turns, options.users, options.rooms)
    if options.faults < 0 or any(size is not None and size < 1 for size in sizes):
        parser.error("--faults must be 0 or more, and --turns, --users and --rooms 1 or more")
    if not NGINX:
        sys.exit("This needs nginx, which is not installed.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="offhours-chaos-"))
    print(f"Seed {options.seed}. Logs are in {folder}, which a clean run removes.", flush=True)
    record = run(
        folder,
        options.seed,
        options.faults,
        options.turns,
        options.without,
        citus=options.citus,
        users=options.users,
        rooms=options.rooms,
    )
    _print_counts(record)
    violations = check(record)
    print("\nViolations")
    for name, found in violations.items():
        print(f"  {name:<24}{len(found):>6}", *(f" such as: {first}" for first in found[:1]))
    if any(violations.values()):
        sys.exit(1)
    shutil.rmtree(folder)


def _print_counts(record: Record) -> None:
    streams, turns = record.streams, Counter(turn["status"] for turn in record.endings())
    notes = [note for message in record.stored("user") for note in notes_in(message["text"])]
    heard = [event["type"] for event in record.all_heard()]
    in_rooms = [message for room_id in record.rooms for message in record.messages[room_id]]
    rows = {
        "Load": f"{record.seconds_of_load:.0f} s",
        "Faults": _tally(record.faults),
        "Turns": _tally(turns),
        "Messages accepted": len({message["external_id"] for message in record.accepted}),
        "Edited, deleted": f"{len(record.edits)}, {len(record.deletions)}",
        "Regenerations": len(record.regenerations),
        "Corrections": len(record.corrections),
        "Messages left": _tally(Counter(note.verb for note in notes)),
        "App calls": _tally(Counter(type_ for type_ in heard if type_.startswith("tool."))),
        "Photos": len(record.uploads),
        "Requests retried": record.retries,
        "Bubbles": len(record.stored("persona")),
        "Left in rooms": _tally(Counter(message["role"] for message in in_rooms)),
        "Mentions left": sum(len(message["mentions"]) for message in in_rooms),
        "Turns in rooms": len(record.turns_in_rooms),
        "Events in the log": len(record.log),
        "Webhook deliveries": len(record.delivered),
        "Streams": len(streams),
        "Resumptions": sum(max(stream.connections - 1, 0) for stream in streams),
        "HTTP statuses": _tally(record.statuses),
    }
    for name, value in rows.items():
        print(f"{name:<20}{value}")


def _tally(counts: Mapping[Any, int]) -> str:
    parts = ", ".join(f"{name}: {count}" for name, count in sorted(counts.items()))
    return f"{sum(counts.values())} ({parts})"


if __name__ == "__main__":
    main()
