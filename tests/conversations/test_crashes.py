"""Real processes that are killed, frozen and run side by side."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

from tests.support.api import Persona, ok, pace, when
from tests.support.script import in_order, reply
from tests.support.servers import eventually

BUBBLES = ["1", "second", "third"]


def killed_after_first_bubble(server, script):
    script["Plan"] = in_order(reply(*BUBBLES), reply("new"))
    chat = Persona.create(server).chat(pace=pace(chars_per_second=4))
    with chat.stream() as stream, server.clock.stopped():
        turn = chat.send("hi")["turn"]
        chat.wait_for(turn, "delivering")
        server.clock.advance(seconds=0.5)
        stream.until("message.sent")
        server.kill()
    return chat, turn


def announced(chat):
    return [event["data"]["text"] for event in chat.events("message.sent")]


def test_a_kill_during_planning_gives_each_bubble_once(start_server, script, clock):
    server = start_server()
    chat = Persona.create(server).chat()
    script["Plan"] = reply(*BUBBLES)
    with script.holding() as asked:
        turn = chat.send("hi")["turn"]
        assert asked.wait(30)
        server.kill()

    clock.advance(seconds=11)  # Past the dead process's lease.
    server.start()

    assert chat.wait_for(turn)["status"] == "completed"
    assert chat.texts("persona") == announced(chat) == BUBBLES
    assert len(chat.events("message.read")) == len(chat.events("turn.completed")) == 1


def test_a_kill_between_bubbles_gives_each_once_from_the_same_plan(start_server, script):
    server = start_server()
    chat, turn = killed_after_first_bubble(server, script)

    server.start()

    assert chat.wait_for(turn)["status"] == "completed"
    assert chat.texts("persona") == announced(chat) == BUBBLES
    assert len(script.calls("Plan")) == 1


def test_after_a_short_outage_late_bubbles_keep_order_and_spacing(start_server, script, clock):
    server = start_server()
    chat, turn = killed_after_first_bubble(server, script)

    clock.advance(minutes=2)
    server.start()

    chat.wait_for(turn, "completed")
    assert chat.texts("persona") == BUBBLES
    sent = [when(message["sent_at"]) for message in chat.messages("persona")]
    outage, typing = (later - earlier for earlier, later in pairwise(sent))
    assert outage >= timedelta(minutes=2)
    assert typing >= timedelta(seconds=len("third") / 4)


def test_after_a_long_outage_a_stale_plan_is_made_again(start_server, script, clock):
    server = start_server()
    clock.set("2031-03-03T08:55Z")
    chat, turn = killed_after_first_bubble(server, script)

    clock.set("2031-03-03T14:00Z")
    server.start()

    chat.wait_for(turn, "completed")
    assert chat.texts("persona") == announced(chat) == ["1", "new"]
    assert "14:00" in script.last_prompt()
    assert "third" not in script.last_prompt()


def test_one_external_id_at_two_replicas_is_one_message_and_one_turn(start_server, script):
    replicas = start_server(), start_server()
    persona, together = Persona.create(replicas[0]), threading.Barrier(4)

    def send(chat):
        together.wait(30)
        return chat.send("hi", wait=30, external_id="tg:1")

    with ThreadPoolExecutor(together.parties) as threads:
        for number in range(5):
            chat = persona.chat(f"u{number}")
            results = list(threads.map(send, [chat.via(replica) for replica in replicas * 2]))

            assert all(result == results[0] for result in results)
            assert chat.texts() == ["hi", "hello!"]
            assert len(chat.all("/turns")) == 1
    assert len(script.calls("Plan")) == 5


def test_a_replica_frozen_past_its_lease_does_not_double_the_reply(start_server, script, clock):
    frozen = start_server()
    chat = Persona.create(frozen).chat()
    script["Plan"] = reply("stale")
    with script.holding() as asked:
        turn = chat.send("hi")["turn"]
        assert asked.wait(30)
        frozen.process.send_signal(signal.SIGSTOP)

    script["Plan"] = reply("fresh")
    # The stale answer is read while the turn is still being planned, so only the lease stops it.
    with script.holding() as asked:
        try:
            clock.advance(seconds=11)
            chat = chat.via(start_server())
            assert asked.wait(30)
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        assert chat.via(frozen).trace(turn)["status"] == "planning"
        frozen.stop()  # It finishes its work first.

    assert chat.wait_for(turn)["status"] == "completed"
    assert chat.texts("persona") == announced(chat) == ["fresh"]


def test_a_kill_during_initialization_resumes_after_the_biography(start_server, script):
    server = start_server()
    with script.holding("Facts") as asked:
        body = {"id": "mira", "display_name": "Mira", "seed": "A bookbinder."}
        ok(server.http.post("/v1/personas", json=body), 202)
        assert asked.wait(30)
        server.kill()

    persona = Persona(server.start(), "mira")

    eventually(lambda: persona.get()["status"] == "ready")
    assert "grew up by the sea" in persona.get()["biography"]
    assert (len(script.calls("Biography")), len(script.calls("Facts"))) == (1, 2)
    events = ok(server.http.get("/v1/events"))["items"]
    assert [event["type"] for event in events].count("persona.ready") == 1
