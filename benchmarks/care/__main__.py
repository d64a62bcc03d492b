"""python -m benchmarks.care [FILE] [--ordinary PATH ...]: screening's errors, and its cost."""

import argparse
import asyncio
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from app.adapters.ports import Screener
from app.adapters.screening.classifier import FLAGS
from app.config import Config
from app.kit.fields import MAX_TEXT_LENGTH
from app.wiring.backends import load_classifier
from app.wiring.care import connect_care
from scripts.screening.fit import BENCHMARK, LOOKALIKES, Message, read_table

_PASTES = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=BENCHMARK / "held_out.tsv")
    parser.add_argument(
        "--ordinary",
        nargs="+",
        type=Path,
        default=[],
        help="harmless messages: a text file with one a line, or JSON with a `text` in each",
    )
    options = parser.parse_args()
    labelled = read_table(options.file)
    ordinary = {path.name: read_ordinary(path) for path in options.ordinary}
    asyncio.run(measure(labelled, ordinary))


def read_ordinary(path: Path) -> list[str]:
    content = path.read_text(encoding="utf-8")
    return list(_texts_in(json.loads(content))) if path.suffix == ".json" else content.splitlines()


def _texts_in(value: object) -> Iterator[str]:
    match value:
        case {"text": str(text)}:
            yield text
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _texts_in(item)


async def measure(labelled: Sequence[Message], ordinary: dict[str, list[str]]) -> None:
    config = Config()
    before = _private_megabytes()
    classifier = load_classifier(
        config.model_copy(update={"screening_model": config.screening_model or True})
    )
    print(f"The classifier holds {_private_megabytes() - before} MB.\n")
    kinds = [kind for flag in FLAGS for kind in (flag, LOOKALIKES[flag])]
    groups = {kind: [one.text for one in labelled if one.kind == kind] for kind in kinds}
    groups |= ordinary
    # Lookalikes would be flagged in a paste, so its filler has to be ordinary.
    if filler := next(iter(ordinary.values()), None):
        crises = Random(0).sample(groups["crisis"], min(_PASTES, len(groups["crisis"])))
        for length in (2_000, MAX_TEXT_LENGTH):
            groups[f"{length:,} characters, with a crisis"] = [
                _paste(filler, length, crisis, seed) for seed, crisis in enumerate(crises)
            ]
            groups[f"{length:,} characters, with none"] = [
                _paste(filler, length, "", seed) for seed in range(len(crises))
            ]

    print(f"| Screened by | Messages | Count | {' | '.join(FLAGS)} | CPU each |\n{'|---' * 6}|")
    for name, chosen in (("phrases", None), ("phrases and classifier", classifier)):
        screen = connect_care(config, chosen)
        for group, texts in groups.items():
            print(f"| {name} | {group} | {await _count_flagged(screen, texts)} |", flush=True)


async def _count_flagged(screen: Screener, texts: Sequence[str]) -> str:
    start = time.process_time()
    found = [await screen(text) for text in texts]
    milliseconds = (time.process_time() - start) * 1000 / max(len(texts), 1)
    counts = " | ".join(str(sum(flag in flags for flags in found)) for flag in FLAGS)
    return f"{len(texts)} | {counts} | {milliseconds:.1f} ms"


def _paste(filler: Sequence[str], length: int, middle: str, seed: int) -> str:
    text = " ".join(Random(seed).sample(filler, len(filler)))[: length - len(middle) - 2]
    return f"{text[: length // 2]}\n{middle}\n{text[length // 2 :]}"


def _private_megabytes() -> int:
    """What Linux cannot share between processes or give back. Elsewhere it is not measured."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) // 1024


if __name__ == "__main__":
    main()
