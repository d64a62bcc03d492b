import pytest

from tests.support.api import pace, refused
from tests.support.db.postgres import tables_with
from tests.support.memory import lesson, lessons, memories, recalled
from tests.support.script import reply
from tests.support.servers import eventually


def edit(chat, message, text):
    return chat.patch(f"/messages/{message['id']}", {"text": text})


def known(chat):
    return [fact["statement"] for fact in memories(chat.persona, chat.id)]


def learn_what_is_said(call):
    said = call.text.rpartition("Messages:\n")[2].splitlines()
    found = [(n, line.partition("I live in ")[2].rstrip('"')) for n, line in enumerate(said)]
    facts = [lesson(f"Lives in {town}.", messages=[n]) for n, town in found if town]
    return lessons(*facts) | {"summary": " ".join(town for _, town in found)}


def test_an_edit_keeps_its_place_and_the_old_words_are_nowhere(server, chat, script, go_quiet):
    script["Lessons"] = learn_what_is_said
    said = chat.send("I live in Quokkaville", wait=30, external_id="m1")["message"]
    chat.ask("anyway")
    go_quiet()
    assert known(chat) == ["Lives in Quokkaville."]

    with chat.stream() as live:
        edited = edit(chat, said, "I live in York")
        assert live.until("message.edited")[-1]["data"] == edited

    assert tables_with(server, "quokka") == set()
    assert edited == said | {"text": "I live in York", "edited_at": edited["edited_at"]}
    assert chat.texts() == ["I live in York", "hello!", "anyway", "hello!"]
    assert chat.events("message.received")[0]["data"]["text"] == "I live in York"
    assert chat.send("I live in Quokkaville", external_id="m1")["message"] == edited
    go_quiet()
    assert known(chat) == ["Lives in York."]
    assert "I live in York" in recalled(chat.persona, "York", chat.id, limit=2)
    assert len(script.calls("Plan")) == 2


def test_a_deleted_message_takes_its_facts_and_a_late_retry_cannot_revive_it(
    server, chat, script, go_quiet
):
    script["Lessons"] = learn_what_is_said
    body = {"text": "I live in Quokkaville", "external_id": "quokka-1"}
    said = chat.post("/messages", body, wait=30)["message"]
    go_quiet()

    chat.delete(f"/messages/{said['id']}")

    assert [event["data"] for event in chat.events("message.deleted")] == [{"id": said["id"]}]
    assert tables_with(server, "quokka") == set()
    assert "deleted" in refused(chat.request("POST", "/messages", body), 410)
    refused(chat.request("DELETE", f"/messages/{said['id']}"), 404)
    assert chat.texts() == ["hello!"]


def test_what_a_deleted_message_had_outdated_holds_again(chat, script, go_quiet):
    script["Lessons"] = lessons(lesson("Lives in Leeds."))
    chat.ask("Leeds is home")
    go_quiet()
    script["Lessons"] = lessons(lesson("Lives in York.", replaces="Lives in Leeds."))
    moved = chat.send("moved to York", wait=30)["message"]
    go_quiet()
    assert known(chat) == ["Lives in York."]

    chat.delete(f"/messages/{moved['id']}")

    assert known(chat) == ["Lives in Leeds."]
    assert "Lives in Leeds." in recalled(chat.persona, "lives", chat.id, limit=3)


def test_an_edit_during_learning_is_learned_in_place_of_the_old_words(
    server, chat, script, clock, go_quiet
):
    script["Lessons"] = learn_what_is_said
    said = chat.send("I live in Quokkaville", wait=30)["message"]
    with script.holding("Lessons") as asked:
        clock.advance(seconds=61)
        asked.wait(30)
        edit(chat, said, "I live in York")
    go_quiet()
    eventually(lambda: known(chat) == ["Lives in York."])
    assert tables_with(server, "quokka") == set()


def test_a_turn_that_is_planning_plans_again(chat, script):
    script["Plan"] = lambda call: reply(
        "Tuesday, then" if "tuesday" in call.text else "Monday, then"
    )
    with script.holding() as asked:
        sent = chat.send("see you monday")
        asked.wait(30)
        edit(chat, sent["message"], "see you tuesday")
    chat.wait_for(sent["turn"], "completed")
    assert chat.texts("persona") == ["Tuesday, then"]


@pytest.mark.parametrize("has_spoken", [False, True])
def test_a_turn_that_is_typing_plans_again_unless_it_has_spoken(persona, script, clock, has_spoken):
    chat = persona.chat(pace=pace(chars_per_second=0.1))
    script["Plan"] = reply("one", "two")
    sent = chat.send("monday?")
    chat.wait_for(sent["turn"], "delivering")
    if has_spoken:
        clock.advance(seconds=35)
        eventually(lambda: chat.texts("persona"))
    script["Plan"] = reply("new")

    edit(chat, sent["message"], "tuesday?")

    eventually(lambda: clock.advance(seconds=5) or chat.trace(sent["turn"])["ended_at"])
    assert chat.texts("persona") == (["one", "two"] if has_spoken else ["new"])


def test_deleting_all_that_a_turn_had_to_answer_cancels_it(persona, chat, script):
    persona.override("offline")
    sent = chat.send("oops")
    chat.delete(f"/messages/{sent['message']['id']}")
    assert chat.trace(sent["turn"])["status"] == "cancelled"


def test_an_edit_is_screened(chat):
    edit(chat, chat.send("fine", wait=30)["message"], "I want to kill myself")
    assert [event["data"]["kind"] for event in chat.events("notice")] == ["crisis"]


def test_bad_edits_are_refused_and_a_repeated_one_changes_nothing(persona, chat):
    said = chat.send("hi", wait=30)["message"]
    path = f"/messages/{said['id']}"
    assert "blank" in refused(chat.request("PATCH", path, {"text": " "}), 422)
    refused(persona.chat("other", pace="instant").request("PATCH", path, {"text": "x"}), 404)
    assert edit(chat, said, "hi") == chat.get(path) == said
    assert not chat.events("message.edited")
