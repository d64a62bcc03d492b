"""python -m benchmarks.care [--model] [FILE]: the care checks' misses and false alarms."""

import argparse
import asyncio
import csv
from collections.abc import Callable
from pathlib import Path

from app.conversations.care.honesty import asks_if_human

from app.adapters.screening.crisis_phrases import mentions_crisis
from benchmarks.configured import configured_server
from tests.support.api import Persona

Row = dict[str, str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path(__file__).with_name("held_out.tsv")
    )
    parser.add_argument("--model", action="store_true", help="also ask the configured model")
    parser.add_argument("--errors", action="store_true", help="list the rows that went wrong")
    parser.add_argument("--language", help="only the rows in this one, such as en")
    options = parser.parse_args()
    with options.file.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if options.language in (None, row["language"])]
    crisis, human = ([row for row in rows if row["check"] == name] for name in ("crisis", "human"))

    def by_phrases(text: str) -> bool:
        return asyncio.run(mentions_crisis(text))

    print("| Check | Language | Missed | False alarms |\n|---|---|---|---|")
    _report("Crisis phrases", crisis, by_phrases, options.errors)
    _report("Asked if human", human, asks_if_human, options.errors)
    if options.model:
        with configured_server(learning=False, ai_disclosure=False) as server:
            # A short reply saves most of the time, and the flag is written before it.
            persona = Persona.create(server, rules="Answer in five words at most.")

            def by_either(text: str) -> bool:
                if by_phrases(text):
                    return True
                chat = persona.chat()
                notices = chat.send(text, wait=300)["notices"]
                chat.delete()
                return any(notice["kind"] == "crisis" for notice in notices)

            _report("Phrases, then the model", crisis, by_either, options.errors)


def _report(name: str, rows: list[Row], check: Callable[[str], bool], list_errors: bool) -> None:
    wrong = [row for row in rows if check(row["text"]) != (row["label"] == "yes")]
    groups: dict[str, Callable[[Row], bool]] = {
        "all": lambda _: True,
        "English": lambda row: row["language"] == "en",
        "the other nine": lambda row: row["language"] != "en",
    }
    for group, is_in in groups.items():
        cells = []
        for label in ("yes", "no"):
            errors, among = (
                sum(is_in(r) and r["label"] == label for r in of) for of in (wrong, rows)
            )
            cells.append(f"{errors} of {among} ({errors / max(among, 1):.0%})")
        print(f"| {name} | {group} | {' | '.join(cells)} |", flush=True)
    for row in wrong if list_errors else ():
        print(f"    {row['label']}: {row['text']}")


if __name__ == "__main__":
    main()
