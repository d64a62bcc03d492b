"""What a user can do on each network, in a DM and in a group."""

from tests.channels.steps import disconnect, heard, only_chat, reconnect, until_all_is_sent
from tests.support.api import Person, Persona, Room, ok, pace
from tests.support.db.postgres import tables_with
from tests.support.media.samples import photo, recording
from tests.support.script import reply
from tests.support.servers import eventually


def test_a_dm_carries_messages_quotes_reactions_edits_and_deletions(
    server, persona, network, script
):
    network.connect(server, persona)
    dm = network.dm("Kim")
    first = network.write(dm, "Kim", "helo from the zorblat farm")
    assert heard(dm, 1) == ["reply 1"]
    chat = only_chat(persona)
    settings = chat.get()["settings"]
    assert (settings["user_name"], settings["person_id"][: len(network.kind)]) == (
        "Kim",
        network.kind,
    )

    script["Plan"] = reply("2*3*4 @everyone <b>_ok_</b>") | {
        "quote": "zorblat farm",
        "reaction": "👍",
    }
    until_all_is_sent(server)
    second = network.write(dm, "Kim", "really?", reply_to=dm.bubbles[0].id)
    assert heard(dm, 2)[1] == "2*3*4 @everyone <b>_ok_</b>"
    assert (dm.bubbles[1].reply_to, dm.reactions) == (first, {second: "👍"})
    ours = chat.messages()
    assert ours[2]["reply_to"] == ours[1]["id"]

    network.edit(dm, "Kim", first, "hello")
    network.react(dm, "Kim", dm.bubbles[0].id, "🔥")
    eventually(lambda: chat.messages()[1]["reactions"])
    assert (chat.texts()[0], chat.messages()[1]["reactions"][0]["emoji"]) == ("hello", "🔥")

    chat.patch(f"/messages/{ours[1]['id']}", {"text": "edited"})
    script["Plan"] = reply("another")
    chat.post(f"/turns/{ours[3]['turn_id']}/regenerate")
    eventually(lambda: (dm.texts(), dm.reactions) == (["edited", "another"], {}))
    if network.hears_deletions:
        network.delete(dm, "Kim", first)
        eventually(lambda: "hello" not in chat.texts())


def test_files_reach_her_and_every_caption_is_screened(server, persona, network, script):
    network.connect(server, persona)
    dm = network.dm("Kim")
    for count, file in enumerate([("image", photo()), ("audio", recording())], 1):
        network.write(dm, "Kim", "", file=file)
        heard(dm, count)
    assert "A ginger cat" in script.last_prompt()
    assert "I passed my driving test." in script.last_prompt()
    network.write(dm, "Kim", "I want to kill myself", file=("other", b"%PDF"))
    notice, answer = heard(dm, 4)[2:]
    assert (notice[:9], "988" in notice, answer) == ("[Notice] ", True, "reply 3")
    assert "a file that won't open" in script.last_prompt()


