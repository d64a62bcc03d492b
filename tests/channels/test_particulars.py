"""What is particular to one network, and to channels as such."""

import asyncio
import subprocess
import sys
import time

import pytest

from app.channels.commands import read_command
from app.channels.splitting import split
from tests.channels.steps import disconnect, heard, only_chat
from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.networks.telegram import Telegram
from tests.support.script import reply
from tests.support.servers import ROOT, eventually


def test_bad_requests_are_refused(server, persona, telegram):
    body = {"kind": "telegram", "persona_id": persona.id, "token": "1:a", "open_to": "anyone"}
    body["base_url"] = telegram.url

    def post(**fields):
        given = {name: value for name, value in (body | fields).items() if value is not None}
        return server.http.post("/v1/channels", json=given)

    assert "open_to" in refused(post(open_to=None), 422)
    assert "base_url" in refused(post(kind="matrix", base_url=None), 422)
    assert "kind" in refused(post(kind="whatsapp"), 422)
    assert "SECRET" not in refused(post(token="SECRET/../x"), 422)
    by_name = telegram.url.replace("127.0.0.1", "localhost")
    assert "OFFHOURS_CHANNEL_PRIVATE_HOSTS" in refused(post(base_url=by_name), 422)
    refused(post(persona_id="nobody"), 404)
    assert ok(post(open_to=[42, "43"]), 201)["open_to"] == ["42", "43"]
    refused(post(token="1:b"), 409)
    refused(post(persona_id=Persona.create(server).id), 409)
    persona.delete()
    assert ok(server.http.get("/v1/channels"))["items"] == []


@pytest.mark.parametrize("name", ["telegram", "discord"])
def test_a_host_that_has_become_private_is_not_reached(server, persona, name, request):
    network = request.getfixturevalue(name)
    channel = network.connect(server, persona)
    channel.patch("", {"enabled": False})
    moved = network.url.replace("127.0.0.1", "localhost")
    fetch_value(
        server.settings["database_url"], "UPDATE offhours.channels SET base_url = $1", moved
    )
    channel.patch("", {})
    eventually(lambda: "is private" in (channel.get()["reason"] or ""))


