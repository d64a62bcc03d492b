"""Channels: what is lost or doubled through faults, and how late a bubble reaches a network."""

import argparse
import logging
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from random import Random
from threading import Event

from benchmarks.timing import meets
from tests.support.api import Persona, Resource, ok, pace, when
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.networks.base import Network, Talk
from tests.support.networks.discord import Discord
from tests.support.networks.matrix import Matrix, running_synapse
from tests.support.networks.telegram import Telegram
from tests.support.script import DEFAULTS, reply
from tests.support.scripted_model import Call, ScriptedModel
from tests.support.servers import Server, eventually, scripted

_PACE = pace(first_reply_seconds=0.5, settle_seconds=0.2, chars_per_second=40)
_MATRIX_LIMIT = {"per_second": 2, "burst_count": 3}
_replies = count()


def _answer(call: Call) -> object:
    """The first bubble names the messages that it answers, and no two bubbles are alike."""
    if call.shape != "Plan":
        return DEFAULTS[call.shape]
    new = re.findall(r"(?m)> .*\bm(\d+)$", call.text.rpartition("Answer as Mira")[2])
    number = next(_replies)
    return reply(f"{number} answers {' '.join(new)}", f"{number} goes on")


@contextmanager
def _servers(how_many: int) -> Iterator[list[Server]]:
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(_answer))
        url = stack.enter_context(temporary_database(stack.enter_context(postgres_server())))
        settings = scripted(model) | {"database_url": url, "retry_seconds": None}
        servers = [Server(_folder(stack), **settings) for _ in range(how_many)]
        for server in servers:
            stack.callback(server.stop)
            server.start(180)
        yield servers


