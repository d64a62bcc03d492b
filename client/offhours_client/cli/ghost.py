"""`offhours-client ghost`: play a suite against a copy of an NPC."""

import argparse

from offhours_client.cli.npc import add_folder_option, add_model_options, cortex_from
from offhours_client.client import Offhours
from offhours_client.npc import State, Store, read_suite, run_ghost


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("ghost", help="play-test an NPC; exits 1 on a failed expectation")
    parser.add_argument("suite", help="a JSON file of observations and expectations")
    add_folder_option(parser)
    add_model_options(parser)
    parser.set_defaults(run=run)


async def run(server: Offhours, args: argparse.Namespace) -> int:
    suite, store = read_suite(args.suite), Store(server)
    args.folder.load(store)
    is_kept = (suite.npc_id or store.state.npc.active_id) in store.state.npc.by_id
    shown = 0

    def show_new_results(state: State) -> None:
        nonlocal shown
        for result in state.ghost.results[shown:]:
            shown += 1
            outcome = "ok" if result.passed else "FAILED"
            print(f"{shown}/{state.ghost.total} {outcome}: {result.observation}", flush=True)
            if result.failures and result.verdict:
                lines = (*result.failures, f"Answer: {result.verdict.dialogue!r}")
                print("\n".join(f"    {line}" for line in lines))

    store.subscribe(show_new_results)
    async with cortex_from(args) as cortex:
        ghost = await run_ghost(store, suite, cortex, args.folder.memory() if is_kept else None)
    print(f"{sum(result.passed for result in ghost.results)} of {ghost.total} passed.")
    return 0 if ghost.status == "passed" else 1
