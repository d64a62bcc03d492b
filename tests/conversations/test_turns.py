import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from tests.support.api import Persona, ok, pace, refused, when
from tests.support.script import in_order, reply
from tests.support.servers import eventually


def test_a_message_is_read_typed_and_answered(chat, script):
    script["Plan"] = reply("hi", "how are you?")
    with chat.stream() as stream:
        result = chat.send("hello", wait=30)
        events = stream.until("turn.completed")

    assert [event["type"] for event in events] == [
        *("stream.ready", "message.received", "message.read", "typing"),
        *("message.sent", "message.sent", "turn.completed"),
    ]
    assert result["turn"]["status"] == "completed"
    assert [message["text"] for message in result["replies"]] == ["hi", "how are you?"]
    assert all(message["ai_generated"] for message in result["replies"])
    assert chat.messages() == [result["message"], *result["replies"]]


def test_due_times_follow_the_formula_and_nothing_is_early(persona, script):
    script["Plan"] = reply("12345678", "你好", "1234")
    chat = persona.chat(pace=pace(first_reply_seconds=0.4, settle_seconds=0.1, chars_per_second=40))

    for wait in (0.4, 0.1):  # The second message falls inside the exchange.
        result = chat.send("hello", wait=30)
        first, second, third = result["replies"]
        arrival = when(result["message"]["sent_at"])
        assert when(first["due_at"]) == arrival + timedelta(seconds=wait + 8 / 40)
        assert when(second["due_at"]) == when(first["sent_at"]) + timedelta(seconds=5 / 40)
        assert when(third["due_at"]) == when(second["sent_at"]) + timedelta(seconds=4 / 40)
        assert all(when(b["sent_at"]) >= when(b["due_at"]) for b in result["replies"])


def test_slow_planning_moves_sent_at_and_not_due_at(persona, script):
    chat = persona.chat(pace=pace(chars_per_second=600))
    script["Plan"] = lambda _: time.sleep(0.3) or reply("hello!")

    result = chat.send("hi", wait=30)

    arrival, bubble = when(result["message"]["sent_at"]), result["replies"][0]
    assert when(bubble["due_at"]) == arrival + timedelta(seconds=0.01)
    assert when(bubble["sent_at"]) >= arrival + timedelta(seconds=0.3)


def test_a_burst_is_one_turn_whose_replies_go_to_its_last_message(persona, script, clock):
    chat = persona.chat(pace=pace(first_reply_seconds=600, settle_seconds=1.5))
    with ThreadPoolExecutor() as threads:
        waiting = []
        for count, text in enumerate(("hey", "so", "I quit"), 1):
            waiting.append(threads.submit(chat.send, text, wait=60))
            eventually(lambda count=count: len(chat.messages()) == count)
            clock.advance(seconds=1)
        clock.advance(minutes=11)
        results = [future.result() for future in waiting]

    assert len({result["turn"]["id"] for result in results}) == 1
    assert [len(result["replies"]) for result in results] == [0, 0, 1]
    (call,) = script.calls("Plan")
    assert call.messages[-1]["content"].endswith("\n> hey\n> so\n> I quit")


def test_writing_after_the_first_bubble_withdraws_the_rest(persona, script, clock):
    away = {"mode": "offline", "minutes": 30, "reason": "gone"}
    script["Plan"] = in_order(
        reply("1", "second bubble " * 9, "third bubble") | {"tool_calls": [away]}, reply("2")
    )
    chat = persona.chat(pace=pace(chars_per_second=2))
    first = chat.send("tell me")["turn"]
    eventually(lambda: chat.texts("persona"))

    result = chat.send("wait!", wait=30)
    clock.advance(minutes=2)

    old = chat.trace(first)
    assert (old["status"], old["superseded_by"]) == ("interrupted", result["turn"]["id"])
    assert old["plan"]["withdrawn_bubbles"] == 2
    assert chat.texts() == ["tell me", "1", "wait!", "2"]
    everywhere = str([old, chat.trace(result["turn"]), chat.events(), script.last_prompt()])
    assert "second bubble" not in everywhere
    assert "third bubble" not in everywhere
    assert chat.get()["availability"]["current"]["mode"] == "online"


def test_a_message_during_planning_is_answered_together_with_the_first(chat, script):
    with script.holding() as asked:
        first = chat.send("one")
        assert asked.wait(30)
        script["Plan"] = reply("both")
        second = chat.send("two", wait=30)

    assert second["turn"]["message_ids"] == [first["message"]["id"], second["message"]["id"]]
    assert chat.texts("persona") == ["both"]