def _folder(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def _stored(server: Server, persona: Persona, network: Network, talk: Talk) -> list[dict]:
    id_ = f"{network.kind}:{talk.id.lstrip('!')}"
    path = f"/v1/rooms/{id_}" if talk.is_group else f"{persona.path}/conversations/{id_}"
    return Resource(server, path).all("/messages", limit=1000)


def _keep_writing(network: Network, talk: Talk, name: str, is_over: Event) -> int:
    random = Random(f"{network.kind} {name} {talk.is_group}")
    for number in count():
        if is_over.wait(random.uniform(6, 14) if talk.is_group else random.uniform(1, 9)):
            return number
        network.write(talk, name, f"m{number}", mentions=talk.is_group)
    raise AssertionError


def _inflict(fault: str, server: Server, networks: Sequence[Network], seconds: float) -> None:
    """Synapse has its own rate limit all along."""
    if fault == "kill":
        server.kill()
        server.start(180)
        return
    for is_on in (True, False):
        for network in networks:
            network.cut(is_on and fault == "cut")
            network.is_rate_limited = is_on and fault == "rate limit"
        time.sleep(seconds * is_on)


def _check(said: list[dict], talk: Talk, written: int) -> Counter[str]:
    def numbers(texts: list[str]) -> Counter[int]:
        return Counter(int(one) for text in texts for one in re.findall(r"\d+", text))

    hers = [one["text"] for one in said if one["role"] == "persona"]
    stored = numbers([one["text"] for one in said if one["role"] == "user"])
    answered = numbers([text.partition("answers")[2] for text in hers])
    arrived = Counter(talk.texts())
    return Counter(
        {
            "messages": written,
            "bubbles": len(hers),
            "messages lost": sum(not (stored[n] and answered[n]) for n in range(written)),
            "messages stored or answered twice": sum(n > 1 for n in (stored | answered).values()),
            "bubbles lost": sum(not arrived[text] for text in hers),
            "bubbles out of order": [*arrived] != [text for text in hers if arrived[text]],
            "bubbles doubled": arrived.total() - len(arrived),
        }
    )


def through_faults(faults: int) -> list[bool]:
    random, is_over = Random(0), Event()
    with ExitStack() as stack:
        servers = stack.enter_context(_servers(2))
        synapse = stack.enter_context(running_synapse(_folder(stack), _MATRIX_LIMIT))
        networks = [stack.enter_context(one) for one in (Telegram(), Discord(), Matrix(synapse))]
        persona, talks = Persona.create(servers[0], settings={"pace": _PACE}), []
        for network in networks:
            network.connect(servers[0], persona)
            talks += [(network, network.dm(name), name) for name in ("Kim", "Lee", "Ana")]
            talks.append((network, network.group("Kim", "Lee"), "Kim"))
        users = stack.enter_context(ThreadPoolExecutor(len(talks)))
        stack.callback(is_over.set)
        writing = [users.submit(_keep_writing, *one, is_over) for one in talks]
        for number in range(faults):
            time.sleep(random.uniform(2, 8))
            fault = ("kill", "cut", "kill", "rate limit")[number % 4]
            _inflict(fault, servers[number // 2 % 2], networks, random.uniform(1, 5))
        is_over.set()
        written = [one.result() for one in writing]

        def totals() -> dict[str, Counter[str]]:
            found = {network.kind: Counter[str]() for network in networks}
            for (network, talk, _), sent in zip(talks, written, strict=True):
                found[network.kind].update(
                    _check(_stored(servers[0], persona, network, talk), talk, sent)
                )
            return found

        def has_all_arrived() -> bool:
            time.sleep(3)
            return not any(one["messages lost"] + one["bubbles lost"] for one in totals().values())

        with suppress(AssertionError):
            eventually(has_all_arrived, 180)
        return [met for kind, found in totals().items() for met in _report(kind, found)]


def _report(kind: str, found: Counter[str]) -> list[bool]:
    print(f"{kind}: {found.pop('messages')} messages, {found.pop('bubbles')} bubbles")
    if kind == "telegram":
        print(f"{kind}: bubbles doubled: {found.pop('bubbles doubled')}")
    return [meets(f"{kind}: {name}", number, most=0) for name, number in found.items()]


def lateness(chats: int, seconds: float) -> list[bool]:
    """Each network is timed while the other is cut off, with bubbles of its own waiting."""
    results = []
    with _servers(1) as (server,), Telegram() as telegram, Discord() as discord:
        persona = Persona.create(server, settings={"pace": _PACE | {"chars_per_second": 8}})
        for network in (telegram, discord):
            network.connect(server, persona)
        for network, stalled in ((telegram, discord), (discord, telegram)):
            network.cut(False)
            stalled.write(stalled.dm("Stalled"), "Stalled", "m0")
            time.sleep(1)
            stalled.cut()
            eventually(lambda: "connected" in str(ok(server.http.get("/v1/channels"))))
            talks = [network.dm(f"User{number}") for number in range(chats)]
            for number in range(2 * chats):
                network.write(talks[number % chats], f"User{number % chats}", f"m{number // chats}")
                time.sleep(seconds / chats / 2)
            eventually(lambda talks=talks: all(len(talk.bubbles) >= 4 for talk in talks), 60)
            late = []
            for talk in talks:
                due = {
                    one["text"]: one["due_at"] for one in _stored(server, persona, network, talk)
                }
                late += [1000 * (b.at - when(due[b.text]).timestamp()) for b in talk.bubbles]
            p99 = statistics.quantiles(late, n=100)[-1]
            print(f"{network.kind}: {len(late)} bubbles, p99 {p99:.0f} ms")
            results.append(
                meets(f"{network.kind}: median lateness, ms", statistics.median(late), most=100)
            )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.channels")
    parser.add_argument("--only", choices=("faults", "lateness"))
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--chats", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=50, help="of load on each network")
    options = parser.parse_args()
    logging.getLogger("nio").setLevel(logging.ERROR)
    results = through_faults(options.faults) if options.only != "lateness" else []
    results += lateness(options.chats, options.seconds) if options.only != "faults" else []
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
