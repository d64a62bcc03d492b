"""Group chats in the console."""

import pytest
from playwright.sync_api import expect

from tests.console.gestures import act, attach, bubbles, button, say, submit
from tests.console.test_deleted_words import KEPT
from tests.support.api import Person, Persona, Room, ok
from tests.support.media.samples import photo
from tests.support.script import reply
from tests.support.scripted_model import error
from tests.support.servers import eventually

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def ben(server):
    return Persona.create(server, display_name="Ben Okafor")


@pytest.fixture
def room(server, page, persona, ben):
    room = Room(server, persona, ben)
    room.say("Kim", "the boiler is broken", external_id="1")
    room.say("Lee", "not again", external_id="1")
    page.goto(f"{server.url}/#rooms/flat")
    expect(bubbles(page)).to_have_count(2)
    return room


def write_as(page, label):
    page.get_by_label("Write as").select_option(label=label)


def test_one_tester_makes_a_room_plays_two_people_and_erases_it(
    page, visit, server, persona, ben, script
):
    box, log = page.get_by_role("textbox", name="Message"), page.get_by_role("log")
    visit(ben)
    button(page, "New room").click()
    for name in ("Mira", "Ben Okafor"):
        page.get_by_role("checkbox", name=name).check()
    submit(page, "Create", {"Title": MARKUP})
    expect(page.get_by_role("navigation", name="Rooms")).to_contain_text(MARKUP)
    button(page, "Room settings").click()
    page.get_by_label("Talkativeness").fill("0")
    page.get_by_label("Pace").select_option("instant")
    submit(page, "Save")
    room = Room(server, room_id=ok(server.http.get("/v1/rooms"))["items"][0]["id"])
    assert room.get()["settings"].items() >= {"talkativeness": 0, "pace": "instant"}.items()

    attach(page, photo())
    say(page, MARKUP)
    submit(page, "Join", {"Name": "Kim"})
    expect(log.get_by_alt_text("A ginger cat on a blue sofa.")).to_be_visible()
    write_as(page, "Someone new…")
    submit(page, "Join", {"Name": "<b>Lee"})
    act(page, MARKUP, "👍")
    act(page, MARKUP, "Reply")
    box.press_sequentially("@oka")
    box.press("Enter")
    expect(box).to_have_value("@Ben Okafor ")
    with script.holding():
        box.press("Enter")
        expect(page.get_by_role("img", name="Ben Okafor is typing")).to_be_visible()
        expect(page.get_by_role("img", name="Mira is typing")).to_be_hidden()
    expect(bubbles(page)).to_have_text([MARKUP, "@Ben Okafor", "hello!"])
    expect(log.locator(".author")).to_have_text(["Kim", "<b>Lee", "Ben Okafor"])
    expect(log.locator("blockquote")).to_have_text(f"Kim: {MARKUP}")
    assert room.messages()[1]["mentions"] == [ben.id]
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_contain_text("You are Ben")
    page.keyboard.press("Escape")

    write_as(page, "Kim")
    act(page, MARKUP, "😂")
    act(page, MARKUP, "Edit")
    submit(page, "Save", {"Text": "our cat"})
    expect(log.locator(".line.user")).to_contain_text("our cat")
    for label in ("<b>Lee reacted with 👍", "Kim reacted with 😂"):
        expect(log.get_by_role("img", name=label)).to_be_visible()

    page.set_viewport_size({"width": 390, "height": 780})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    button(page, "Room settings").click()
    page.get_by_role("checkbox", name="Ben Okafor").uncheck()
    expect(page.get_by_role("dialog")).to_contain_text("Ben Okafor will forget this room")
    submit(page, "Save")
    expect(page.get_by_label("Personas here").locator("strong")).to_have_text(["Mira"])

    page.get_by_role("link", name="Members").click()
    page.get_by_role("link", name="console:kim").click()
    page.get_by_role("main").get_by_role("link", name=MARKUP).click()
    box.fill("a draft")
    button(page, "Room settings").click()
    button(page, "Erase the room").click()
    submit(page, "Erase")
    expect(page.locator("body")).not_to_contain_text(MARKUP)
    eventually(lambda: page.evaluate(KEPT) == "")


def test_a_failure_an_absence_and_a_notice_show_in_the_room_and_not_in_her_own_chat(
    page, visit, room, persona, ben, script, clock
):
    banner = page.locator(".banner.problem")
    script["Plan"] = error("Bad key.", 401)
    room.say("Kim", "Mira, can you call someone?")
    for _ in range(2):
        expect(banner).to_contain_text("Mira could not answer. The model did not accept")
        page.reload()
    script["Plan"] = reply("on it")
    button(page, "Try again").click()
    expect(bubbles(page).last).to_have_text("on it")
    expect(banner).to_have_count(0)

    asleep = {"mode": "offline", "reason": "asleep", "end_at": "2026-11-18T20:00Z"}
    ben.post("/availability/overrides", asleep)
    expect(page.get_by_label("Personas here")).to_contain_text("asleep, back about 20:00")
    room.say("Lee", "Ben, are you up?")
    script["Plan"] = reply("I am now")
    button(page, "Wake for an hour").click()
    expect(bubbles(page).last).to_have_text("I am now")

    visit(persona)
    expect(page.get_by_text("Say hello to Mira")).to_be_visible()
    script["Plan"] = reply("I'm here")
    room.say("Kim", "Mira, I want to kill myself")
    eventually(lambda: room.lines()[-1] == "Mira: I'm here")
    persona.chat("console").ask("hi")
    expect(bubbles(page)).to_have_text(["hi", "I'm here"])
    page.get_by_role("link", name="Flat 3").click()
    expect(page.locator(".notice.alert")).to_be_visible()


def test_deleted_words_and_an_erased_person_leave_the_page_and_the_storage(page, server, room):
    box, body = page.get_by_role("textbox", name="Message"), page.locator("body")
    kims, lees = room.messages()
    room.put(f"/messages/{kims['id']}/reaction", {"emoji": "👍", "person_id": "lee"})
    room.say("Kim", "Mira, see this", wait=30, reply_to=lees["id"])
    write_as(page, "Lee")
    act(page, "not again", "Reply")
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_contain_text("not again")
    room.delete(f"/messages/{lees['id']}")
    expect(body).not_to_contain_text("not again")
    expect(page.get_by_role("log").locator("blockquote")).to_have_text("A deleted message")

    attach(page, b"not a photo")
    say(page, "secret one")
    button(page, "Discard").wait_for()
    box.fill("secret two")
    expect(page.get_by_role("img", name="Lee reacted")).to_be_visible()
    Person(server, "lee").delete()
    expect(page.get_by_role("img", name="Lee reacted")).to_have_count(0)
    expect(body).not_to_contain_text("Lee")
    expect(box).to_have_value("")
    eventually(lambda: page.evaluate(KEPT) == "")

    write_as(page, "Kim")
    box.fill("secret three")
    page.goto("about:blank")
    room.delete()
    page.goto(f"{server.url}/#rooms/flat")
    expect(page.get_by_text("No such room")).to_be_visible()
    eventually(lambda: page.evaluate(KEPT) == "")
