import json
from unicodedata import normalize

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value, tables_with
from tests.support.exports import (
    START,
    chatgpt_conversation,
    chatgpt_node,
    long_whatsapp,
    send_export,
    telegram_chat,
    telegram_message,
    whatsapp,
)
from tests.support.memory import lesson, lessons, memories, past, recalled, statements
from tests.support.servers import eventually


def bring(chat, export, **query):
    result = ok(send_export(chat, export, **{"persona_speaker": "Mira"} | query), 200)
    return result["imported"], result["skipped"]


def test_an_export_becomes_the_past_of_a_conversation_that_has_begun(persona, script):
    chat = persona.chat(timezone="Asia/Seoul")
    chat.ask("good morning")
    unread = chat.get()["unread"]
    export = whatsapp("Kim: I adopted a tortoise", "Kim: <Media omitted>", "Mira: slow friend")

    result = ok(send_export(chat, export, persona_speaker="Mira"), 200)

    assert result == chat.get(f"/history/imports/{result['id']}")
    assert result == {"id": result["id"], "status": "completed", "format": "whatsapp"} | {
        "total": 2,
        "imported": 2,
        "skipped": 0,
        "left_out": 1,
        "searchable": True,
        "timezone": "Asia/Seoul",
        "date_order": "dmy",
        "warnings": [],
        "first_sent_at": "2023-06-13T12:25:00Z",
        "last_sent_at": "2023-06-13T12:27:00Z",
    }
    assert chat.texts() == ["I adopted a tortoise", "slow friend", "good morning", "hello!"]
    assert chat.texts("persona") == ["slow friend", "hello!"]
    assert chat.get()["unread"] == unread
    assert chat.events("history.imported")[0]["data"] == {"id": result["id"], "imported": 2}
    chat.ask("and now?")
    assert script.last_prompt().index("tortoise") < script.last_prompt().index("good morning")
    refused(persona.chat("other").request("GET", f"/history/imports/{result['id']}"), 404)


def test_a_second_export_adds_only_what_is_new(chat):
    said = ["25 - Mira: ok", "25 - Mira: ok", "25 - Kim: ok", "25 - Mira: ok", "26 - Kim: ok"]
    lines = [f"13/06/2023, 21:{one}\n" for one in said]
    on_a_new_phone = "".join(f"[6/13/23, 9:{one[:2]}:40 PM] {one[5:]}\n" for one in said)

    assert bring(chat, "".join(lines[:2])) == (2, 0)
    assert bring(chat, "".join(lines[:4])) == (2, 2)
    assert bring(chat, "".join(lines[3:]), timezone="Asia/Tokyo") == (1, 1)
    assert bring(chat, on_a_new_phone.replace("Kim", "Kimmy")) == (0, 5)
    assert len(chat.texts()) == 5


def test_a_file_that_an_editor_has_saved_again_adds_nothing(chat):
    export = whatsapp("Mira: a café\nand a bun")
    saved = normalize("NFD", export).replace("\n", " \r\n").encode("utf-16")
    assert [bring(chat, export), bring(chat, saved)] == [(1, 0), (0, 1)]


def test_telegrams_ids_tell_equal_messages_and_chats_apart(chat):
    def export(chat_id, *ids):
        messages = (telegram_message(id_, "Mira", "ok") for id_ in ids)
        return json.dumps(telegram_chat("Mira", chat_id, *messages))

    assert bring(chat, export(7, 1, 2)) == (2, 0)
    assert bring(chat, export(7, 2, 3)) == (1, 1)
    assert bring(chat, export(7, 4)) == (1, 0)
    assert bring(chat, export(8, 1)) == (1, 0)


def test_a_branched_chatgpt_conversation_is_not_doubled(chat):
    first = chatgpt_conversation("Soup", "a", a=chatgpt_node("root", "user", "soup?", at=1))
    assert bring(chat, json.dumps([first, first | {"id": "branch"}]), persona_speaker="") == (1, 1)


def test_what_was_said_here_is_not_added_again(chat):
    chat.post("/history", {"messages": [past("ok", START.isoformat(), "persona")]})
    messages = (telegram_message(id_, "Mira", "ok") for id_ in (1, 2))
    assert bring(chat, json.dumps(telegram_chat("Mira", 7, *messages))) == (1, 1)


