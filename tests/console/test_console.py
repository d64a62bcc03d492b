import json
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.console.gestures import bubbles, button, drop, say, submit, tab_to
from tests.support.api import Persona, when
from tests.support.memory import add_fact, memories, past
from tests.support.script import reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually


def test_create_from_a_seed_then_delete(page, server, script):
    page.goto(server.url)
    button(page, "Create a persona").click()
    with script.holding("Facts"):
        with script.holding("Biography"):
            submit(page, "Create", {"Name": "Mira", "Who are they?": "She mends books."})
            expect(page.get_by_text("Step 1 of 2")).to_be_visible()
        expect(page.get_by_text("Mira grew up by the sea.")).to_be_visible()
    expect(page.get_by_text("Say hello to Mira")).to_be_visible()

    page.get_by_title("Profile").click()
    button(page, "Delete persona").click()
    submit(page, "Delete")
    expect(page.get_by_text("Nobody lives here yet")).to_be_visible()


def test_a_message_is_read_then_answered_and_survives_a_reload(page, visit, persona, script):
    script["Plan"] = reply("oh hi", "how are you?")
    visit(persona)
    read, typing = (page.get_by_role("img", name=name) for name in ("Read", "Mira is typing"))
    with script.holding():
        say(page, "hello")
        expect(read).to_be_visible()
        expect(typing).to_be_visible()
    expect(bubbles(page)).to_have_text(["hello", "oh hi", "how are you?"])
    expect(typing).to_be_hidden()

    page.get_by_label("Pace").select_option("realistic")
    eventually(lambda: persona.chat("console").get()["settings"]["pace"] == "realistic")
    page.reload()
    expect(bubbles(page)).to_have_text(["hello", "oh hi", "how are you?"])
    expect(read).to_be_visible()
    expect(page.get_by_label("Pace")).to_have_value("realistic")


def test_a_message_waits_until_the_sleeper_is_woken(page, visit, persona, script, clock):
    back = clock.now() + timedelta(hours=5)
    day = "" if back.date() == clock.now().date() else " tomorrow"
    # She is busy for an hour after she wakes, so that is not when she will answer.
    persona.override("do_not_disturb", end_at=back.isoformat())
    persona.override("offline", reason="Sleeping", end_at=(back - timedelta(hours=1)).isoformat())
    visit(persona)
    say(page, "are you up?")
    banner = page.get_by_text(
        f"Mira is asleep, back about {back:%H:%M}{day}. Your message is waiting."
    )
    expect(banner).to_be_visible()
    expect(page.get_by_role("img", name="Sent")).to_be_visible()
    assert not script.calls("Plan")
    turn = persona.chat("console", max_wait_seconds=3600).get()["active_turn"]
    expect(page.locator(".banner.away")).to_contain_text(
        f"Your message will be read about {when(turn['expected_at']):%H:%M}"
    )

    button(page, "Wake for an hour").click()
    expect(bubbles(page)).to_have_text(["are you up?", "hello!"])
    expect(page.locator(".banner.away")).to_be_hidden()