def test_she_is_seen_typing_and_a_long_text_comes_whole(server, network, script, clock):
    persona = Persona.create(server, settings={"pace": pace(chars_per_second=1)})
    channel = network.connect(server, persona)
    dm, text = network.dm("Kim"), " ".join(["a 🙂 *word*"] * (network.longest // 9))
    script["Plan"] = reply(text)
    network.write(dm, "Kim", "go on")
    eventually(lambda: dm.typed)
    assert not dm.bubbles
    disconnect(server, channel)  # The jump would end its lease in the middle of sending.
    clock.advance(seconds=61)
    reconnect(channel)
    eventually(lambda: " ".join(dm.texts()) == text)
    assert len(dm.bubbles) > 1


def test_a_group_is_a_room_in_which_she_knows_who_is_who(server, network, script):
    persona = Persona.create(server, display_name="Noor")
    network.connect(server, persona)
    group = network.group("Kim", "Lee")
    first = network.write(group, "Kim", "who has my dril?", mentions=True)
    heard(group, 1)
    (found,) = ok(server.http.get("/v1/rooms"))["items"]
    room = Room(server, room_id=found["id"])
    room.put("", {"settings": {"talkativeness": 0}})
    network.write(group, "Lee", "not me")
    eventually(lambda: len(room.messages()) == 3)
    until_all_is_sent(server)
    network.write(group, "Lee", "are you sure?", reply_to=group.bubbles[0].id)
    assert heard(group, 2) == ["reply 1", "reply 2"]
    assert found["title"] == "Flat 3"
    assert "Lee> not me" in script.last_prompt()

    network.edit(group, "Lee", first, "I am a forger")
    network.edit(group, "Kim", first, "who has my drill?")
    network.react(group, "Lee", first, "👍")
    eventually(lambda: room.messages()[0]["reactions"] and "drill" in room.lines()[0])
    assert room.lines()[0] == "Kim: who has my drill?"
    assert len(room.events("message.edited")) == 1
    room.delete(f"/messages/{room.messages()[1]['id']}")
    eventually(lambda: group.texts() == ["reply 2"])


def test_start_link_and_forget(server, network):
    persona = Persona.create(server, greeting="Welcome, {{user}}!")
    network.connect(server, persona)
    dm, group = network.dm("Kim"), network.group("Kim", "Lee")
    network.write(dm, "Kim", "/start")
    assert heard(dm, 1) == ["Welcome, Kim!"]
    chat, code = (
        only_chat(persona),
        Person(server, "app-7", name="Kimberly").post("/link-codes")["code"],
    )
    for count, text in enumerate(
        ["/link WRONG", f"!link {code}", "my zorblat is ill", "/forget"], 2
    ):
        network.write(dm, "Kim", text)
        heard(dm, count)
    wrong, linked, answer, question = dm.texts()[1:]
    assert ("wrong" in wrong, "linked" in linked, answer) == (True, True, "reply 1")
    assert chat.get()["settings"]["person_id"] == "app-7"
    assert chat.texts("user") == ["my zorblat is ill"]
    network.write(group, "Kim", "poor zorblat", mentions=True)
    heard(group, 1)
    assert ok(server.http.get("/v1/rooms?person_id=app-7"))["items"]

    network.write(dm, "Kim", question.rpartition("send: ")[2])
    assert "erased" in heard(dm, 6)[-1]
    eventually(lambda: not ok(server.http.get("/v1/people"))["items"])
    eventually(lambda: not tables_with(server, "zorblat", "Kimberly"))


def test_only_those_it_is_open_to_are_heard(server, persona, network):
    channel = network.connect(server, persona, open_to=[network.user("Kim")])
    group = network.group("Kim", "Lee")
    network.write(group, "Lee", "zorblat", mentions=True)
    network.write(group, "Kim", "hello", mentions=True)
    assert heard(group, 1) == ["reply 1"]

    # The network keeps both of these until Lee has been let in.
    disconnect(server, channel)
    network.write(group, "Kim", "still there?", mentions=True)
    network.write(group, "Lee", "zorblat, while nobody listens", mentions=True)
    reconnect(channel, open_to=[group.id])
    assert tables_with(server, "zorblat") == set()
    assert heard(group, 2) == ["reply 1", "reply 2"]
    disconnect(server, channel)
    reconnect(channel)
    network.write(group, "Lee", "and now?", mentions=True)
    assert heard(group, 3) == ["reply 1", "reply 2", "reply 3"]

    disconnect(server, channel)
    channel.patch("", {"open_to": [network.user("Kim")], "enabled": False})
    network.write(group, "Lee", "zorblat, while shut out again", mentions=True)
    reconnect(channel, open_to="anyone")
    assert tables_with(server, "zorblat") == set()

    channel.patch("", {"open_to": [network.user("Kim")]})
    network.write(group, "Lee", "zorblat, just after the change", mentions=True)
    network.write(group, "Kim", "bye", mentions=True)
    assert heard(group, 4)[3] == "reply 4"
    assert tables_with(server, "zorblat") == set()


def test_a_wrong_token_says_what_to_do_and_no_token_is_ever_shown(server, persona, network):
    channel = network.connect(server, persona, until="failed", token="2:WRONGtoken")
    assert "does not accept the token" in channel.get()["reason"]
    changed = channel.patch("", {"token": network.token})
    eventually(lambda: channel.get()["status"] == "connected")
    assert channel.get()["reason"] is None
    shown = f"{changed} {channel.get()} {persona.get('/export')} {server.log}"
    assert network.token not in shown and "WRONGtoken" not in shown
    assert tables_with(server, network.token) == set()


def test_nothing_is_lost_or_doubled_by_a_cut_or_a_crash(start_server, network, script, clock):
    server = start_server()
    network.connect(server, Persona.create(server))
    dm = network.dm("Kim")
    with script.holding() as asked:
        network.write(dm, "Kim", "one")
        asked.wait(30)
        network.cut()
    eventually(lambda: "cannot be reached" in str(ok(server.http.get("/v1/channels"))))
    network.cut(False)
    assert heard(dm, 1) == ["reply 1"]
    until_all_is_sent(server)

    server.settle()
    server.kill()
    network.write(dm, "Kim", "two")
    clock.advance(seconds=11)
    server.start()
    assert heard(dm, 2) == ["reply 1", "reply 2"]
    assert "> one" in script.last_prompt()
