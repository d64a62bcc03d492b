"""Replay real group chats with a persona in one person's place, and flood a room of 50."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from benchmarks.rooms import flood, replay

_PARTS = ("replay", "flood", "cpu")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rooms", description=__doc__)
    parser.add_argument("chats", type=Path, nargs="?", help="the JSON file that the replay needs")
    parser.add_argument("--only", choices=_PARTS, action="append")
    parser.add_argument(
        "--place", type=int, default=0, help="in chat N, she takes the place of person N + PLACE"
    )
    options = parser.parse_args()
    parts, met = options.only or _PARTS, []
    if "replay" in parts:
        if not options.chats:
            parser.error("the replay needs a file of chats. Without one, use --only flood or cpu")
        try:
            chats = json.loads(options.chats.read_bytes())
        except (OSError, ValueError) as error:
            parser.error(f"cannot read {options.chats}: {error}")
        met.append(replay.run(chats, options.place))
    if "flood" in parts:
        met.append(asyncio.run(flood.measure_calls()))
    if "cpu" in parts:
        asyncio.run(flood.measure_cpu())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
