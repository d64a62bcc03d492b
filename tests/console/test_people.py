"""An operator finds a user and reads their conversations, which changes nothing."""

import json
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.console.gestures import bubbles, button, submit, tab_to
from tests.support.api import Person, Persona, ok
from tests.support.db.postgres import fetch_value, rows_by_table, tables_with
from tests.support.life import calling, follow_up
from tests.support.media.samples import photo
from tests.support.memory import add_fact, lesson, lessons, past
from tests.support.module_server import KEY, bearer
from tests.support.script import reply
from tests.support.scripted_model import Raw

MARKUP = '<img src=x onerror="throw 1"><b>'
WIDEST = "Math.max(...[...document.querySelectorAll('html, .sheet')].map(one => one.scrollWidth))"


@pytest.fixture
def zone():
    return "America/Chicago"


@pytest.fixture
def kim(server):
    return Person(server, "telegram:+1@a=b", name="Ким", timezone="Asia/Seoul")


@pytest.fixture
def web(persona, kim):
    return persona.chat("web:a+b", person_id=kim.id, persona_name="Luna")


def link(page, name):
    return page.get_by_role("main").get_by_role("link", name=name)


def entries(page):
    return page.locator(".entries strong")


def read(page, chat, view="messages"):
    page.goto(f"{chat.server.url}/#/{chat.persona.id}/conversations/{chat.id}/{view}")


def stored(server):
    """Every table but those that the server writes by itself as time passes."""
    server.settle()
    tables = rows_by_table(server.settings["database_url"])
    by_itself = ("pgqueuer", "activity", "visitors", "insights", "usage_days")
    return sorted(one for one in tables if not one[0].startswith(by_itself))


def test_reading_a_persons_chat_memories_and_traces_changes_no_row(
    page, server, persona, web, script, clock, go_quiet
):
    at = f"{clock.now() + timedelta(days=2):%Y-%m-%dT%H:%M}"
    script["Plan"] = calling(follow_up(at, user_asked=True))
    script["Lessons"] = lessons(lesson("Kim keeps a numbat."))
    web.send_file(photo(), "i keep a numbat")
    go_quiet()
    Persona.create(server, greeting="Hello there!").chat(person_id="lee")
    before, methods = stored(server), set()
    page.on("request", lambda sent: sent.url.endswith("/recall?") or methods.add(sent.method))

    page.goto(f"{server.url}/#people")
    expect(entries(page)).to_have_text(["lee", "Ким"])
    page.get_by_label("Search people").fill("ким")
    expect(entries(page)).to_have_text(["Ким"])
    page.reload()
    expect(page.get_by_label("Search people")).to_have_value("ким")
    link(page, "Ким").click()
    page.reload()
    expect(page.get_by_text("Asia/Seoul")).to_be_visible()
    link(page, web.id).click()
    page.reload()
    expect(page.get_by_role("heading", name="Ким and Luna")).to_be_visible()
    expect(bubbles(page)).to_have_text(web.texts())
    expect(page.get_by_role("log").locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_role("main").get_by_role("textbox")).to_have_count(0)
    expect(button(page, "Message actions")).to_have_count(0)
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_contain_text("Ким wrote at")
    expect(page.get_by_role("dialog")).to_contain_text("You are Luna")
    page.keyboard.press("Escape")

    link(page, "Memory").click()
    expect(page.locator(".fact", has_text="Kim keeps a numbat.")).to_contain_text("in this chat")
    expect(page.locator(".between")).to_contain_text("A text")
    expect(page.locator(".memory button:not(.chip)")).to_have_count(0)
    page.get_by_label("Search memories").fill("numbat")
    expect(page.get_by_text("Ким said")).to_be_visible()
    link(page, "Turns").click()
    page.get_by_role("button", name="Follow-up").click()
    expect(page.get_by_role("dialog")).to_contain_text("It is due at")
    page.keyboard.press("Escape")
    for view in ("Messages", "Turns"):
        read(page, persona.chat("never-used"), view.lower())
        expect(page.get_by_text(f"No {view.lower()}")).to_be_visible()
    page.goto(f"{server.url}/#/{persona.id}/chat")
    expect(page.get_by_text("Say hello to Mira")).to_be_visible()
    link(page, "Users").click()
    expect(entries(page)).to_have_text(["Ким"])

    assert (methods, web.get()["unread"]) == ({"GET"}, 1)
    assert stored(server) == before


