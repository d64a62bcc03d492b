"""A relay in front of PostgreSQL that notes what each round trip asks."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs, urlsplit


@contextmanager
def counting_round_trips(database_url):
    """Gives a URL to use instead, and a list that gains the SQL of each round trip."""
    parts, trips = urlsplit(database_url), []
    query = {name: value for name, (value,) in parse_qs(parts.query).items()}
    host, port = query.get("host", parts.hostname), query.get("port", parts.port or 5432)

    async def relay(reader, writer):
        answers, asked = await (
            asyncio.open_unix_connection(f"{host}/.s.PGSQL.{port}")
            if host.startswith("/")
            else asyncio.open_connection(host, port)
        )
        await asyncio.gather(_copy(answers, writer), _read_requests(reader, asked, trips))

    started = threading.Event()
    running = {}

    async def serve():
        server = await asyncio.start_server(relay, "127.0.0.1", 0)
        running.update(port=server.sockets[0].getsockname()[1], task=asyncio.current_task())
        started.set()
        with suppress(asyncio.CancelledError):
            await server.serve_forever()

    (thread := threading.Thread(target=asyncio.run, args=[serve()])).start()
    started.wait()
    user = parts.netloc.rpartition("@")[0]
    try:
        yield f"postgresql://{user}@127.0.0.1:{running['port']}{parts.path}?sslmode=disable", trips
    finally:
        running["task"].get_loop().call_soon_threadsafe(running["task"].cancel)
        thread.join()


async def _copy(reader, writer):
    with suppress(ConnectionError, asyncio.CancelledError):
        while data := await reader.read(1 << 16):
            writer.write(data)
    writer.close()


async def _read_requests(reader, writer, trips):
    """The driver waits after a Query, a Sync, or the Flush with which it prepares a statement."""
    prepared, sql, kind = {}, "", b""
    with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            length = await reader.readexactly(4)
            body = await reader.readexactly(int.from_bytes(length) - 4)
            writer.write(kind + length + body)
            first, second, *_ = [*body.split(b"\0", 2), b""]
            if kind == b"P":
                prepared[first] = second.decode()
            elif kind == b"B":
                sql = prepared[second]
            elif kind in (b"Q", b"S", b"H"):
                trips.append({b"Q": first.decode(), b"S": sql, b"H": "PREPARE"}[kind])
            kind = await reader.readexactly(1)
    writer.close()
