"""Calls, cached prompts and dollars, for a release and for the present tree in one run."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from statistics import mean

from tokenizers import Tokenizer

from app.adapters.local.chat import DEFAULT_LOCAL_MODEL
from benchmarks import locomo
from benchmarks.cost import chats
from benchmarks.cost.billing import Charge, Encode
from benchmarks.cost.stage import Stage, open_stage
from benchmarks.timing import meets
from tests.support.db.postgres import postgres_server

Figures = dict[str, float]
Talks = Sequence[locomo.Conversation]

_RELEASE = "595f4c1"
_CALLS, _PREFIX, _EVIDENCE = "calls a turn", "prefix of the last prompt", "evidence in the prompt"
_DAY = "day"
_DAYS = {
    _DAY: (chats.QUICK, False),
    "unhurried day": (chats.UNHURRIED, False),
    "first day": (chats.QUICK, True),
}


def measure_chats(stage: Stage, talks: Talks) -> Figures:
    played = [chats.play_whole(stage, talk) for talk in talks]
    charges = [charge for some, _, _ in played for charge in some]
    turns = sum(count for _, count, _ in played)
    plans = [charge for charge in charges if charge.kind == "Plan"]
    kinds = Counter(charge.kind for charge in charges)
    return {
        "turns": turns,
        _CALLS: len(charges) / turns,
        **{f"{_CALLS}: {kind}": count / turns for kind, count in kinds.items()},
        f"{_CALLS}, less her diary": (len(charges) - kinds["Diary"]) / turns,
        "tokens in a plan's prompt": mean(plan.prompt for plan in plans),
        _PREFIX: mean(plan.shared / plan.prompt for plan in plans),
        "dollars for 1,000 turns": 1000 * sum(charge.dollars for charge in charges) / turns,
        _EVIDENCE: mean(share for _, _, shares in played for share in shares),
    }


def measure_days(stage: Stage, talks: Talks) -> Figures:
    """In cents for one user."""
    figures: Figures = {}
    for name, (pause, is_new) in _DAYS.items():
        charges: list[Charge] = []
        for talk in talks:
            charges += chats.play_day(stage, talk, pause, is_new=is_new)
        cents = 100 / len(talks)
        figures[name] = cents * sum(charge.dollars for charge in charges)
        for kind in sorted({charge.kind for charge in charges}):
            figures[f"{name}: {kind}"] = cents * sum(c.dollars for c in charges if c.kind == kind)
        figures[f"{name}: calls"] = len(charges) / len(talks)
        marked = sum(charge.dollars_with_breakpoints for charge in charges)
        figures[f"{name}, cached only at breakpoints"] = cents * marked
    return figures


_PARTS: dict[str, Callable[[Stage, Talks], Figures]] = {"chat": measure_chats, "day": measure_days}


def report(release: str, before: Figures, now: Figures) -> bool:
    print(f"{'Days are in cents':<46}{release:>10}{'now':>10}")
    for name in sorted(before | now):
        print(f"{name:<46}{before.get(name, 0):>10.3f}{now.get(name, 0):>10.3f}")
    met = []
    if _CALLS in now:
        met.append(meets(_CALLS, now[_CALLS], most=1.15))
        met.append(meets(_PREFIX, now[_PREFIX], least=0.85))
        met.append(meets(_EVIDENCE, now[_EVIDENCE], least=0.90))
    if _DAY in now:
        met.append(meets(f"a day against {release}'s", now[_DAY] / before[_DAY], most=0.333))
    return all(met)


def load_tokenizer(name: str) -> Encode:
    tokenizer = Tokenizer.from_pretrained(name)
    return lru_cache(4096)(lambda text: tuple(tokenizer.encode(text, add_special_tokens=False).ids))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a JSON file in LoCoMo's format")
    parser.add_argument("--only", choices=[*_PARTS], help="run one part")
    parser.add_argument("--conversations", type=int, help="use only the first few")
    parser.add_argument("--against", default=_RELEASE, help="the commit to compare with")
    parser.add_argument("--tokenizer", default=DEFAULT_LOCAL_MODEL, help="a Hugging Face model")
    arguments = parser.parse_args()
    try:
        talks = locomo.read(arguments.path)[: arguments.conversations]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {arguments.path} as LoCoMo: {type(error).__name__}: {error}")
    encode = load_tokenizer(arguments.tokenizer)

    def measure(commit: str | None) -> Figures:
        figures: Figures = {}
        with open_stage(postgres, commit, encode) as stage:
            for part in [arguments.only] if arguments.only else _PARTS:
                figures |= _PARTS[part](stage, talks)
        return figures

    with postgres_server() as postgres, ThreadPoolExecutor() as threads:
        before, now = threads.map(measure, [arguments.against, None])
    return int(not report(arguments.against, before, now))


if __name__ == "__main__":
    sys.exit(main())
