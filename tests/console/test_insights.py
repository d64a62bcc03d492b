import json

from playwright.sync_api import expect

from tests.support.api import Persona

MARKUP = "<img src=x onerror=throw(1)>"
WIDEST = "Math.max(...[...document.querySelectorAll('html, .sheet')].map(one => one.scrollWidth))"


def figures(page, title):
    return page.get_by_role("region", name=title, exact=True).locator("dd")


def test_the_page_plots_people_and_never_shows_a_partial_cost_as_whole(start_server, page, clock):
    prices = json.dumps({"ours": {"input": 100_000, "output": 100_000}})
    server = start_server(model="ours", prices=prices, learning=False, diary=False)
    mira, ada = Persona.create(server), Persona.create(server, display_name="Ada")
    page.goto(server.url)
    page.get_by_role("link", name="Insights").click()
    expect(page.get_by_text("Nothing in these days")).to_be_visible()

    for name in ("kim", "lee"):
        mira.chat(name).ask("hi")
    clock.advance(days=1)
    mira.chat("kim").ask("hi again")
    ada.chat(model=MARKUP).ask("hi")
    page.reload()
    page.get_by_role("link", name="Week").click()
    expect(figures(page, "People")).to_have_text(["0.6 a day", "3"])
    expect(figures(page, "Came back")).to_have_text(["50%", "–", "–"])
    expect(figures(page, "Cost")).to_have_text(["over $4.50", "15"])
    rows = page.get_by_role("table", name="Cost by model").locator("tbody tr")
    expect(rows).to_have_text(["ours345$4.50", f"{MARKUP}115no price"])
    bars = page.get_by_role("region", name="People", exact=True).locator(".bars.strong")
    assert bars.get_attribute("d").count("M") == 2

    page.get_by_role("group", name="Messages by day").focus()
    page.keyboard.press("ArrowLeft")
    expect(figures(page, "Cost")).to_have_text(["$3.00", "0"])
    plot = page.get_by_role("group", name="People by day")
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 20})
    expect(figures(page, "People")).to_have_text(["2", "1"])

    page.mouse.move(0, 0)
    page.get_by_label("Persona", exact=True).select_option(mira.id)
    expect(figures(page, "Cost")).to_have_text(["$4.50", "0"])
    page.set_viewport_size({"width": 340, "height": 700})
    page.reload()
    expect(figures(page, "Messages")).to_have_text(["3", "3"])
    assert page.evaluate(WIDEST) <= 340

    page.goto(f"{server.url}/#insights?persona=nobody")
    expect(page.get_by_text("This persona has been deleted.")).to_be_visible()
