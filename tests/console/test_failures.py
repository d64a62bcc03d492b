"""What the console says when a model, the server or a form fails."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.console.gestures import act, bubbles, button, say, submit
from tests.support.life import calling, follow_up
from tests.support.memory import add_fact
from tests.support.script import reply
from tests.support.scripted_model import Raw, error

COUNT_CHANGES = """(banner) => {
    window.changes = 0;
    const watcher = new MutationObserver((records) => {
        for (const { target, oldValue } of records)
            changes += target.getAttribute("hidden") !== oldValue;
    });
    for (const element of [banner, document.querySelector(".typing")])
        watcher.observe(element, { attributeFilter: ["hidden"], attributeOldValue: true });
}"""


@pytest.fixture
def chat(persona):
    return persona.chat("console")


def test_a_banner_is_steady_while_a_failure_lasts_and_goes_with_it(
    page, visit, chat, script, clock
):
    banner, typing = page.locator(".banner.problem"), page.get_by_role("img", name="Mira is typing")
    script["Plan"] = Raw(429, {"error": {"message": "Slow down."}}, {"Retry-After": "0"})
    visit(chat.persona)
    say(page, "one")
    expect(banner).to_contain_text("will be answered as soon as the model is back")
    banner.evaluate(COUNT_CHANGES)
    with script.holding():
        clock.advance(seconds=8)
        expect(button(page, "Try again")).to_be_disabled()
    expect(button(page, "Try again")).to_be_enabled()
    assert page.evaluate("changes") == 0

    act(page, "one", "Delete")
    submit(page, "Delete")
    expect(banner).to_be_hidden()
    page.reload()
    expect(page.get_by_text("Say hello to Mira")).to_be_visible()
    expect(banner).to_be_hidden()

    # A model that hangs.
    script["Plan"] = calling(follow_up(f"{clock.now() + timedelta(hours=2):%Y-%m-%dT%H:%M}"))
    slow = page.get_by_text("the model has not answered yet")
    with script.holding():
        say(page, "two")
        expect(typing).to_be_visible()
        expect(page.get_by_role("img", name="Read")).to_be_visible()
        clock.advance(seconds=31)
        expect(slow).to_be_visible()
        expect(typing).to_be_hidden()
    expect(bubbles(page)).to_have_text(["two", "will do"])
    expect(slow).to_be_hidden()

    # Her follow-up fails, after newer turns have gone well.
    script["Plan"] = reply("ok")
    chat.ask("three")
    script["Plan"] = error("Bad key.", 401)
    clock.advance(hours=2, minutes=1)
    for _ in range(2):
        expect(banner).to_contain_text("Mira could not send a reminder or follow-up.")
        page.reload()
    script["Plan"] = reply("did it come?")
    with script.holding() as asked:
        button(page, "Try again").dblclick()
        assert asked.wait(30)
        expect(button(page, "Try again")).to_be_disabled()
    expect(bubbles(page).last).to_have_text("did it come?")
    expect(banner).to_be_hidden()
    assert "the parcel" in script.last_prompt()
    assert len(chat.all("/turns", kind="initiated")) == 1

    script["Plan"] = error("Bad key.", 401)
    chat.post("/turns", {"context": "Say good morning."})
    expect(banner).to_contain_text("Mira could not send a message.")


@pytest.mark.parametrize("is_greeting", [False, True])
def test_a_reply_stays_until_its_replacement_is_sent(page, visit, chat, script, is_greeting):
    banner = page.locator(".banner.problem")
    chat.persona.patch("", {"greeting": "hello!" if is_greeting else None})
    visit(chat.persona)
    asked = [] if is_greeting else ["hi"]
    for text in asked:
        say(page, text)

    script["Plan"] = lambda call: (
        error("Bad key.", 401) if "warmer" in call.text else reply("hello!")
    )
    act(page, "hello!", "Regenerate")
    with script.holding():
        submit(page, "Regenerate", {"Hint": "warmer"})
        expect(page.get_by_text("Mira is writing that reply again")).to_be_visible()
        expect(bubbles(page)).to_have_text([*asked, "hello!"])
    for _ in range(2):
        expect(banner).to_contain_text("Mira could not write that reply again, so it stays.")
        expect(bubbles(page)).to_have_text([*asked, "hello!"])
        page.reload()

    script["Plan"] = reply("hello, you")
    button(page, "Try again").dblclick()
    expect(bubbles(page)).to_have_text([*asked, "hello, you"])
    expect(page.locator(".banner:visible")).to_have_count(0)
    assert "warmer" in script.last_prompt()
    assert len(chat.all("/turns")) == 3


def test_errors_are_plain_sentences(page, visit, persona):
    def alert():
        return page.get_by_role("dialog").get_by_role("alert")

    fact = add_fact(persona, "Sam lives in Leeds.", "console")
    visit(persona, "memory")
    button(page.locator(".fact", has_text="Leeds"), "Correct").click()
    add_fact(persona, "Sam lives in York.", "console", supersedes=fact["id"])
    button(page, "Save").click()
    expect(alert()).to_contain_text("That fact has just been corrected.")
    button(page, "Cancel").click()

    page.get_by_title("Profile").click()
    button(page, "Edit").click()
    page.get_by_label("Sample texts").fill("hm\n" * 51)
    button(page, "Save").click()
    expect(alert()).to_have_text("“Sample texts, one a line” must have at most 50 items, not 51.")
    button(page, "Cancel").click()

    # The first answer asks for a key, and the right one then meets a proxy and a dead network.
    page.route("**/v1/personas?limit=1", lambda route: route.fulfill(status=401), times=1)
    page.reload()
    page.get_by_label("API key").fill("sesame")
    for fault in (lambda r: r.fulfill(status=502, body="<h1>Bad Gateway"), lambda r: r.abort()):
        page.route("**/v1/personas?limit=1", fault, times=1)
        with page.expect_request("**/v1/personas?limit=1"):
            button(page, "Unlock").click()
        expect(button(page, "Unlock")).to_be_enabled()
        expect(alert()).to_have_text("The server cannot be reached.")
    submit(page, "Unlock")
    expect(page.get_by_text("Sam lives in York.")).to_be_visible()
