"""Recall beside vectors alone and Mem0, on a LoCoMo file: python benchmarks/recall.py PATH"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

# Run as a script, Python looks in this folder and not in the project's.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import evidence, locomo, recall_scaling, searchers
from benchmarks.timing import meets, take_turns
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server

OURS = "Offhours"


@dataclass
class Result:
    shares: list[float] = field(default_factory=list)
    """For each question, the share of its evidence that was found."""
    milliseconds: list[float] = field(default_factory=list)
    import_seconds: float = 0


def compare(
    systems: Mapping[str, searchers.System], conversations: Sequence[locomo.Conversation]
) -> dict[str, Result]:
    results = {name: Result() for name in systems}
    for conversation in conversations:
        searches = {}
        for name, system in systems.items():
            import_messages, searches[name] = system(conversation)
            started = time.perf_counter()
            import_messages()
            results[name].import_seconds += time.perf_counter() - started
        questions = conversation.questions
        for name, place, found, taken in take_turns(searches, [each.text for each in questions]):
            wanted = questions[place].evidence
            results[name].shares.append(len(wanted.intersection(found)) / len(wanted))
            results[name].milliseconds.append(taken)
    return results


def report(results: Mapping[str, Result], conversations: Sequence[locomo.Conversation]) -> None:
    def row(label: str, values: Sequence[float], digits: int) -> None:
        print(f"{label:<20}" + "".join(f"{value:>15.{digits}f}" for value in values))

    messages = sum(len(each.messages) for each in conversations)
    groups = [
        (each.name, f"category {question.category}")
        for each in conversations
        for question in each.questions
    ]
    columns = results.values()
    print(f"{messages} messages, {len(groups)} questions")
    print(" " * 20 + "".join(f"{name:>15}" for name in results))
    row("recall@10", [mean(result.shares) for result in columns], 3)
    for kind in zip(*groups, strict=True):
        for group in sorted(set(kind)):
            members = np.array(kind) == group
            row(f"  {group}", [np.array(result.shares)[members].mean() for result in columns], 3)
    row("median ms", [median(result.milliseconds) for result in columns], 2)
    row("p95 ms", [np.percentile(result.milliseconds, 95) for result in columns], 2)
    row("import messages/s", [messages / result.import_seconds for result in columns], 0)


def meets_targets(results: Mapping[str, Result]) -> bool:
    """Each speed is set against the form of text with which Mem0 was fastest."""
    ours = results[OURS]
    met = [meets("recall@10", mean(ours.shares), least=0.80)]
    if theirs := [result for name, result in results.items() if name.startswith("Mem0")]:
        search = min(median(result.milliseconds) for result in theirs)
        imported = min(result.import_seconds for result in theirs)
        met.append(meets("median over Mem0's", median(ours.milliseconds) / search, most=0.5))
        met.append(meets("import rate over Mem0's", imported / ours.import_seconds, least=2))
    return all(met)


def choose_systems(server: Server, mem0_url: str, folder: Path) -> dict[str, searchers.System]:
    embed = searchers.load_embedder()
    systems: dict[str, searchers.System] = {
        OURS: partial(searchers.offhours, server),
        "vectors alone": partial(searchers.vectors_alone, embed),
    }
    if missing := searchers.missing_for_mem0():
        print(f"Mem0 is left out. Not installed: {', '.join(missing)}")
        return systems
    return systems | {
        f"Mem0 {name}": partial(searchers.mem0, embed, mem0_url, folder, form)
        for name, form in searchers.MEM0_FORMS.items()
    }


def read_arguments() -> tuple[list[locomo.Conversation], str | None]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a JSON file in LoCoMo's format")
    parser.add_argument("--only", choices=["comparison", "prompt", "scaling"], help="run one part")
    arguments = parser.parse_args()
    try:
        return locomo.read(arguments.path), arguments.only
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {arguments.path} as LoCoMo: {type(error).__name__}: {error}")


def main() -> int:
    conversations, only = read_arguments()
    met = []
    with (
        postgres_server() as postgres,
        temporary_database(postgres) as url,
        temporary_database(postgres) as mem0_url,
        ScriptedModel() as model,
        tempfile.TemporaryDirectory() as name,
    ):
        folder = Path(name)
        settings = {"OPENAI_BASE_URL": model.url, "messages_per_minute": 10**6, "learning": False}
        server = Server(folder, database_url=url, data_dir=folder, **settings)
        try:
            server.start(seconds=300)
            if only in (None, "comparison"):
                results = compare(choose_systems(server, mem0_url, folder), conversations)
                report(results, conversations)
                met.append(meets_targets(results))
            if only in (None, "scaling"):
                met.append(recall_scaling.measure(server, conversations))
            assert not model.calls and not model.embedding_calls, "the scripted endpoint was called"
            if only in (None, "prompt"):
                met.append(evidence.measure(server, model, conversations))
        finally:
            server.stop()
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
