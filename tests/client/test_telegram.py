import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.api import pace
from tests.support.bot_api import BotApi
from tests.support.media import photo, recording
from tests.support.script import reply
from tests.support.servers import ROOT, clean_environment, eventually


@pytest.fixture
def telegram():
    with BotApi() as api:
        yield api


@pytest.fixture
def bot(telegram, persona, tmp_path):
    @contextmanager
    def running():
        environment = clean_environment(url=persona.server.url, TELEGRAM_TOKEN="1:test")
        process = subprocess.Popen(
            [sys.executable, ROOT / "examples/telegram_bot.py", persona.id, "--api", telegram.url],
            cwd=tmp_path,
            env=environment | {"PYTHONPATH": str(ROOT / "client")},
        )
        try:
            yield
            assert process.poll() is None
        finally:
            process.kill()
            process.wait()

    return running


def test_it_relays_plain_text_past_a_blocked_user_and_across_a_restart(
    bot, telegram, persona, script, tmp_path
):
    script["Plan"] = reply("<b>hi</b> _there_")
    chat = persona.chat("telegram:7")
    telegram.blocked.add(6)
    with bot():
        telegram.user_writes(6, 100, "bye")
        eventually(lambda: telegram.texts(6))
        persona.chat("7").ask("not on Telegram")
        telegram.user_writes(7, 100, "hello")
        (ended,) = eventually(lambda: chat.events("turn.completed"))
        eventually(lambda: int((tmp_path / "telegram.cursor").read_text()) >= ended["id"])

    script["Plan"] = reply("while you were down")
    chat.post("/turns", {}, wait=30)
    script["Plan"] = reply("welcome back")
    with bot():
        telegram.user_writes(7, 101, "again")
        eventually(lambda: "welcome back" in telegram.texts(7))

    spoken = [text for text in telegram.texts(7) if not text.startswith("[Notice]")]
    assert spoken == ["<b>hi</b> _there_", "while you were down", "welcome back"]
    assert not any("parse_mode" in form for form in telegram.sent("sendMessage", 7))
    assert [message["external_id"] for message in chat.messages("user")] == ["100", "101"]


def test_the_indicator_is_refreshed_through_one_long_spell_of_typing(bot, telegram, persona, clock):
    chat = persona.chat("telegram:7", pace=pace(chars_per_second=0.1))
    with bot():
        telegram.user_writes(7, 1, "hello")
        eventually(lambda: len(telegram.sent("sendChatAction", 7)) > len(chat.events("typing")))
        assert "hello!" not in telegram.texts(7)
        clock.advance(minutes=2)
        eventually(lambda: "hello!" in telegram.texts(7))


def test_files_quotes_reactions_and_edits_cross_in_both_directions(bot, telegram, persona, script):
    chat = persona.chat("telegram:7")
    with bot():
        telegram.user_writes(7, 1, None, caption="look", photo=[telegram.file(photo())])
        (bubble,) = eventually(lambda: telegram.sent("sendMessage", 7))
        eventually(lambda: chat.events("turn.completed"))
        assert "ginger cat" in script.last_prompt()

        script["Plan"] = reply("well done") | {"quote": "look", "reaction": "❤️"}
        quoted = {
            "message_id": bubble["message_id"],
            "date": 1,
            "chat": {"id": 7, "type": "private"},
        }
        telegram.user_writes(7, 2, None, voice=telegram.file(recording()), reply_to_message=quoted)
        eventually(lambda: "well done" in telegram.texts(7))
        heart = {"old_reaction": [], "new_reaction": [{"type": "emoji", "emoji": "🔥"}]}
        telegram.user_writes(7, bubble["message_id"], None, "message_reaction", **heart)
        telegram.user_writes(7, 1, None, "edited_message", caption="look at him")
        eventually(lambda: chat.events("message.edited"))
        chat.delete(f"/messages/{chat.messages()[-1]['id']}")
        (deleted,) = eventually(lambda: telegram.sent("deleteMessage", 7))

    first, hers, note = chat.messages()
    assert (first["text"], hers["reactions"][0]["emoji"]) == ("look at him", "🔥")
    assert (note["reply_to"], "driving" in script.last_prompt()) == (hers["id"], True)
    last, (reaction,) = telegram.sent("sendMessage", 7)[-1], telegram.sent("setMessageReaction", 7)
    assert json.loads(last["reply_parameters"])["message_id"] == 1
    assert (reaction["message_id"], json.loads(reaction["reaction"])[0]["emoji"]) == ("2", "❤")
    assert int(deleted["message_id"]) == last["message_id"]


def test_a_timeout_doubles_no_bubble_and_a_flood_limit_holds_up_no_other_chat(
    bot, telegram, script
):
    script["Plan"] = reply("one", "two")
    telegram.flooded.add(6)
    telegram.unanswered.add("one")
    with bot():
        for chat_id in (6, 7):
            telegram.user_writes(chat_id, 1, "hello")
        eventually(lambda: "two" in telegram.texts(7))
        assert telegram.texts(6) == []
    telegram.flooded.clear()
    telegram.unanswered.clear()
    with bot():
        eventually(lambda: "two" in telegram.texts(6))
    assert telegram.texts(6) == ["one", "two"]
    assert telegram.texts(7).count("one") == 1
