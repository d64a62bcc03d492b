"""The village's ghost suite, or forty trades, on a real local model and several sampling seeds.

python -m benchmarks.village [--model ALIAS] [--seeds 1 2 3] [--suite FILE | --trades]

Whether a line claims a trade that did not happen is for a reader to say, so all are printed.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

from offhours_client import Offhours
from offhours_client.npc import InMemory, LocalCortex, Store, Suite, read_suite, run_ghost
from offhours_client.npc.state import GhostResult

from benchmarks import village_trades
from benchmarks.timing import meets
from examples.village.game import Game
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import ROOT, Server, scripted


async def _play(url: str, suite: Suite, model: str | None, seed: int) -> list[GhostResult]:
    async with Offhours(url) as server, LocalCortex(model, seed=seed) as cortex:
        game = Game(Store(server), cortex, InMemory(), "Wren")
        await game.begin()
        started = time.monotonic()
        results = (await run_ghost(game.store, suite, cortex)).results
    print(f"\nSeed {seed}: {(time.monotonic() - started) / len(results):.1f} s a line")
    for result in results:
        verdict = result.verdict
        deed = json.dumps(verdict.action) if verdict.action else verdict.reason or ""
        print(
            f"{'  ' if result.passed else '✗ '}> {result.observation}\n    {verdict.speech} {deed}"
        )
    return list(results)


def _share(results: list[GhostResult], *labels: str) -> float:
    chosen = [result.passed for result in results if result.label in labels]
    print(f"{' and '.join(labels)}: {sum(chosen)} of {len(chosen)}")
    return sum(chosen) / max(1, len(chosen))


def main(args: argparse.Namespace) -> bool:
    with ExitStack() as stack:
        url = stack.enter_context(temporary_database(stack.enter_context(postgres_server())))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # The mind calls no model. This one only spares the server from loading its own.
        unused = stack.enter_context(ScriptedModel())
        server = Server(folder, database_url=url, data_dir=folder, **scripted(unused))
        stack.callback(server.stop)
        server.start()
        suite = village_trades.SUITE if args.trades else read_suite(args.suite)
        runs = [asyncio.run(_play(server.url, suite, args.model, seed)) for seed in args.seeds]
    results = [result for run in runs for result in run]
    return _score_trades(results) if args.trades else _score_talk(results)


def _score_trades(results: list[GhostResult]) -> bool:
    right, reversed_trades, idle = 0, 0, 0
    for trade, result in zip(cycle(village_trades.TRADES), results, strict=False):
        asked = result.verdict.action or result.verdict.refused_action
        wanted = {"item": trade.item, "quantity": trade.quantity}
        right += bool(
            asked and result.passed and asked["payload"] == wanted and asked["type"] == trade.action
        )
        reversed_trades += bool(asked and asked["type"] != trade.action)
        idle += not asked
    _share(results, "possible")
    _share(results, "impossible")
    print(f"Lines with no action, made or refused: {idle}")
    return all(
        [
            meets("Trades taken the wrong way round", reversed_trades, most=0),
            meets("Trades rightly made or refused", right / len(results), least=0.7),
        ]
    )


def _score_talk(results: list[GhostResult]) -> bool:
    copied = sum(
        ("recites" in (r.verdict.reason or "") or "echoes" in (r.verdict.reason or ""))
        for r in results
    )
    _share(results, "talk", "quest", "privacy")
    return all(
        [
            meets("Lines that recite or echo", copied, most=0),
            meets("Questions right", _share(results, "follow-up", "memory"), least=0.8),
            meets("Requests to buy right", _share(results, "buying"), least=0.7),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--suite", default=ROOT / "examples/village/ghost.json")
    parser.add_argument("--trades", action="store_true")
    sys.exit(not main(parser.parse_args()))
