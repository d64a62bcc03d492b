from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.console.gestures import button
from tests.support.life import calling, follow_up, follow_ups


@pytest.fixture
def chat(persona, script, clock, go_quiet):
    clock.advance(days=1)
    day = f"{clock.now() + timedelta(days=2):%Y-%m-%d}"
    script["Diary"] = {
        "days": [{"text": "The glue <b>held</b>.", "mood": "relieved"}],
        "threads": [{"title": "The atlas", "latest": "It is drying."}],
    }
    visit = {"name": "make_appointment", "title": "Film night", "start": f"{day}T20:00"}
    calls = (follow_up(f"{day}T18:00"), visit | {"end": f"{day}T22:00"}, {"name": "pause_openers"})
    script["Plan"] = calling(*calls)
    coming = [{"about": "the viva", "message": 0}]
    script["Lessons"] = {"facts": [], "summary": "She calls Sam Captain.", "upcoming": coming}
    chat = persona.chat("console")
    chat.ask("how was yesterday?")
    go_quiet()
    return chat


def test_life_has_the_diary_and_appointments(page, visit, chat):
    visit(chat.persona, "life")
    entry = page.get_by_role("region", name="Diary")
    for text in ("relieved", "The glue <b>held</b>.", "The atlas It is drying."):
        expect(entry).to_contain_text(text)
    expect(page.locator(".calendar")).to_contain_text("Film night")


def test_memory_has_the_relationship_and_promises(page, visit, chat):
    visit(chat.persona, "memory")
    items = page.locator(".between")
    shown = ["She calls Sam Captain.", "the viva", "the parcel", "Film night", "Not to text first"]
    expect(items).to_contain_text(shown)

    for text, verb in zip(
        shown[1:], ("Close", "Call off", "Call off", "Lift the pause"), strict=True
    ):
        button(items.filter(has_text=text), verb).click()
        expect(items.filter(has_text=text)).to_have_count(0)

    assert (follow_ups(chat), chat.get()["pause"]) == ([], None)