def test_a_chat_with_no_person_is_found_paged_and_followed(page, visit, persona, script):
    for number in range(55):
        persona.chat(f"u{number}", pace="instant")
    chat = persona.chat("telegram:123", user_name=MARKUP)
    old = [past(f"old {n}", f"2023-05-07T12:{n:02}:00Z") for n in range(60)]
    chat.post("/history", {"messages": old})
    visit(persona, "conversations")
    expect(entries(page)).to_have_count(50)
    button(page, "Show more").click()
    expect(entries(page)).to_have_count(56)
    expect(button(page, "Show more")).to_be_hidden()
    page.get_by_label("Search conversations").fill("<IMG")
    expect(entries(page)).to_have_text([MARKUP])
    link(page, "telegram:123").click()
    expect(bubbles(page)).to_have_count(50)
    button(page, "Earlier messages").click()
    expect(bubbles(page)).to_have_count(60)

    persona.chat("console").ask("not theirs")
    script["Plan"] = reply("so <i>nice</i>")
    first = chat.send(MARKUP, wait=30)
    expect(bubbles(page)).to_have_text([*(one["text"] for one in old), MARKUP, "so <i>nice</i>"])
    script["Plan"] = reply("again")
    chat.post(f"/turns/{first['turn']['id']}/regenerate", wait=30)
    expect(bubbles(page).last).to_have_text("again")
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    chat.patch(f"/messages/{first['message']['id']}", {"text": "edited"})
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(bubbles(page).nth(60)).to_have_text("edited")

    link(page, "Turns").click()
    script["Plan"] = Raw(401, {"error": {"message": "Bad key."}})
    chat.send("anyone?")
    page.get_by_role("button", name="failed").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("did not accept the server's key")
    page.keyboard.press("Escape")

    button(page, "Settings, export and erasure").click()
    with page.expect_download() as download:
        button(page, "Export").click()
    assert json.loads(download.value.path().read_text())["conversation_id"] == chat.id
    button(page, "Settings, export and erasure").click()
    button(page, "Erase").click()
    submit(page, "Erase")
    expect(page.get_by_label("Search conversations")).to_have_value("<IMG")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    assert (chat.texts(), persona.chat("console").texts("user")) == ([], ["not theirs"])


def test_a_person_is_edited_linked_exported_and_erased(page, server, persona, kim, web):
    web.ask("i keep a numbat")
    page.goto(f"{server.url}/#people/{kim.id}")
    button(page, "Edit").click()
    page.get_by_label("Time zone").select_option("")
    kim.put("", {"minor": True})
    page.get_by_label("Budget").fill("5000")
    submit(page, "Save", {"Name": MARKUP, "Language": "ko"})
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page.get_by_text("5,000 tokens a day")).to_be_visible()
    saved = [kim.get()[name] for name in ("timezone", "language", "minor", "budget")]
    assert saved == [None, "ko", True, {"tokens_per_day": 5000}]
    button(page, "Edit").click()
    page.get_by_label("Budget").fill("1e13")
    button(page, "Save").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Budget, in tokens")
    page.get_by_label("Budget").fill("")
    page.get_by_label("Minor").select_option("No")
    submit(page, "Save")
    assert (kim.get()["budget"], kim.get()["minor"]) == (None, False)

    button(page, "Link code").click()
    code = page.get_by_role("textbox", name="Code").input_value()
    assert persona.chat("phone").post("/link", {"code": code})["settings"]["person_id"] == kim.id
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        button(page, "Export").click()
    assert len(json.loads(download.value.path().read_text())["conversations"]) == 2

    button(page, "Erase").click()
    submit(page, "Cancel")
    assert tables_with(server, "numbat")
    button(page, "Erase").click()
    submit(page, "Erase")
    expect(page.get_by_text("There are no people yet")).to_be_visible()
    assert tables_with(server, "numbat") == set()


