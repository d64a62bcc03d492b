from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.console.gestures import act, attach, bubbles, button, say, submit
from tests.support.api import Persona
from tests.support.life import calling, follow_up
from tests.support.media.samples import photo
from tests.support.script import reply
from tests.support.servers import eventually


@pytest.fixture
def chat(persona):
    return persona.chat("console")


def is_sending(url):
    return url.rstrip("?").endswith("/console/messages")


@pytest.mark.parametrize("fault", ["stalls", "never leaves", "loses its answer"])
def test_a_send_is_neither_lost_nor_doubled_by_a_fault_and_a_reload(page, visit, chat, fault):
    def intercept(route):
        if fault == "loses its answer":
            route.fetch()
        if fault != "stalls":
            route.abort()

    page.route(is_sending, intercept)
    visit(chat.persona)
    attach(page, photo())
    with page.expect_request(lambda request: is_sending(request.url)):
        say(page, "one")
    say(page, "two")
    for _ in range(2):
        expect(bubbles(page).filter(has_not_text="hello!")).to_have_text(["one", "two"])
        expect(page.get_by_role("img", name="Sending").last).to_be_visible()
        page.reload()

    page.unroute_all(behavior="ignoreErrors")
    page.reload()

    expect(bubbles(page).filter(has_not_text="hello!")).to_have_text(["one", "two"])
    expect(page.get_by_role("img", name="Sending")).to_have_count(0)
    assert [(m["text"], len(m["attachments"])) for m in chat.messages("user")] == [
        ("one", 1),
        ("two", 0),
    ]


def test_a_draft_outlives_the_page_and_a_refused_message_can_be_taken_back(page, visit, chat):
    visit(chat.persona)
    box = page.get_by_role("textbox", name="Message")
    attach(page, b"not a photo")
    box.fill("look")
    page.reload()
    expect(box).to_have_value("look")
    box.press("Enter")
    expect(page.get_by_text("Only photos and voice notes")).to_be_visible()

    button(page, "Edit").click()
    button(page, "Remove the file").click()
    box.press("Enter")
    expect(bubbles(page)).to_have_text(["look", "hello!"])


def test_a_photo_and_a_recorded_voice_note_are_shown(page, visit, chat):
    visit(chat.persona)
    attach(page, photo("HEIF"))
    button(page, "Send").click()
    expect(page.get_by_alt_text("ginger cat")).to_have_js_property("naturalHeight", 64)

    button(page, "Record a voice note").click()
    button(page, "Stop recording").wait_for()
    page.wait_for_timeout(600)
    button(page, "Stop recording").click()
    button(page, "Remove the file").wait_for()
    button(page, "Send").click()
    expect(page.get_by_role("log")).to_contain_text("I passed my driving test.")


def test_seven_tabs_share_one_stream_and_each_sees_every_change(page, visit, chat, script):
    visit(chat.persona)
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(page.url)
        expect(tab.get_by_text("Say hello to Mira")).to_be_visible()
    tabs.pop().close()  # It was the one that read the stream.
    other = tabs[0]

    say(page, "helo")
    expect(bubbles(other)).to_have_text(["helo", "hello!"])
    act(page, "helo", "Edit")
    submit(page, "Save", {"Text": "hello"})
    act(page, "hello!", "❤️")
    expect(other.get_by_role("img", name="You reacted with ❤️")).to_be_visible()
    act(page, "hello!", "Reply")
    say(page, "same to you")
    expect(other.locator("blockquote")).to_have_text("hello!")
    expect(bubbles(page)).to_have_count(4)
    script["Plan"] = reply("cheers")
    act(page, "hello!", "Regenerate")
    submit(page, "Regenerate", {"Hint": "be brief"})
    expect(bubbles(other)).to_have_text(["hello", "hello!", "same to you", "cheers"])
    chat.delete(f"/messages/{chat.messages()[1]['id']}")
    expect(other.locator("blockquote")).to_have_text("A deleted message")
    act(page, "hello", "Delete")
    submit(page, "Delete")
    expect(bubbles(other)).to_have_text(["same to you", "cheers"])

    page.get_by_title("Profile").click()
    button(page, "Erase this chat").click()
    submit(page, "Erase")
    for tab in (page, *tabs):
        expect(bubbles(tab)).to_have_count(0)
    chat.persona.delete()
    expect(other.get_by_text("Nobody lives here yet")).to_be_visible()


def test_without_locks_it_polls(page, visit, chat):
    page.add_init_script("delete Navigator.prototype.locks")
    visit(chat.persona)
    say(page, "hi")
    expect(bubbles(page)).to_have_text(["hi", "hello!"])


def test_another_personas_reply_is_marked_until_it_is_read(page, visit, server, chat):
    tom = Persona.create(server, display_name="Tom")
    visit(chat.persona)
    expect(page.get_by_text("Say hello to Mira")).to_be_visible()
    tom.chat("console").ask("hi")
    tom.chat("someone-else").ask("hi")
    expect(page.get_by_role("img", name="1 unread")).to_be_visible()
    page.reload()
    expect(page).to_have_title("(1) Mira · Offhours")
    page.get_by_role("link", name="Tom").click()
    expect(page).to_have_title("Tom · Offhours")