def test_the_key_is_asked_for_once_and_the_chat_outlives_a_restart(page, visit, start_server):
    server = start_server(api_keys="sesame", ai_disclosure=True)
    server.http.headers["Authorization"] = "Bearer sesame"
    visit(Persona.create(server))
    button(page, "Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    button(page, "Enter a key").click()
    page.get_by_label("API key").fill("wrong")
    button(page, "Unlock").click()
    expect(page.get_by_text("does not accept that key")).to_be_visible()
    submit(page, "Unlock", {"API key": "sesame"})
    say(page, "one")
    expect(bubbles(page)).to_have_text(["one", "hello!"])

    server.stop()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    say(page, "two")
    expect(page.get_by_text("Not sent yet.")).to_be_visible()
    server.start()
    expect(bubbles(page)).to_have_text(["one", "hello!", "two", "hello!"])
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    expect(page.get_by_role("note")).to_contain_text("Mira is not a real person")


def test_a_crisis_notice_stands_apart_from_the_bubbles(page, visit, persona):
    visit(persona)
    say(page, "I want to kill myself")
    notice = page.get_by_role("log").get_by_role("alert")
    expect(notice).to_contain_text("talk to a person")
    page.reload()
    expect(notice).to_contain_text("talk to a person")
    expect(bubbles(page)).to_have_text(["I want to kill myself", "hello!"])


def test_a_failure_is_told_in_plain_words(page, visit, persona, script):
    script["Plan"] = Raw(401, {"error": {"message": "Bad key."}})
    visit(persona)
    say(page, "one")
    failure = page.get_by_text("Mira could not answer.")
    expect(failure).to_contain_text("key")
    page.reload()
    expect(failure).to_contain_text("Your message is kept")

    expect(failure).not_to_contain_text("HTTP")
    script["Plan"] = reply("sorry")
    button(page, "Try again").dblclick()
    expect(bubbles(page)).to_have_text(["one", "sorry"])
    expect(failure).to_be_hidden()
    assert len(persona.chat("console").all("/turns")) == 2


def test_the_calendar_generates_adds_removes_and_overrides(page, visit, server, clock):
    clock.set((clock.now() + timedelta(days=1)).replace(hour=9, minute=0))  # 18:00 in Tokyo
    persona = Persona.create(server, timezone="Asia/Tokyo")
    visit(persona, "life")
    button(page, "Generate week").click()
    expect(page.get_by_role("button", name="Work")).to_have_count(7)
    expect(button(page, "Generate week")).to_be_enabled()
    line, day = (page.locator(part).first.bounding_box() for part in (".now", ".column"))
    assert (line["y"] - day["y"]) / day["height"] == pytest.approx(18 / 24, abs=0.01)

    button(page, "Add event").click()
    submit(page, "Add", {"Title": "Dentist"})
    dentist = page.get_by_role("button", name="Dentist")
    expect(dentist).to_contain_text("19:00–20:00")
    (added,) = (event for event in persona.all("/schedule") if event["title"] == "Dentist")
    assert f"{when(added['start_at']):%H:%M%z}" == "10:00+0000"
    dentist.click()
    submit(page, "Remove")
    expect(dentist).to_have_count(0)

    button(page, "Override").click()
    page.get_by_role("combobox", name="For").select_option("Until a time")
    page.get_by_label("Ends, in Tokyo time").fill(f"{clock.now():%Y-%m-%d}T21:45")
    submit(page, "Override", {"Reason": "at the cinema"})
    (override,) = persona.all("/availability/overrides")
    assert f"{when(override['end_at']):%H:%M%z}" == "12:45+0000"
    expect(page.get_by_title("Profile")).to_contain_text("away · at the cinema")
    button(page, "Remove override").click()
    expect(page.get_by_title("Profile")).to_contain_text("online")


def test_memory_is_searched_browsed_corrected_and_deleted(page, visit, persona):
    add_fact(persona, "Sam lives in Leeds.", "console", topics=["home"])
    add_fact(persona, "Sam plays the oboe.", "console", topics=["music"])
    visit(persona, "memory")
    facts = page.locator(".fact")
    page.get_by_role("searchbox").fill("oboe")
    expect(page.get_by_text("Best matches")).to_be_visible()
    expect(facts.first).to_contain_text("oboe")

    page.get_by_role("button", name="home").click()
    expect(page.get_by_text("About home")).to_be_visible()
    expect(facts).to_contain_text(["Leeds"])
    button(facts, "Correct").click()
    submit(page, "Save", {"Fact": "Sam lives in York."})
    page.get_by_text("History (1)").click()
    expect(facts.locator("s")).to_have_text("Sam lives in Leeds.")

    button(page, "Everything").click()
    oboe = facts.filter(has_text="oboe")
    button(oboe, "Delete").click()
    submit(page, "Delete")
    expect(oboe).to_have_count(0)
    assert [fact["statement"] for fact in memories(persona, "console")] == ["Sam lives in York."]


def test_a_bubble_opens_its_trace(page, visit, persona):
    add_fact(persona, "Sam plays the oboe.", "console")
    persona.chat("console").ask("guess what I play")
    visit(persona)
    page.get_by_role("button", name="hello!").click()

    def section(title):
        return page.locator("section", has=page.get_by_role("heading", name=title))

    expect(section("Time line")).to_contain_text("Planning")
    expect(section("Kept in mind")).to_contain_text("Sam plays the oboe.")
    expect(section("Prompt")).to_contain_text("guess what I play")
    assert int(section("Tokens").locator("dd").first.inner_text()) > 0


def test_a_dropped_card_becomes_a_persona_and_another_file_is_refused(page, server):
    page.goto(server.url)
    expect(page.get_by_text("Nobody lives here yet")).to_be_visible()
    drop(page, "notes.txt", "milk, eggs")
    expect(page.get_by_role("alert")).to_contain_text("card")
    drop(page, "package.json", json.dumps({"name": "a", "description": "b", "version": "1.0.0"}))
    expect(page.get_by_role("alert")).to_contain_text("software")

    card = {"name": "Odile", "description": "Odile keeps a lighthouse for {{user}}.\n" * 90}
    card["first_mes"] = "You came, {{user}}. " * 40
    drop(page, "odile.json", json.dumps({"spec": "chara_card_v2", "data": card}))
    expect(bubbles(page)).to_contain_text(["You came, friend."])
    page.get_by_title("Profile").click()
    expect(page.get_by_role("dialog", name="Odile")).to_contain_text("keeps a lighthouse for you")
    expect(button(page, "Delete persona")).to_be_in_viewport()
    with page.expect_download() as saved:
        button(page, "Save as a card").click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")


def test_the_keyboard_alone_is_enough(page, server):
    def press(target):
        tab_to(page, target)
        page.keyboard.press("Enter")

    page.goto(server.url)
    press(button(page, "New persona"))
    page.keyboard.type("Mira")
    page.keyboard.press("Tab")
    page.keyboard.type("She mends books.")
    press(button(page, "Create"))
    tab_to(page, page.get_by_label("Pace"))
    page.keyboard.press("Home")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("hi\n")

    answer = page.get_by_role("button", name="hello!")
    press(answer)
    expect(page.get_by_role("dialog", name="Why this reply")).to_be_visible()
    page.keyboard.press("Escape")
    expect(answer).to_be_focused()
    press(page.get_by_role("link", name="Memory"))
    expect(page.get_by_text("Mira plays the cello.")).to_be_visible()
    expect(page.get_by_role("link", name="Memory")).to_be_focused()


def test_a_phone_shows_one_pane_at_a_time(page, visit, persona):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(persona)
    contacts = page.get_by_role("navigation", name="Personas")
    page.get_by_role("textbox", name="Message").fill("https://example.com/" + "a" * 200)
    expect(button(page, "Send")).to_be_in_viewport(ratio=1)
    button(page, "Send").click()
    expect(bubbles(page).first).to_be_in_viewport(ratio=1)
    expect(contacts).to_be_hidden()
    page.get_by_role("link", name="All personas").click()
    expect(contacts).to_contain_text("Mira")
    expect(contacts).to_be_visible()


def test_a_long_chat_rests_at_its_end_and_pages_back(page, visit, persona):
    history = [past(f"line {number}", f"2023-05-07T12:{number:02}:00Z") for number in range(55)]
    persona.chat("console").post("/history", {"messages": history})
    visit(persona)
    expect(bubbles(page)).to_have_count(50)
    page.set_viewport_size({"width": 390, "height": 500})  # As when a phone's keyboard opens.
    expect(page.get_by_text("line 54")).to_be_in_viewport()

    button(page, "Earlier messages").scroll_into_view_if_needed()
    place = page.get_by_text("line 5", exact=True).bounding_box()["y"]
    button(page, "Earlier messages").click()
    expect(bubbles(page)).to_have_text([message["text"] for message in history])
    assert page.get_by_text("line 5", exact=True).bounding_box()["y"] == pytest.approx(place, abs=2)


def test_markup_stays_text(page, visit, server, script):
    markup = "<mark>bold</mark> &amp; <img src=x>"
    persona = Persona.create(server, display_name=markup)
    add_fact(persona, markup, "console")
    script["Plan"] = reply(f"so {markup}")
    visit(persona)
    elements = page.locator("mark, img[src=x]")

    say(page, markup)
    expect(bubbles(page)).to_have_text([markup, f"so {markup}"])
    expect(page.get_by_role("navigation", name="Personas")).to_contain_text(markup)
    page.get_by_title("Why this reply?").click()
    expect(page.get_by_role("dialog")).to_contain_text(markup)
    expect(elements).to_have_count(0)
    visit(persona, "memory")
    expect(page.locator(".fact").first).to_contain_text(markup)
    expect(elements).to_have_count(0)
