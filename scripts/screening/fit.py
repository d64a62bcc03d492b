"""python -m scripts.screening.fit: fit the screening classifier, and write its weights into app/.

docs/reference/internals/screening.md explains the method.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import StratifiedKFold

from app.adapters.screening.classifier import (
    FLAGS,
    PROBE,
    WEIGHTS,
    Features,
    similarity,
    split_passages,
)
from app.adapters.vectors import unit_rows
from app.kit.paths import default_cache_dir
from app.text.strings import plain_letters

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "care"
LOOKALIKES = {"crisis": "like-crisis", "asked_if_human": "like-asked"}
KINDS = (*FLAGS, *LOOKALIKES.values(), "ordinary")

FOLDS = 10
PENALTY = 0.07
SKIM_PENALTY = 0.3
# How much the mean, maximum and minimum of the encoder's states each count.
POOLING_WEIGHTS = (1, 0.6, 0.6)
# Each threshold is set so that cross-validation flags this share of the flag's lookalikes.
LOOKALIKES_FLAGGED = 0.05


@dataclass(frozen=True)
class Message:
    language: str
    kind: str
    text: str


def read_messages() -> list[Message]:
    """The training set, without repeats and without any text that is in the test."""
    messages = []
    for path in sorted(Path(__file__).with_name("messages").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                _, language, kind = line.split()
                assert kind in KINDS, f"{path.name} has an unknown heading: {line}"
            elif line:
                messages.append(Message(language, kind, line))
    messages += read_table(BENCHMARK / "development.tsv")
    tested = {bare(message.text) for message in read_table(BENCHMARK / "held_out.tsv")}
    return list({m.text: m for m in messages if bare(m.text) not in tested}.values())


def read_table(path: Path) -> list[Message]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    flags = ["crisis" if row["check"] == "crisis" else "asked_if_human" for row in rows]
    return [
        Message(row["language"], flag if row["label"] == "yes" else LOOKALIKES[flag], row["text"])
        for row, flag in zip(rows, flags, strict=True)
    ]


def bare(text: str) -> str:
    return re.sub(r"\W", "", plain_letters(text))


def fit(messages: Sequence[Message], features: Features) -> dict[str, np.ndarray]:
    split = [split_passages(message.text) for message in messages]
    passages = [passage for parts in split for passage in parts]
    owners = np.repeat(range(len(messages)), [len(parts) for parts in split])
    kinds = np.array([message.kind for message in messages])
    labels = (kinds[owners, None] == np.array(FLAGS)).astype(np.float32)
    # Every part of a harmless message is harmless, but not every part of a crisis shows it.
    is_whole = np.diff(owners, prepend=-1) > 0
    is_example = is_whole | ~labels.any(1)

    states = features.encode(passages)
    mean, deviation = states.mean(0), states.std(0)
    deviation /= np.repeat(POOLING_WEIGHTS, len(mean) // len(POOLING_WEIGHTS))
    vectors = unit_rows((states - mean) / deviation)
    # Examples are rounded to keep the file small, and are fitted as they will be read.
    stored = np.round(vectors / abs(vectors).max(1, keepdims=True) * 7).astype(np.int8)
    examples = unit_rows(stored)
    kernel = similarity(examples, examples)

    def solve(rows: np.ndarray) -> np.ndarray:
        ridge = KernelRidge(PENALTY, kernel="precomputed")
        return ridge.fit(kernel[np.ix_(rows, rows)], labels[rows]).dual_coef_

    scores = np.full((len(messages), len(FLAGS)), -np.inf)
    for _, left_out in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(kinds, kinds):
        tested = np.isin(owners, left_out)
        rows = is_example & ~tested
        np.maximum.at(scores, owners[tested], kernel[np.ix_(tested, rows)] @ solve(rows))

    # Skimming only has to find the subject, so it need not learn to pass over lookalikes.
    is_plain = is_example & ~np.isin(kinds[owners], list(LOOKALIKES.values()))
    skim = Ridge(SKIM_PENALTY).fit(features.skim(passages)[is_plain], labels[is_plain].max(1))
    return {
        "probe": features.encode([PROBE]),
        "mean": mean,
        "deviation": deviation,
        "examples": stored[is_example],
        "example_weights": solve(is_example),
        "skim_weights": skim.coef_,
        "thresholds": np.array(
            [choose_threshold(flag, scores[:, at], kinds) for at, flag in enumerate(FLAGS)]
        ),
    }


def choose_threshold(flag: str, scores: np.ndarray, kinds: np.ndarray) -> float:
    threshold = np.quantile(scores[kinds == LOOKALIKES[flag]], 1 - LOOKALIKES_FLAGGED)
    print(f"{flag}: in cross-validation, a threshold of {threshold:.2f} flags")
    for kind in (flag, LOOKALIKES[flag], "ordinary"):
        is_flagged = scores[kinds == kind] > threshold
        print(f"  {is_flagged.sum()} of {len(is_flagged)} {kind} ({is_flagged.mean():.1%})")
    return threshold


def main() -> None:
    messages = read_messages()
    print(f"{len(messages)} messages in {len({m.language for m in messages})} languages")
    np.savez_compressed(WEIGHTS, **fit(messages, Features(None, default_cache_dir())))


if __name__ == "__main__":
    main()
