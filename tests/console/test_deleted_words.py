"""What is deleted on the server leaves the page, and the browser's storage."""

from playwright.sync_api import expect

from tests.console.gestures import act, attach, bubbles, button, say
from tests.support.api import Persona
from tests.support.memory import past
from tests.support.servers import eventually

KEPT = """async () => {
    const answer = (asked) => new Promise((done) => (asked.onsuccess = () => done(asked.result)));
    const database = await answer(indexedDB.open("offhours"));
    const files = database.transaction("files").objectStore("files");
    return [...Object.values(localStorage), ...(await answer(files.getAllKeys()))].join();
}"""


def test_quotes_and_dialogs_lose_a_deleted_messages_words(page, visit, persona):
    chat = persona.chat("console")
    lines = [past(f"line {number}", f"2023-05-07T12:{number:02}:00Z") for number in range(55)]
    chat.post("/history", {"messages": lines})
    ids = {message["text"]: message["id"] for message in chat.messages()}
    chat.send("as I said", wait=30, reply_to=ids["line 0"])
    visit(persona)

    far_back = page.get_by_role("log").locator("blockquote")
    expect(far_back).to_have_text("line 0")
    chat.patch(f"/messages/{ids['line 0']}", {"text": "reworded"})
    expect(far_back).to_have_text("reworded")
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    chat.delete(f"/messages/{ids['line 0']}")
    expect(far_back).to_have_text("A deleted message")
    expect(page.get_by_role("dialog")).to_have_count(0)

    act(page, "line 54", "Reply")
    page.reload()
    expect(page.locator(".composer")).to_contain_text("line 54")
    act(page, "line 54", "Edit")
    expect(page.get_by_label("Text")).to_have_value("line 54")
    persona.delete(f"/facts/{ids['line 54']}", conversation_id="console", erase=True)
    expect(page.locator("body")).not_to_contain_text("line 54")
    say(page, "never mind")
    expect(bubbles(page).nth(-2)).to_have_text("never mind")

    page.get_by_title("Profile").click()
    expect(page.get_by_role("dialog")).to_contain_text("Lisbon")
    persona.patch("", {"biography": "Mira restores old books in Porto."})
    expect(page.get_by_role("dialog")).to_contain_text("Porto")
    persona.delete()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_drafts_and_refused_messages_go_with_their_chat_and_no_other(page, visit, server, persona):
    box = page.get_by_role("textbox", name="Message")
    tom = Persona.create(server, display_name="Tom")

    def leave_words():
        persona.chat("console", user_name="Sam")
        attach(page, b"not a photo")
        say(page, "secret one")
        button(page, "Discard").wait_for()
        attach(page, b"nor this")
        box.fill("secret two")

    visit(tom)
    box.fill("for Tom")
    visit(persona)
    expect(page.get_by_text("Say hello to Mira")).to_be_visible()
    toms = page.evaluate(KEPT)
    leave_words()
    persona.chat("console").delete()
    expect(box).to_have_value("")
    expect(bubbles(page)).to_have_count(0)
    eventually(lambda: page.evaluate(KEPT) == toms)

    # What is written after an erasure stays, until another that comes while the page is closed.
    leave_words()
    page.reload()
    expect(page.get_by_text("secret one")).to_be_visible()
    say(page, "secret two")
    expect(button(page, "Discard")).to_have_count(2)
    page.goto("about:blank")
    persona.chat("console").delete()
    visit(persona)
    eventually(lambda: page.evaluate(KEPT) == toms)
    assert "for Tom" in toms

    page.goto("about:blank")
    tom.delete()
    visit(persona)
    eventually(lambda: page.evaluate(KEPT) == "")


def test_a_draft_goes_with_a_chat_whose_erasure_has_left_the_log(page, visit, start_server, clock):
    server = start_server(retention_days=1, learning=False)
    mira, tom = (Persona.create(server, display_name=name) for name in ("Mira", "Tom"))
    for persona, name in ((mira, "Mira"), (tom, "Tom")):
        persona.chat("console").ask("hi")
        page.goto("about:blank")
        visit(persona)
        say(page, "again")
        expect(bubbles(page)).to_have_count(4)
        page.get_by_role("textbox", name="Message").fill(f"for {name}")
    page.goto("about:blank")
    mira.chat("console").delete()
    clock.advance(days=2)
    server.restart()
    eventually(lambda: not mira.chat("console").events("conversation.erased"))

    visit(tom)
    eventually(lambda: "for Mira" not in page.evaluate(KEPT))
    expect(page.get_by_role("textbox", name="Message")).to_have_value("for Tom")
