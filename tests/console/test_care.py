"""How the console shows a plan's flags, its silence and its reminders."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.console.gestures import bubbles, button, say
from tests.support.life import calling, follow_up, follow_ups
from tests.support.script import reply
from tests.support.scripted_model import Raw


@pytest.fixture
def chat(persona):
    return persona.chat("console")


def test_a_reminder_that_could_not_be_set_is_an_alert(page, visit, chat, script):
    script["Plan"] = calling(follow_up("sixish", user_asked=True))
    visit(chat.persona)
    say(page, "remind me")
    notice = page.get_by_role("log").get_by_role("alert")
    expect(notice).to_contain_text("could not set the reminder")
    page.reload()
    expect(notice).to_contain_text("could not set the reminder")
    expect(bubbles(page)).to_have_text(["remind me", "will do"])


def test_a_repeating_reminder_says_so_and_can_be_called_off(page, visit, chat, script, clock):
    day = f"{clock.now() + timedelta(days=1):%Y-%m-%d}"
    meds = follow_up(f"{day}T10:00", "your meds", user_asked=True, repeat="daily")
    script["Plan"] = calling(meds, follow_up(f"{day}T18:00"))
    chat.ask("remind me")
    visit(chat.persona, "memory")
    items = page.locator(".between")
    expect(items.filter(has_text="your meds")).to_contain_text("repeats daily")
    expect(items.filter(has_text="the parcel")).not_to_contain_text("repeats")

    button(items.filter(has_text="your meds"), "Call off").click()
    expect(items).to_have_count(1)
    assert [turn["context"] for turn in follow_ups(chat)] == ["the parcel"]


def test_silence_leaves_the_message_read_and_nothing_else(page, visit, chat, script):
    script["Plan"] = {"mode": "silent"}
    visit(chat.persona)
    typing = page.get_by_role("img", name="Mira is typing")
    with script.holding():
        say(page, "ttyl")
        expect(typing).to_be_visible()
    expect(typing).to_be_hidden()

    page.reload()
    expect(page.get_by_role("img", name="Read")).to_be_visible()
    expect(typing).to_be_hidden()
    expect(page.get_by_text("could not answer")).to_be_hidden()
    expect(bubbles(page)).to_have_text(["ttyl"])


def test_a_minor_is_marked_in_the_chat_and_the_trace(page, visit, chat, script):
    script["Plan"] = reply("noted") | {"flags": ["user_is_minor"]}
    visit(chat.persona)
    say(page, "i'm 14 btw")
    banner = page.get_by_text("You are marked as under 18")
    expect(banner).to_be_visible()
    page.reload()
    button(page, "I am an adult").click()
    expect(banner).to_be_hidden()
    assert not chat.get()["settings"]["minor"]

    page.get_by_role("button", name="noted").click()
    expect(page.get_by_role("dialog")).to_contain_text("It was flagged: user is minor.")


@pytest.mark.parametrize(
    ("status", "cause", "words", "retries"),
    [
        (400, "Content Exists Risk", "for its content. Your message will not be answered", 0),
        (402, "Insufficient credit", "reached its limit for now. Your message is kept", 1),
    ],
)
def test_a_providers_refusal_is_named(page, visit, chat, script, status, cause, words, retries):
    script["Plan"] = Raw(status, {"error": {"message": cause}})
    visit(chat.persona)
    say(page, "one")
    expect(page.get_by_text("Mira could not answer.")).to_contain_text(words)
    expect(button(page, "Try again")).to_have_count(retries)
