import asyncio
from contextlib import aclosing, suppress

import pytest
from offhours_client import ApiError, Offhours

from tests.support.api import Persona


class Proxy:
    """Passes bytes to a server on loopback, or answers 502 while it is `down`."""

    def __init__(self, port):
        self.port, self.down, self.refusals, self.open = port, False, 0, []

    async def serve(self, reader, writer):
        if self.down:
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 6\r\n\r\n<html>")
            writer.close()
            self.refusals += 1
            return
        self.open.append(writer)
        answers, upstream = await asyncio.open_connection("127.0.0.1", self.port)
        await asyncio.gather(copy(reader, upstream), copy(answers, writer))

    def fail(self):
        self.down = True
        for writer in self.open:
            writer.close()


async def copy(reader, writer):
    with suppress(ConnectionError):
        while chunk := await reader.read(65536):
            writer.write(chunk)
    writer.close()


async def one_turn(events):
    seen = []
    async for event in events:
        if event["type"] != "stream.ready":
            seen.append(event)
        if event["type"] == "turn.completed":
            break
    return seen


def test_it_resumes_through_a_kill_and_stops_at_a_key_that_is_refused(start_server):
    server = start_server()
    chat = Persona.create(server).chat()

    def crash_and_go_on():
        server.kill()
        server.start()
        chat.ask("two")

    async def scenario():
        async with Offhours(server.url) as client:
            events = client.persona(chat.persona.id).conversation(chat.id).events()
            await anext(events)
            chat.ask("one")
            seen = await one_turn(events)
            later, _ = await asyncio.gather(one_turn(events), asyncio.to_thread(crash_and_go_on))
            assert seen + later == chat.events()

            await asyncio.to_thread(server.restart, api_keys="a-key-that-the-client-lacks")
            with pytest.raises(ApiError) as refusal:
                await one_turn(events)
            assert refusal.value.status == 401
        async with Offhours(server.url, "a-key-that-the-client-lacks") as client:
            assert (await client.persona(chat.persona.id).get())["status"] == "ready"

    asyncio.run(scenario())


def test_it_resumes_through_a_proxys_502_even_before_its_first_event(server, chat):
    async def scenario():
        proxy, drops = Proxy(server.port), []

        def on_disconnect():
            drops.append(proxy.refusals)
            proxy.down = proxy.refusals < 2

        listener = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
        url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        async with (
            listener,
            Offhours(url) as client,
            aclosing(client.events(on_disconnect=on_disconnect)) as events,
        ):
            assert (await anext(events))["type"] == "stream.ready"
            proxy.fail()
            chat.ask("said while it was down")
            seen = await one_turn(events)
        assert [event for event in seen if event["conversation_id"]] == chat.events()
        assert drops == [0, 1, 2]

    asyncio.run(scenario())


def test_it_stops_at_a_persona_that_does_not_exist(server):
    async def scenario():
        async with Offhours(server.url) as client:
            await anext(client.persona("ada").conversation("u1").events())

    with pytest.raises(ApiError) as refusal:
        asyncio.run(scenario())
    assert (refusal.value.status, refusal.value.code) == (404, "persona_not_found")
