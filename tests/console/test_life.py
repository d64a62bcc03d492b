from datetime import timedelta
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.console.gestures import button, submit
from tests.support.api import Persona, when
from tests.support.life import calling, follow_up, follow_ups
from tests.support.memory import add_fact
from tests.support.script import in_order
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

TITLES_CUT_SHORT = """(titles) => titles
    .filter((b) => b.scrollWidth > b.clientWidth || b.scrollHeight > b.clientHeight + 2)
    .map((b) => b.textContent)"""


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


def test_life_has_appointments_and_the_diary_until_she_starts_afresh(page, visit, chat):
    visit(chat.persona, "life")
    entry = page.get_by_role("region", name="Diary")
    for text in ("relieved", "The glue <b>held</b>.", "The atlas It is drying."):
        expect(entry).to_contain_text(text)
    expect(page.locator(".calendar")).to_contain_text("Film night")

    # No edit removes the diary but starting afresh, which asks first.
    for verb, biography in (("Save", "Mira sings."), ("Start afresh", "Mira sells flowers.")):
        page.get_by_title("Profile").click()
        button(page, "Edit").click()
        page.get_by_role("textbox", name="Biography").fill(biography)
        button(page, verb).click()
        assert chat.persona.all("/diary")
    button(page.get_by_role("dialog", name="Start afresh?"), "Start afresh").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(entry).to_contain_text("Nothing yet.")
    assert chat.persona.get()["biography"] == "Mira sells flowers."


def test_the_editor_says_whom_she_knows(page, visit, server, persona):
    Persona.create(server, id="ana", display_name="Ana <b>")
    visit(persona)

    def edit():
        page.get_by_title("Profile").click()
        button(page, "Edit").click()

    edit()
    button(page, "Add someone").click()
    page.get_by_role("combobox", name="Who").select_option(label="Ana <b>")
    submit(page, "Save", {"Known as": "her flatmate"})
    assert persona.get()["knows"] == [{"persona_id": "ana", "as": "her flatmate"}]

    edit()
    expect(page.get_by_role("textbox", name="Known as")).to_have_value("her flatmate")
    button(page.get_by_role("dialog"), "Remove").click()
    submit(page, "Save")
    assert persona.get()["knows"] == []


def test_memory_has_the_relationship_and_promises(page, visit, chat):
    visit(chat.persona, "memory")
    items = page.locator(".between")
    shown = ["She calls Sam Captain.", "the viva", "the parcel", "Film night", "Not to text first"]
    expect(items).to_contain_text(shown)

    for text, verb in zip(
        shown[1:], ("Close", "Call off", "Call off", "Lift the pause"), strict=True
    ):
        button(items.filter(has_text=text), verb).dblclick(delay=150)
        expect(items.filter(has_text=text)).to_have_count(0)

    assert (follow_ups(chat), chat.get()["pause"]) == ([], None)


def test_overlapping_short_and_long_events_can_all_be_read(page, visit, server, clock):
    clock.set((day := clock.now() + timedelta(days=1)).replace(hour=0, minute=0))
    persona = Persona.create(server, timezone="Asia/Tokyo")

    def add(title, start, minutes, mode):
        at = when(f"{day:%Y-%m-%d}T{start}+09:00")
        span = {"start_at": at.isoformat(), "end_at": (at + timedelta(minutes=minutes)).isoformat()}
        persona.post("/schedule/events", {"title": title, "availability_mode": mode, **span})

    add("Work", "10:00", 180, "offline")
    add("Lunch", "10:00", 180, "online")
    add("Call", "14:00", 15, "online")
    add("Post", "14:15", 15, "online")
    add("Fair", "20:00", 72 * 60, "online")
    add("Night shift handover", "10:30", 120, "do_not_disturb")
    add("Dentist visit", "11:00", 60, "online")
    visit(persona, "life")

    expect(page.get_by_text("09:00 in Tokyo, 00:00 for you")).to_be_visible()
    expect(page.get_by_role("button", name="Lunch")).to_contain_text("“Work” wins")
    expect(page.get_by_role("button", name="Fair").first).to_contain_text(
        f"{(day + timedelta(days=3)).day} {day + timedelta(days=3):%b}"
    )
    boxes = [
        event.bounding_box() for event in page.locator(".column").first.locator(".event").all()
    ]
    for one, other in combinations(boxes, 2):
        assert any(
            min(one[at] + one[size], other[at] + other[size]) <= max(one[at], other[at])
            for at, size in (("x", "width"), ("y", "height"))
        )

    assert page.locator(".event b").evaluate_all(TITLES_CUT_SHORT) == []

    button(page, "Add event").click()
    page.get_by_label("Starts").fill(f"{day:%Y-%m-%d}T22:00")
    page.get_by_label("Ends").fill(f"{day:%Y-%m-%d}T06:00")
    submit(page, "Add", {"Title": "Late shift"})
    expect(page.locator(".event b", has_text="Late shift")).to_have_count(2)


def test_a_weeks_progress_and_failure_outlast_the_view(page, visit, persona, script):
    visit(persona, "life")
    good, script["Day"] = script["Day"], in_order(script["Day"], Raw(401))
    with script.holding("Day"):
        button(page, "Generate week").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.reload()
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(button(page, "Generate week")).to_be_disabled()
        visit(persona)
    eventually(lambda: persona.get("/schedule/generations")["items"][0]["status"] == "failed")
    visit(persona, "life")
    expect(page.get_by_text("The week could not be planned.")).to_be_visible()

    script["Day"] = good
    button(page, "Generate week").click()
    submit(page, "Replace")
    expect(page.locator(".calendar").get_by_role("button", name="Work")).to_have_count(7)


def test_topics_are_few_and_lead_somewhere_and_nonsense_matches_nothing(page, visit, persona):
    for number in range(45):
        add_fact(persona, f"Fact {number}.", None, topics=[f"subject{number}"])
    for day in (1, 2):
        span = {"start_at": f"2031-01-0{day}T01:00Z", "end_at": f"2031-01-0{day}T07:00Z"}
        persona.post("/schedule/events", {"title": "Asleep", "topics": ["sleep"], **span})
    page.set_viewport_size({"width": 390, "height": 700})
    visit(persona, "memory")
    expect(page.locator(".fact").first).to_be_in_viewport()

    button(page, "sleep 2").click()
    expect(page.locator(".fact")).to_contain_text(["Asleep", "Asleep"])
    page.get_by_role("searchbox").fill("zzqqxx")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    expect(page.locator(".fact:visible")).to_have_count(0)


def test_a_phone_with_no_personas_says_what_to_do(page, server):
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(server.url)
    expect(button(page, "Create a persona")).to_be_in_viewport()