def test_a_reply_can_be_selected_and_a_quicker_pace_brings_it(page, visit, chat, script):
    script["Plan"] = reply("select these words")
    chat.put("", {"pace": "realistic"})
    visit(chat.persona)
    say(page, "hi")
    expect(page.get_by_role("img", name="Sent")).to_be_visible()
    page.get_by_label("Pace").select_option("instant")

    box = page.get_by_text("select these words").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + 8, steps=4)
    page.mouse.up()
    assert "these" in page.evaluate("getSelection().toString()")


@pytest.mark.parametrize("zone", ["America/Los_Angeles"])
def test_the_prompt_has_the_users_own_time(page, visit, chat, script):
    visit(chat.persona)
    say(page, "hi")
    expect(bubbles(page)).to_have_count(2)
    assert "For the user it is" in script.last_prompt()
    assert chat.get()["settings"]["timezone"] == "America/Los_Angeles"


def test_a_deferred_replys_trace_has_its_reason_times_and_tool_call(
    page, visit, chat, script, clock
):
    clock.set((clock.now() + timedelta(days=1)).replace(hour=18, minute=10, second=0))
    back = (clock.now() + timedelta(days=1)).replace(minute=30)
    script["Plan"] = calling(follow_up(f"{back + timedelta(days=1):%Y-%m-%dT%H:%M}"), text="back")
    chat.persona.override("offline", reason="Trip to Napoli", end_at=back.isoformat())
    page.set_viewport_size({"width": 390, "height": 600})
    visit(chat.persona)
    say(page, "hi")
    expect(page.locator(".banner.away")).to_contain_text(
        "away · Trip to Napoli, back about 18:30 tomorrow. Your message is waiting."
    )
    clock.set(back)
    eventually(lambda: chat.events("turn.completed"))
    page.reload()

    page.get_by_title("Why this reply?").click()
    trace = page.get_by_role("dialog")
    for text in ("had to wait: Trip to Napoli", "18:10 yesterday", "went at 18:30", "follow_up"):
        expect(trace).to_contain_text(text)
    trace.locator(".quote").last.scroll_into_view_if_needed()
    expect(button(trace, "Close")).to_be_in_viewport(ratio=1)


def test_the_editor_changes_the_persona_and_names_a_field_by_its_label(page, visit, persona):
    visit(persona)
    page.get_by_title("Profile").click()
    button(page, "Edit").click()
    page.get_by_role("textbox", name="Name").fill(" ")
    button(page, "Save").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text("“Name” cannot be empty.")
    fields = {"Name": "Mina", "Biography": "Mina is a florist.", "Rules": "Never flirt."}
    submit(page, "Save", fields | {"Voice": "dry", "Sample texts": "hm\nno", "Greeting": "oh, you"})

    expect(page.get_by_title("Profile")).to_contain_text("Mina")
    saved = persona.get()
    assert [saved[name] for name in ("biography", "rules", "greeting", "voice")] == [
        *("Mina is a florist.", "Never flirt.", "oh, you"),
        {"style": "dry", "samples": ["hm", "no"]},
    ]


def test_the_microphone_always_goes_off_and_a_voice_note_plays_on(page, visit, chat):
    page.add_init_script("""
        window.tracks = [];
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (wanted) => {
            await new Promise((resolve) => setTimeout(resolve, 300));
            const stream = await open(wanted);
            tracks.push(...stream.getTracks());
            return stream;
        };
    """)
    visit(chat.persona)
    button(page, "Record a voice note").dblclick()
    page.keyboard.press("Enter")
    button(page, "Stop recording").wait_for()
    page.wait_for_timeout(600)
    button(page, "Stop recording").dblclick()
    button(page, "Remove the file").wait_for()
    assert page.evaluate("tracks.map((track) => track.readyState)") == ["ended"]

    # It is playing before it has been sent, and through being heard, read and answered.
    held = []
    page.route(is_sending, lambda route: held.append(route), times=1)
    with page.expect_request(lambda request: is_sending(request.url)):
        button(page, "Send").click()
    note = page.get_by_role("log").locator("audio")
    note.evaluate("(audio) => ((audio.loop = true), audio.play())")
    held[0].continue_()
    expect(bubbles(page)).to_have_text(["hello!"])
    expect(page.get_by_role("img", name="Read")).to_be_visible()
    expect(note).to_have_js_property("paused", False)

    button(page, "Record a voice note").click()
    page.get_by_role("link", name="Life").click()
    eventually(lambda: page.evaluate("tracks.map((track) => track.readyState)") == ["ended"] * 2)


def test_the_editor_sets_defaults_and_the_chat_its_own_pace_and_name(page, visit, chat):
    visit(chat.persona)
    page.get_by_title("Profile").click()
    button(page, "Edit").click()
    editor = page.get_by_role("dialog")
    for label, choice in {
        "Pace": "Realistic",
        "Writes first": "Yes",
        "Sets reminders": "No",
    }.items():
        editor.get_by_label(label).select_option(choice)
    submit(page, "Save")
    defaults = {"pace": "realistic", "proactive": {"enabled": True}, "follow_ups": False}
    assert chat.persona.get()["settings"] == defaults

    pace = page.get_by_label("Pace in this chat")
    expect(pace).to_have_value("realistic")
    pace.select_option("instant")
    button(page, "Give your name").click()
    submit(page, "Save", {"Your name": "Sam"})
    settings = chat.get()["settings"]
    assert (settings["user_name"], settings["pace"]) == ("Sam", "instant")
    assert chat.persona.get()["settings"] == defaults