def test_what_is_open_is_asked_at_once_and_nothing_is_stored(persona, chat):
    export = "3/6/23, 21:25 - Kim: a\n3/6/23, 21:26 - Mum: b\n3/6/23, 21:27 - Mum: c"

    response = send_export(chat, export, persona_speaker="Mira")

    assert all(name in refused(response, 422) for name in ("Mira", "Kim", "Mum", "dmy", "mdy"))
    assert response.json()["error"]["details"]["choices"] == {
        "persona_speaker": [
            {"value": "Mum", "label": "2 messages"},
            {"value": "Kim", "label": "1 message"},
        ],
        "date_order": [
            {"value": "dmy", "label": "3/6/23 is 3 June 2023"},
            {"value": "mdy", "label": "3/6/23 is 6 March 2023"},
        ],
    }
    assert "time zone" in refused(send_export(chat, export, timezone="Mars"), 422)
    assert "line 301" in refused(
        send_export(chat, long_whatsapp(300) + whatsapp("Kim: x").replace("13/06", "45/45")), 422
    )
    assert persona.all("/conversations") == []
    assert bring(chat, export, persona_speaker="Mum", date_order="mdy") == (3, 0)


def test_an_edit_and_a_deletion_outlast_a_second_import_and_a_restore(server, persona, chat):
    export = whatsapp("Kim: I keep a wombat", "Kim: I live in Lyon", "Mira: nice")
    bring(chat, export)
    wombat, lyon, _ = chat.messages()
    chat.delete(f"/messages/{wombat['id']}")
    chat.patch(f"/messages/{lyon['id']}", {"text": "I live in Nice"})
    ok(server.http.post("/v1/personas/restore?id=twin", json=persona.get("/export")))

    for one in (chat, Persona(server, "twin").chat()):
        assert bring(one, export) == (0, 3)
        assert one.texts() == ["I live in Nice", "nice"]
    assert not tables_with(server, "wombat")


def test_it_is_recalled_in_the_persons_other_conversations_and_no_one_elses(persona):
    old, _ = (persona.chat(name, person_id="kim") for name in ("old", "web"))
    bring(old, whatsapp("Kim: I adopted a tortoise", "Mira: slow friend"))

    assert "I adopted a tortoise" in recalled(persona, "tortoise", "web")
    assert "I adopted a tortoise" not in recalled(persona, "tortoise", "lee")


@pytest.mark.parametrize("learn", [False, True])
def test_facts_are_learned_only_when_asked(persona, chat, script, go_quiet, learn):
    script["Lessons"] = lessons(lesson("Kim has a tortoise."))
    bring(chat, whatsapp("Kim: I adopted a tortoise", "Mira: slow friend"), learn=learn)
    go_quiet()
    assert statements(memories(persona)) == ["Kim has a tortoise."] * learn

    chat.delete(f"/messages/{chat.messages()[0]['id']}")
    assert memories(persona) == []


def test_a_future_date_is_warned_of(chat):
    result = ok(send_export(chat, "13/06/2030, 10:00 - Mira: hi", persona_speaker="Mira"))
    assert "future" in result["warnings"][0]


def test_erasing_in_the_middle_ends_it_and_leaves_no_word(server, persona, chat):
    export = long_whatsapp(5000).replace("line", "wombat")
    begun = ok(send_export(chat, export, wait=0, persona_speaker="Mira"), 202)
    chat.delete()
    server.settle()

    assert begun["status"] == "importing"
    assert not tables_with(server, "wombat")
    assert persona.all("/conversations") == []


def test_two_at_once_store_each_message_once(chat):
    begun = [ok(send_export(chat, long_whatsapp(900), 0, persona_speaker="Mira")) for _ in range(2)]
    ended = [chat.get(f"/history/imports/{one['id']}", wait=30) for one in begun]

    assert sum(one["imported"] for one in ended) == 900
    assert [one["text"] for one in chat.all("/messages", limit=1000)] == [
        f"line {n}" for n in range(900)
    ]


@pytest.mark.slow
def test_it_goes_on_after_a_crash(start_server, database_url):
    chat = Persona.create(server := start_server()).chat()
    begun = ok(send_export(chat, long_whatsapp(10_000), wait=0, persona_speaker="Mira"), 202)
    path = f"/history/imports/{begun['id']}"
    eventually(lambda: chat.get(path)["imported"] > 1000)
    server.kill()
    assert fetch_value(database_url, "SELECT imported FROM offhours.imports") < 10_000

    chat = chat.via(start_server())

    ended = chat.get(path, wait=120)
    assert (ended["imported"], ended["skipped"], ended["searchable"]) == (10_000, 0, True)
    assert [one["text"] for one in chat.all("/messages", limit=1000)] == [
        f"line {n}" for n in range(10_000)
    ]
