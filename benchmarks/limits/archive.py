"""A large archive: restored, and exported again. Archives have no limit."""

import json
from datetime import UTC, datetime, timedelta

from benchmarks.limits.cases import C, P, case, prose
from benchmarks.limits.probe import Request
from tests.support.api import Persona
from tests.support.servers import Server

_BYTES = 300 * 1024 * 1024


@case("A 300 MB archive, restored, then both exports", most_megabytes=300)
def _archive(server: Server, share: float) -> list[Request]:
    """One conversation that has gone on for years, as copies of one real exchange."""
    chat = Persona.create(server, id="p").chat("u")
    said = chat.send(prose(200), wait=30)
    archive = chat.persona.get("/export")
    chat.persona.delete()
    facts, turns = archive["facts"], archive["conversations"][0]["turns"]
    ids = [said["turn"]["id"], *(fact["id"] for fact in facts)]
    archive["facts"], archive["conversations"][0]["turns"] = ["FACTS"], ["TURNS"]
    whole = _compact(archive)
    parts = {'"FACTS"': _compact(facts)[1:-1], '"TURNS"': _compact(turns)[1:-1]}
    copies = int((_BYTES * share - len(whole)) / sum(len(part) + 1 for part in parts.values()))
    start, today = datetime(2000, 1, 1, tzinfo=UTC), facts[0]["occurred_at"][:16]

    def copy(part: str, number: int) -> str:
        for id_ in ids:
            part = part.replace(id_, f"{id_[:-7]}{number:07}")
        return part.replace(today, f"{start + timedelta(hours=number):%Y-%m-%dT%H:%M}")

    for mark, part in parts.items():
        whole = whole.replace(mark, ",".join(copy(part, number) for number in range(copies)))
    print(f"    {len(whole) / 2**20:.0f} MB: {copies * len(facts)} messages, {copies} turns")
    exports = [("GET", f"{path}/export", None) for path in (C, P)]
    return [("POST", "/v1/personas/restore", whole.encode()), *exports]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