def test_what_is_erased_elsewhere_leaves_the_screen(page, server, persona, kim, web):
    phone = persona.chat("phone", person_id=kim.id)
    add_fact(persona, "Kim has a wombat.", "phone")
    told = phone.send("a numbat", wait=30)["message"]
    web.ask("hi")
    read(page, web)
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_contain_text("a numbat")
    phone.delete(f"/messages/{told['id']}")
    expect(page.get_by_role("dialog")).to_be_hidden()
    link(page, "Memory").click()
    expect(page.get_by_text("Kim has a wombat.")).to_be_visible()
    phone.delete()
    expect(page.get_by_text("Kim has a wombat.")).to_be_hidden()

    link(page, "Messages").click()
    expect(bubbles(page)).to_have_count(2)
    kim.delete()
    expect(page.get_by_text("No messages")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("Ким")

    page.goto(f"{server.url}/#people/{Person(server, 'lee', name='Lee').id}")
    button(page, "Edit").click()
    page.get_by_role("textbox", name="Name").fill("Leo")
    Person(server, "lee").delete()
    button(page, "Save").click()
    expect(page.get_by_text("This person has been erased.")).to_be_visible()
    assert ok(server.http.get("/v1/people"))["items"] == []


def test_an_erasure_under_way_and_an_address_that_names_nothing_are_explained(
    page, server, persona, kim
):
    fetch_value(server.settings["database_url"], "UPDATE offhours.people SET erasing = '{}'")
    page.goto(f"{server.url}/#people/{kim.id}")
    expect(page.get_by_role("heading", name="Being erased")).to_be_visible()
    kim.delete()
    expect(page.get_by_text("No such person")).to_be_visible()
    for id_ in ("nobody", "..", "%", "a%2Fexport", "김 민수"):
        page.goto(f"{server.url}/#/nobody/conversations/{id_}")
        expect(page.get_by_text("Its persona is gone")).to_be_visible()
        page.goto(f"{server.url}/#people/{id_}")
        expect(page.get_by_text("No such person")).to_be_visible()
    read(page, persona.chat(".."))
    expect(page.get_by_text("That is not an id.")).to_be_visible()


def test_a_limited_key_sees_its_part_beside_a_tab_that_sees_all(page, start_server):
    server = start_server(api_keys=KEY)
    server.http.headers.update(bearer(KEY))
    mira, tom = Persona.create(server), Persona.create(server, display_name="Tom")
    web, toms = mira.chat("web", person_id="kim"), tom.chat("web", person_id="kim")
    tom.chat("other", person_id="lee")
    made = {"name": "support", "scopes": ["read"], "persona_ids": [mira.id]}
    whole = page.context.new_page()
    read(whole, toms)
    submit(whole, "Unlock", {"API key": KEY})
    expect(whole.get_by_text("No messages")).to_be_visible()
    page.goto(f"{server.url}/#people")
    submit(page, "Unlock", {"API key": ok(server.http.post("/v1/keys", json=made))["key"]})
    expect(entries(page)).to_have_text(["kim"])
    link(page, "kim").click()
    expect(entries(page)).to_have_text(["Mira"])
    button(page, "Edit").click()
    button(page, "Save").click()
    expect(page.get_by_text("This key may not do that.")).to_be_visible()
    submit(page, "Cancel")
    link(page, "Mira").click()
    toms.ask("to tom")
    expect(bubbles(whole)).to_have_text(["to tom", "hello!"])
    server.restart().http.headers.update(bearer(KEY))
    web.ask("to mira")
    expect(bubbles(page)).to_have_text(["to mira", "hello!"])
    read(page, toms)
    expect(page.get_by_text("No such conversation")).to_be_visible()


def test_the_pages_fit_a_small_phone_and_need_no_pointer(page, server, persona):
    long = Person(server, "p" * 128, name="W" * 200)
    persona.chat("c" * 128, person_id=long.id).ask("hi")
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(f"{server.url}/#/")
    for target in (
        page.get_by_role("link", name="People"),
        link(page, "WWW"),
        link(page, "Mira"),
        link(page, "Turns"),
        link(page, "Memory"),
        link(page, "Messages"),
        page.get_by_title("Why this reply?"),
    ):
        tab_to(page, target)
        assert page.evaluate(WIDEST) == 320
        page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Why this reply")).to_be_visible()


def test_the_consoles_own_chat_can_clear_minor_for_its_person(page, visit, persona, kim):
    persona.chat("console", person_id=kim.id, minor=True)
    visit(persona)
    button(page, "I am an adult").click()
    expect(button(page, "I am an adult")).to_be_hidden()
    assert not kim.get()["minor"]
