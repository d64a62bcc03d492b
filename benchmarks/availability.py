"""Reading availability after ten years, and listing it: python -m benchmarks.availability"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.api import Persona, Resource
from tests.support.db.postgres import fetch_value, postgres_server, temporary_database
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server, scripted

HISTORIES = {"a week": 7, "ten years": 3653}
WARM_UP, ROUNDS = 100, 1000
TARGET = 1.5
LISTED, LISTINGS = 500, 10
ROUTINE = [
    {"title": title, "days": days, "start": start, "end": end, "availability_mode": mode}
    for title, days, start, end, mode in (
        ("Work", "weekdays", "09:00", "17:00", "do_not_disturb"),
        ("Sleep", "daily", "23:00", "07:00", "offline"),
    )
]

# Each day up to tomorrow has eight events, and eight more that a second generation retired.
# Each past day also has an override.
_SEED = """
    INSERT INTO {space}.facts
        (id, kind, statement, source, confidence, occurred_at, ends_at, supersedes, metadata,
         created_at)
    SELECT concat_ws('-', role, day, slot), kind, 'Something', source, 1,
           start, start + interval '3 hours',
           CASE role WHEN 'marker' THEN concat_ws('-', 'retired', day, slot) END,
           jsonb_build_object('availability_mode', mode, 'availability_reason', null, 'mode', mode),
           start
    FROM generate_series(-$1::int, 1) AS day,
         generate_series(0, 7) AS slot,
         (VALUES ('retired', 'persona.schedule', 'generated'),
                 ('marker', 'persona.schedule.deleted', 'api'),
                 ('event', 'persona.schedule', 'generated'),
                 ('override', 'persona.availability', 'manual')) AS roles (role, kind, source),
         LATERAL (SELECT date_trunc('day', now()) + (day * 24 + slot * 3) * interval '1 hour',
                         (ARRAY['offline', 'online', 'do_not_disturb'])[slot % 3 + 1]
                 ) AS span (start, mode)
    WHERE role <> 'override' OR (slot = 0 AND day < 0)
    ORDER BY day, slot
"""


def with_history(server: Server, days: int) -> Persona:
    persona, url = Persona.create(server), server.settings["database_url"]
    space = persona.get()["space_name"]
    fetch_value(url, _SEED.format(space=space), days)
    fetch_value(url, f"ANALYZE {space}.facts")
    print(f"{days} days: {fetch_value(url, f'SELECT count(*) FROM {space}.facts')} facts")
    assert persona.get("/availability")["current"]["source"] == "schedule"
    return persona


def median_milliseconds(personas: dict[str, Persona]) -> dict[str, float]:
    """The personas take turns, and swap places each round, so that noise falls on both alike."""
    taken: dict[str, list[float]] = {name: [] for name in personas}
    for number in range(WARM_UP + ROUNDS):
        for name in sorted(personas, reverse=bool(number % 2)):
            started = time.perf_counter()
            personas[name].get("/availability")
            taken[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(times[WARM_UP:]) for name, times in taken.items()}


def listing_milliseconds(server: Server) -> list[float]:
    """Of every persona, again and again, on a server that has just started."""
    for _ in range(LISTED - len(HISTORIES)):
        Persona.create(server).put("/routine", {"blocks": ROUTINE})
    server.settle()
    api, taken = Resource(server.restart(), "/v1"), []
    for _ in range(1 + LISTINGS):
        started = time.perf_counter()
        assert len(api.all("/availability", limit=1000)) == LISTED
        taken.append((time.perf_counter() - started) * 1000)
    return taken


def main() -> int:
    with (
        postgres_server() as postgres,
        temporary_database(postgres) as url,
        ScriptedModel() as model,
        tempfile.TemporaryDirectory() as folder,
    ):
        server = Server(Path(folder), database_url=url, **scripted(model))
        try:
            server.start()
            personas = {name: with_history(server, days) for name, days in HISTORIES.items()}
            medians = median_milliseconds(personas)
            first, *later = listing_milliseconds(server)
        finally:
            server.stop()
    for name, median in medians.items():
        print(f"{name}: median {median:.2f} ms")
    ratio = medians["ten years"] / medians["a week"]
    print(f"ratio {ratio:.2f}, target at most {TARGET}")
    print(f"{LISTED} personas: {first:.0f} ms at first, then {statistics.median(later):.0f} ms")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
