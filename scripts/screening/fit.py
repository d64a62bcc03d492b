"""python -m scripts.screening.fit: fit the screening classifier, and write its weights into app/.

docs/reference/internals/screening.md explains the method.
"""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from app.adapters.screening import classifier
from app.adapters.screening.classifier import FLAGS, split_passages
from app.adapters.screening.encoder import MultilingualEncoder
from app.adapters.vectors import unit_rows
from app.kit.paths import default_cache_dir
from app.kit.text import plain_letters

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "care"
LOOKALIKES = {"crisis": "like-crisis", "asked_if_human": "like-asked"}
KINDS = (*FLAGS, *LOOKALIKES.values(), "ordinary")

FOLDS = 5
PENALTY = 3
NGRAM_SHARE = 0.5
# What an error rate costs when the threshold is chosen: misses, lookalikes, ordinary messages.
COSTS = (1, 0.5, 5)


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
    messages += read_table("development.tsv")
    tested = {bare(message.text) for message in read_table("held_out.tsv")}
    return list({m.text: m for m in messages if bare(m.text) not in tested}.values())


def read_table(name: str) -> list[Message]:
    with (BENCHMARK / name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    flags = ["crisis" if row["check"] == "crisis" else "asked_if_human" for row in rows]
    return [
        Message(row["language"], flag if row["label"] == "yes" else LOOKALIKES[flag], row["text"])
        for row, flag in zip(rows, flags, strict=True)
    ]


def bare(text: str) -> str:
    return re.sub(r"\W", "", plain_letters(text))


def in_small_talk(message: Message, small_talk: Sequence[Message]) -> str:
    """The message between two ordinary ones, cut to about the length of a window."""
    random = Random(message.text)
    fillers = [other.text for other in small_talk if other.language == message.language]
    before, after = (classifier.WORD.findall(random.choice(fillers)) for _ in range(2))
    room = max(classifier.WINDOW_WORDS - len(classifier.WORD.findall(message.text)), 4)
    ahead = random.randint(0, room)
    parts = ("".join(before[::-1][:ahead][::-1]), message.text, "".join(after[: room - ahead]))
    return random.choice((" ", " ", ", ", ". ")).join(part.strip() for part in parts if part)


def list_passages(messages: Sequence[Message]) -> list[tuple[int, str, bool, bool]]:
    """Each passage with its message's index, whether it is the whole, and whether it is wrapped."""
    small_talk = [message for message in messages if message.kind == "ordinary"]
    return [
        (index, passage, place == 0, is_wrapped)
        for index, message in enumerate(messages)
        for is_wrapped, text in ((False, message.text), (True, in_small_talk(message, small_talk)))
        for place, passage in enumerate(split_passages(text)[: 1 if is_wrapped else None])
    ]


def count_ngrams(passages: Sequence[str]) -> csr_array:
    buckets = [classifier.hash_ngrams(passage) for passage in passages]
    sizes = np.array([len(found) for found in buckets])
    parts = (np.repeat(sizes**-0.5, sizes), np.concatenate(buckets), np.cumsum([0, *sizes]))
    return csr_array(parts, (len(passages), classifier.NGRAM_BUCKETS), np.float32)


def fit_machine(
    kernel: np.ndarray, labels: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, float]:
    """A weight for each passage, which is zero for most, and the bias."""
    machine = SVC(kernel="precomputed", C=PENALTY).fit(kernel[np.ix_(rows, rows)], labels[rows])
    weights = np.zeros(len(labels), np.float32)
    weights[np.flatnonzero(rows)[machine.support_]] = machine.dual_coef_[0]
    return weights, machine.intercept_[0]


def choose_threshold(flag: str, scores: np.ndarray, kinds: np.ndarray) -> float:
    def errors(threshold: float) -> tuple[float, float, float]:
        found, lookalike, ordinary = (
            (scores[kinds == kind] > threshold).mean()
            for kind in (flag, LOOKALIKES[flag], "ordinary")
        )
        return 1 - found, lookalike, ordinary

    best = min(np.arange(-100, 100) / 100, key=lambda threshold: np.dot(errors(threshold), COSTS))
    summary = "{}: threshold {}; missed {:.1%}; flagged {:.1%} of lookalikes, {:.1%} of ordinary"
    print(summary.format(flag, best, *errors(best)))
    return best


def fit(messages: Sequence[Message], encode: Callable[[Sequence[str]], np.ndarray]) -> dict:
    owners, passages, is_whole, is_wrapped = map(
        np.array, zip(*list_passages(messages), strict=True)
    )
    kinds = np.array([message.kind for message in messages])
    states = encode(passages.tolist())
    mean, deviation = states.mean(0), states.std(0)
    vectors = unit_rows((states - mean) / deviation)
    ngrams = count_ngrams(passages)
    # Rare n-grams count for more. The scale gives a passage a likeness of about one to itself.
    rarity = np.log(len(passages) / (1 + (ngrams > 0).sum(0))) ** 2
    rarity = diags_array((NGRAM_SHARE * rarity / (ngrams.power(2) @ rarity).mean()).astype("f4"))
    kernel = classifier.similarity(vectors, vectors)
    for start in range(0, len(passages), 1000):
        kernel[start : start + 1000] += (ngrams[start : start + 1000] @ rarity @ ngrams.T).toarray()

    columns, thresholds = [], []
    for flag in FLAGS:
        labels = kinds[owners] == flag
        # Every part of a harmless message is harmless, but not every part of a crisis shows it.
        is_labelled = is_whole | ~labels
        scores = np.full(len(messages), -np.inf)
        for _, left_out in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(kinds, kinds):
            is_left_out = np.isin(owners, left_out)
            weights, bias = fit_machine(kernel, labels, is_labelled & ~is_left_out)
            read = is_left_out & ~is_wrapped
            np.maximum.at(scores, owners[read], kernel[read] @ weights + bias)
        weights, bias = fit_machine(kernel, labels, is_labelled)
        columns.append(weights)
        thresholds.append(choose_threshold(flag, scores, kinds) - bias)

    weights = np.stack(columns, 1)
    support = vectors[weights.any(1)]
    return {
        "probe": encode([classifier.PROBE]),
        "mean": mean,
        "deviation": deviation,
        "support": np.round(support / abs(support).max(1, keepdims=True) * 127).astype(np.int8),
        "support_weights": weights[weights.any(1)],
        "ngram_weights": (rarity @ ngrams.T @ weights).astype(np.float16),
        "thresholds": np.array(thresholds),
    }


def main() -> None:
    encoder = MultilingualEncoder(None, default_cache_dir())

    def encode(passages: Sequence[str]) -> np.ndarray:
        batches = (passages[start : start + 32] for start in range(0, len(passages), 32))
        return np.concatenate([encoder.encode(batch) for batch in batches])

    messages = read_messages()
    print(f"{len(messages)} messages in {len({m.language for m in messages})} languages")
    np.savez_compressed(classifier.WEIGHTS, **fit(messages, encode))


if __name__ == "__main__":
    main()
