from playwright.sync_api import expect

from tests.console.gestures import bubbles, button
from tests.support.exports import long_whatsapp, zipped


def choose(page, content):
    file = {"name": "chat", "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label("The export").set_input_files(file)
    button(page.get_by_role("dialog"), "Import").click()


def test_an_export_is_imported_once_its_questions_are_answered(page, visit, persona):
    visit(persona)
    page.get_by_role("main").get_by_role("button", name="Mira").click()
    button(page, "Import a chat").click()
    dialog = page.get_by_role("dialog")

    choose(page, b"a shopping list")
    expect(dialog.get_by_role("alert")).to_contain_text("holds no messages")
    choose(page, b"3/6/23, 21:25 - Kim: hello\n3/6/23, 21:26 - <b>Mum</b>: hello dear")
    dialog.get_by_label("Who is Mira?").select_option(label="<b>Mum</b> (1 message)")
    dialog.get_by_label("Which is right?").select_option(label="3/6/23 is 6 March 2023")
    button(dialog, "Import").click()

    expect(dialog.get_by_role("status")).to_have_text("2 imported, 0 already there.")
    expect(bubbles(page)).to_have_text(["hello", "hello dear"])
    (hers,) = persona.chat("console").messages("persona")
    assert hers["sent_at"] == "2023-03-06T21:26:00Z"


def test_a_long_import_into_a_users_conversation_shows_its_progress(page, visit, persona):
    chat = persona.chat("kim", timezone="Asia/Seoul")
    visit(persona, "conversations/kim/messages")
    button(page, "Settings, export and erasure").click()
    button(page, "Import a chat").click()
    dialog, held = page.get_by_role("dialog"), []
    page.route("**/history/imports/**", lambda route: held.append(route))

    choose(page, zipped({"_chat.txt": long_whatsapp(2000)}))
    dialog.get_by_label("Who is Mira?").select_option("Mira")
    with page.expect_request("**/history/imports/**"):
        button(dialog, "Import").click()

    expect(dialog.get_by_role("status")).to_contain_text("00 of 2,000 messages")
    expect(dialog.get_by_role("progressbar")).to_have_attribute("max", "2000")
    held[0].abort()
    page.unroute("**/history/imports/**")
    expect(dialog.get_by_role("status")).to_have_text("2,000 imported, 0 already there.")
    expect(bubbles(page).last).to_have_text("line 1999")
    assert chat.get("/relationship")["met_at"] == "2023-06-13T12:25:00Z"
