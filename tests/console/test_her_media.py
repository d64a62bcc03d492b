"""Her album, photos, voice notes and tools in the console."""

from playwright.sync_api import expect

from tests.console.gestures import act, button, say, submit
from tests.mcp_tools.conftest import Town
from tests.support.api import Persona, Room
from tests.support.life import calling
from tests.support.media.samples import photo
from tests.support.media.speech import VOICE, speech_server
from tests.support.media.whisper import heard
from tests.support.script import in_order, reply, send_photo, send_voice_note

FERRY = "Me on the <b>ferry</b> at sunset"
WORDS = "Good morning! I am walking to the market to buy some apples."


def from_profile(page, label):
    page.get_by_title("Profile").click()
    button(page.get_by_role("dialog"), label).click()


def add_to_album(page, content, description):
    with page.expect_file_chooser() as chooser:
        button(page, "Add a photo").click()
    chooser.value.set_files({"name": "a", "mimeType": "image/jpeg", "buffer": content})
    page.get_by_label("What it shows").fill(description)
    button(page, "Add").click()


def test_her_photos_and_a_real_voice_note_arrive(
    page, visit, start_server, model, script, tmp_path
):
    log = page.get_by_role("log")

    def expect_all_three():
        expect(log.get_by_alt_text(FERRY)).to_have_js_property("naturalHeight", 64)
        expect(log.get_by_alt_text("violin")).to_have_js_property("naturalHeight", 8)
        expect(log.locator("audio")).to_have_js_property("readyState", 4)
        assert 2 < log.locator("audio").evaluate("audio => audio.duration") < 10
        expect(log.locator("figcaption")).to_have_text(WORDS)
        expect(log.get_by_text("AI-made")).to_have_count(2)
        expect(log.get_by_text("Chosen by an AI")).to_have_count(1)

    with speech_server(tmp_path) as speech:
        persona = Persona.create(start_server(**speech, image_base_url=model.url))
        chat = persona.chat("console")
        visit(persona)
        from_profile(page, "Edit")
        submit(page, "Save", {"Speaks as": VOICE})
        from_profile(page, "Album")
        add_to_album(page, photo(), FERRY)
        expect(page.get_by_alt_text(FERRY)).to_have_js_property("naturalHeight", 64)
        page.keyboard.press("Escape")
        calls = [
            send_photo("on the ferry at sunset"),
            send_photo("a broken violin"),
            send_voice_note(WORDS),
        ]
        for count, call in enumerate(calls, 1):
            script["Plan"] = calling(call, text=f"here is number {count}")
            say(page, "go on")
            expect(log.locator("figure")).to_have_count(count)
    expect_all_three()
    page.reload()
    expect_all_three()

    words = heard(chat.file_of(chat.messages()[-1]))
    assert len({"morning", "walking", "market", "buy", "apples"} & {*words.split()}) >= 4, words

    log.locator("audio").press("Space")
    expect(log.locator("audio")).to_have_js_property("paused", False)
    button(log, WORDS).click()
    expect(page.get_by_role("dialog")).to_contain_text("send_voice_note")
    page.keyboard.press("Escape")
    script["Plan"] = reply("never mind")
    act(page, WORDS, "Regenerate")
    submit(page, "Regenerate")
    expect(log).to_contain_text("never mind")
    expect(log.locator("audio")).to_have_count(0)


def test_an_album_photo_is_added_sent_in_a_room_and_deleted(page, visit, server, persona, script):
    visit(persona)
    from_profile(page, "Album")
    add_to_album(page, b"not a photo", FERRY)
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("image")
    button(page, "Cancel").click()
    add_to_album(page, photo("HEIF"), FERRY)
    expect(page.get_by_alt_text(FERRY)).to_have_js_property("naturalHeight", 64)
    page.keyboard.press("Escape")

    room, log = Room(server, persona), page.get_by_role("log")
    page.goto(f"{server.url}/#rooms/flat")
    script["Plan"] = calling(send_photo("on the ferry at sunset"))
    room.say("Kim", "show us", wait=30, mentions=[persona.id])
    expect(log.get_by_alt_text(FERRY)).to_have_js_property("naturalHeight", 64)
    button(log.locator(".line", has=page.locator("figure")), "Message actions").click()
    button(page, "Delete").click()
    submit(page, "Delete")
    expect(log.locator("figure")).to_have_count(0)

    visit(persona)
    from_profile(page, "Album")
    button(page, "Delete this photo").click()
    button(page, "Delete").click()
    expect(page.get_by_text("There are no photos yet.")).to_be_visible()
    assert persona.all("/album") == []


def test_the_editor_grants_a_tool_and_loses_nothing_and_the_trace_has_its_answer(
    page, visit, start_server, script, tmp_path
):
    down = {"server": "missing", "tools": ["lookup"]}
    persona = Persona.create(
        start_server(**Town(tmp_path).settings),
        voice={"style": "dry", "speech": "amy"},
        mcp=[down],
        settings={"pace": "instant", "media": {"photos_per_day": 2}},
    )
    visit(persona)
    from_profile(page, "Edit")
    expect(page.get_by_role("group", name="missing")).to_contain_text("Its server")
    page.get_by_role("checkbox", name="weather").check()
    page.get_by_label("Voice notes a day").fill("0")
    submit(page, "Save", {"Sample texts": "hm"})
    saved = persona.get()
    assert saved["voice"] == {"style": "dry", "samples": ["hm"], "speech": "amy"}
    assert saved["mcp"] == [down, {"server": "town", "tools": ["weather"]}]
    assert saved["settings"]["media"] == {"photos_per_day": 2, "voice_notes_per_day": 0}

    calls = [{"name": "weather", "arguments": {"city": city}} for city in ("<i>Oslo", "Atlantis")]
    script["Plan"] = in_order(calling(*calls), reply("take a coat"))
    say(page, "weather?")
    page.get_by_text("take a coat").click()
    found = page.get_by_role("listitem").filter(has_text="weather · ")
    expect(found).to_contain_text(["donecity: <i>OsloSleet in <i>Oslo", "failedcity: Atlantis"])
    page.keyboard.press("Escape")

    from_profile(page, "Edit")
    page.get_by_role("checkbox", name="lookup").uncheck()
    submit(page, "Save", {"Speaks as": ""})
    assert persona.get()["voice"] == {"style": "dry", "samples": ["hm"]}
    assert persona.get()["mcp"] == saved["mcp"][1:]