def test_a_service_with_no_channel_imports_no_networks_library():
    check = (
        "import sys, app.cli, app.commands.server;"
        "print({'telegram', 'discord', 'nio'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], cwd=ROOT, text=True) == "set()\n"


@pytest.mark.parametrize(
    "text", ["word " * 50, "x" * 201, "一句话。" * 60, "a\n\nb c " * 40, "🙂" * 99]
)
def test_a_split_text_fits_and_loses_nothing(text):
    def length_of(part):
        return len(part.encode())

    parts = split(text, 50, length_of)
    assert max(map(length_of, parts)) <= 50
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_the_example_bots_conversations_carry_on(server, persona, telegram, script):
    dm = telegram.dm("Kim")
    chat = persona.chat(f"telegram:{dm.id}")
    chat.ask("my dog is called Waffles")
    telegram.connect(server, persona)
    chat.post("/turns", {"context": "the vet"})
    assert heard(dm, 1) == ["reply 2"]
    telegram.write(dm, "Kim", "thanks")
    heard(dm, 2)
    assert "Waffles" in script.last_prompt()
    assert chat.get()["settings"]["user_name"] == "Kim"


def test_telegram_gets_only_its_own_reactions_and_a_message_a_second(
    server, persona, telegram, script
):
    telegram.connect(server, persona)
    dm, script["Plan"] = telegram.dm("Kim"), reply() | {"reaction": "😂"}
    joke = telegram.write(dm, "Kim", "a joke")
    eventually(lambda: dm.reactions == {joke: "🤣"})
    script["Plan"] = reply("one", "two") | {"reaction": "🥺"}
    began_at = time.time()
    sad = telegram.write(dm, "Kim", "a sad thing")
    assert heard(dm, 3) == ["🥺", "one", "two"]
    assert dm.bubbles[0].reply_to == sad
    assert dm.bubbles[2].at - began_at >= 2


def test_being_blocked_stops_openers_until_she_is_let_back(server, persona, telegram):
    telegram.connect(server, persona)
    dm = telegram.dm("Kim")
    telegram.write(dm, "Kim", "hi")
    heard(dm, 1)
    chat = only_chat(persona)
    telegram.set_membership(dm, "Kim", "kicked")
    eventually(lambda: chat.get()["pause"])
    telegram.set_membership(dm, "Kim", "member")
    eventually(lambda: not chat.get()["pause"])
    dm.is_blocked = True
    chat.post("/turns")
    eventually(lambda: chat.get()["pause"])


@pytest.mark.parametrize("name", ["telegram", "discord"])
def test_a_rate_limit_or_a_missing_permission_only_delays_a_bubble(server, persona, name, request):
    network = request.getfixturevalue(name)
    channel, group = network.connect(server, persona), network.group("Kim", "Lee")
    group.is_muted = True
    network.write(group, "Kim", "hello?", mentions=True)
    eventually(lambda: channel.get()["status"] == "limited")
    assert group.id in channel.get()["reason"]
    network.is_rate_limited, group.is_muted = True, False
    eventually(lambda: network.times_limited)
    network.is_rate_limited = False
    assert heard(group, 1) == ["reply 1"]
    eventually(lambda: channel.get()["status"] == "connected")


def test_a_bot_that_cannot_read_groups_says_how_to_allow_it(server, persona, telegram, discord):
    telegram.reads_all = discord.reads_all = False
    assert "Message Content Intent" in discord.connect(server, persona, "limited").get()["reason"]
    channel = telegram.connect(server, persona)
    telegram.set_membership(telegram.group(), "Kim", "member")
    eventually(lambda: "/setprivacy" in (channel.get()["reason"] or ""))


def test_a_stalled_network_holds_up_no_other(server, persona, telegram, discord):
    for network in (telegram, discord):
        network.connect(server, persona)
    telegram.is_rate_limited = True
    for network in (telegram, discord):
        network.write(network.dm("Kim"), "Kim", "hi")
    heard(discord.dm("Kim"), 1)
    assert not telegram.dm("Kim").bubbles


def test_two_personas_bots_in_one_group_share_its_room(server, persona, telegram):
    with Telegram(bot_id=2, username="Ben_bot") as other:
        telegram.connect(server, persona)
        other.connect(server, Persona.create(server, display_name="Ben"))
        hers, his = telegram.group(), other.group()
        telegram.write(hers, "Kim", "Mira and Ben, hello")
        heard(hers, 1)
        other.write(his, "Kim", "Mira and Ben, hello")
        heard(his, 1)
        (room,) = ok(server.http.get("/v1/rooms"))["items"]
        said = ok(server.http.get(f"/v1/rooms/{room['id']}/messages"))["items"]
    assert [one["author"]["name"] for one in said][:3] == ["Kim", "Mira", "Ben"]
    assert (hers.texts()[0], his.texts()[0]) == ("reply 1", "reply 2")


@pytest.mark.parametrize("is_resumable", [True, False])
def test_discord_catches_up_on_what_came_while_nobody_listened(
    server, persona, discord, is_resumable
):
    channel, old, new = discord.connect(server, persona), discord.dm("Kim"), discord.dm("Lee")
    discord.write(old, "Kim", "one")
    heard(old, 1)
    disconnect(server, channel)
    eventually(lambda: all(session.socket.closed for session in discord.sessions.values()))
    if not is_resumable:
        discord.sessions.clear()
    discord.write(*((new, "Lee") if is_resumable else (old, "Kim")), "two")
    channel.patch("", {"enabled": True})
    eventually(lambda: old.texts() + new.texts() == ["reply 1", "reply 2"])


def test_discord_loses_nothing_between_one_session_and_the_next(server, persona, discord):
    channel, dm, identify = discord.connect(server, persona), discord.dm("Kim"), discord._identify

    async def just_after_a_message(*given):
        await asyncio.to_thread(discord.write, dm, "Kim", "hi")
        await identify(*given)

    discord._identify = just_after_a_message
    channel.patch("", {})
    assert heard(dm, 1) == ["reply 1"]


@pytest.mark.parametrize(
    ("name", "busy", "away"),
    [
        ("discord", "dnd", "idle"),
        pytest.param("matrix", "unavailable", "offline", marks=pytest.mark.slow),
    ],
)
def test_her_presence_follows_her_day(server, persona, request, name, busy, away):
    network = request.getfixturevalue(name)
    network.connect(server, persona)
    network.dm("Kim")
    # On Matrix, a sync that crosses a change undoes it until the next sync.
    eventually(lambda: network.presence == ("online", None), 90)
    for mode, shown in [("do_not_disturb", busy), ("offline", away)]:
        persona.override(mode, reason=f"being {shown}")
        eventually(lambda shown=shown: network.presence == (shown, f"being {shown}"), 90)


def test_a_matrix_message_before_she_joins_is_read_and_a_third_member_ends_the_dm(
    server, persona, matrix, script
):
    channel = matrix.connect(server, persona)
    channel.patch("", {"enabled": False})
    matrix.cut()
    dm = matrix.dm("Kim", waits=False)
    matrix.write(dm, "Kim", "my secret is zorblat")
    matrix.cut(False)
    channel.patch("", {"enabled": True})
    assert heard(dm, 1) == ["reply 1"]

    matrix.invite(dm, "Kim", "Lee")
    matrix.write(dm, "Kim", "say hi to Lee", mentions=True)
    heard(dm, 2)
    assert "zorblat" not in script.last_prompt()
    only_chat(persona).post("/turns", wait=30)
    matrix.write(dm, "Kim", "again", mentions=True)
    assert heard(dm, 3) == ["reply 1", "reply 2", "reply 4"]


def test_a_matrix_room_where_she_may_not_write_shows_in_the_status(server, persona, matrix):
    channel, group = matrix.connect(server, persona), matrix.group("Kim", "Lee")
    matrix.mute(group, "Kim", 50)
    matrix.write(group, "Kim", "hello?", mentions=True)
    eventually(lambda: "power level" in (channel.get()["reason"] or ""))
    matrix.mute(group, "Kim", 0)
    assert heard(group, 1) == ["reply 1"]


def test_a_sentence_that_begins_like_a_command_is_a_message():
    assert read_command("!forget it, I can't go on") is None
    assert read_command("/start over please") is None
    assert read_command("/START@Mira_bot ref7") == ("/", "start", "ref7", "Mira_bot")
    assert read_command("/link ABCD EFGH").argument == "ABCD EFGH"