def test_someone_who_never_stops_typing_gets_an_answer(chat, script):
    with script.holding():
        for count in range(1, 5):
            protected = chat.send(f"message {count}")["turn"]
            eventually(lambda count=count: len(script.calls("Plan")) == count)
        queued = chat.send("and more")["turn"]
        assert chat.trace(protected)["status"] == "planning"

    assert len(chat.wait_for(protected, "completed")["message_ids"]) == 4
    assert len(chat.wait_for(queued, "completed")["message_ids"]) == 1


def test_a_burst_cannot_put_the_reply_off_for_ever(persona, clock):
    chat = persona.chat(pace=pace(first_reply_seconds=100, settle_seconds=100))
    arrival = when(chat.send("start")["message"]["sent_at"])
    for _ in range(8):
        clock.advance(seconds=80)
        turn = chat.send("and")["turn"]

    assert when(turn["expected_at"]) == arrival + timedelta(seconds=700)


def test_an_external_id_makes_a_repeat_harmless(chat):
    first = chat.send("hi", wait=30, external_id="tg:1")

    assert chat.send("hi", wait=30, external_id="tg:1") == first
    changed = chat.request("POST", "/messages", {"text": "bye", "external_id": "tg:1"})
    assert "different text" in refused(changed, 409)
    assert chat.persona.chat("u2").send("bye", external_id="tg:1")["message"]["text"] == "bye"


def test_a_bubble_with_nobody_listening_is_replayed_later(chat):
    chat.wait_for(chat.send("hi")["turn"])

    with chat.stream(after=0) as stream:
        assert stream.until("message.sent")[-1]["data"]["text"] == "hello!"


def test_waiting_too_briefly_gives_202_and_the_work_goes_on(chat, script):
    with script.holding():
        response = chat.request("POST", "/messages", {"text": "hi"}, wait=0.1)
    assert chat.wait_for(ok(response, 202)["turn"])["status"] == "completed"


def test_the_persona_speaks_first(chat, script):
    body = {"context": "ask about the exam", "external_id": "n1"}
    result = chat.post("/turns", body, wait=30)

    assert [message["text"] for message in result["replies"]] == ["hello!"]
    assert "ask about the exam" in script.last_prompt()
    assert chat.post("/turns", body)["id"] == result["id"]


def test_a_turn_for_later_takes_no_messages_and_holds_nothing_up(chat, clock):
    later = chat.post("/turns", {"at": (clock.now() + timedelta(hours=1)).isoformat()})

    assert chat.send("hi", wait=30)["turn"]["id"] != later["id"]
    assert chat.trace(later)["status"] == "scheduled"
    clock.advance(minutes=61)
    assert chat.wait_for(later)["status"] == "completed"
    assert chat.trace(later)["message_ids"] == []


def test_a_cancelled_turn_sends_nothing(chat, script):
    with script.holding() as asked:
        turn = chat.send("hi")["turn"]
        assert asked.wait(30)
        assert chat.delete(f"/turns/{turn['id']}")["status"] == "cancelled"

    done = chat.send("again", wait=30)["turn"]
    assert [message["turn_id"] for message in chat.messages("persona")] == [done["id"]]
    assert "completed" in refused(chat.request("DELETE", f"/turns/{done['id']}"), 409)


def test_a_turn_is_reached_only_through_its_conversation(persona):
    turn = persona.chat("u1").send("secret", wait=30)["turn"]
    assert "no turn" in refused(persona.chat("u2").request("GET", f"/turns/{turn['id']}"), 404)


def test_settings_are_inherited_live_and_null_restores_them(server):
    persona = Persona.create(server, timezone="Asia/Tokyo", settings={"pace": "realistic"})
    chat = persona.chat(user_name="Sam", pace="instant")

    assert chat.put("", {"instructions": "Be brief."})["settings"]["pace"] == "instant"
    assert chat.put("", {"pace": None})["settings"]["pace"] == "realistic"
    ok(persona.request("PATCH", body={"settings": {"pace": "brisk"}}))
    settings = chat.get()["settings"]
    assert (settings["pace"], settings["user_name"]) == ("brisk", "Sam")
    assert settings["timezone"] == "Asia/Tokyo"


def test_lists_work_before_first_use_and_page_both_ways(chat):
    assert (chat.messages(), chat.events(), chat.all("/turns")) == ([], [], [])
    for text in "abc":
        chat.ask(text)

    ascending = chat.all("/messages", limit=2)
    assert [message["text"] for message in ascending[::2]] == ["a", "b", "c"]
    assert chat.all("/messages", limit=4, order="desc") == ascending[::-1]
    assert len(chat.all("/turns", limit=2)) == 3
    assert [row["id"] for row in chat.persona.all("/conversations")] == ["u1"]
