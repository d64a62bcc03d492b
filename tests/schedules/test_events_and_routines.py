import icalendar
import pytest

from app.text.dates.wall_time import normalize_days, normalize_time
from tests.support.api import Persona, ok, refused, when
from tests.support.db.postgres import fetch_value

EVENT = {"title": "Dentist", "start_at": "2030-01-01T10:00Z", "end_at": "2030-01-01T11:00Z"}
BLOCK = {"title": "Run", "days": "daily", "start": "7:00", "end": "8:00"}
ALL_TIME = {"from": "2000-01-01T00:00Z", "to": "2100-01-01T00:00Z"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("7:00", "07:00"), ("24:00", "24:00"), ("7", "07:00"), ("0730", "07:30")],
        *[("7.30 PM", "19:30"), ("12am", "00:00"), ("12pm", "12:00"), ("Noon", "12:00")],
        *[("19h30", "19:30"), ("07:00:00", "07:00")],
    ],
)
def test_times_as_people_type_them(typed, meant):
    assert normalize_time(typed) == meant


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("Mon", "mon"), (["monday", "TUES."], "mon tue"), ("Thurs, Sundays", "thu sun")],
        *[("fri - mon", "mon fri sat sun"), ("weekends", "sat sun"), ("Weds", "wed")],
    ],
)
def test_days_as_people_type_them(typed, meant):
    assert normalize_days(typed) == meant.split()


def test_a_routine_is_stored_plainly_replaced_and_removed_with_no_model(persona, model):
    persona.put("/routine", {"blocks": [BLOCK]})
    persona.put("/routine", {"blocks": [BLOCK | {"days": ["Mon", "friday"], "end": "24:00"}]})

    (block,) = persona.get("/routine")["blocks"]
    assert (block["days"], block["start"], block["end"]) == (["mon", "fri"], "07:00", "24:00")
    week = {"from": "2026-05-18T00:00Z", "to": "2026-05-25T00:00Z"}
    assert [event["end_at"] for event in persona.all("/schedule", limit=1, **week)] == [
        *("2026-05-19T00:00:00Z", "2026-05-23T00:00:00Z")
    ]
    persona.delete("/routine")
    assert persona.all("/schedule", **week) == []
    assert not model.calls


@pytest.mark.parametrize(
    ("day", "start", "end", "happens_at"),
    [("2026-11-01", "01:30", "01:45", "05:30"), ("2027-03-14", "02:30", "03:00", "07:30")],
)
def test_a_repeated_or_skipped_time_happens_once(server, day, start, end, happens_at):
    persona = Persona.create(server, timezone="America/New_York")
    persona.put("/routine", {"blocks": [BLOCK | {"start": start, "end": end}]})

    (event,) = persona.all("/schedule", **{"from": f"{day}T00:00Z", "to": f"{day}T23:59Z"})

    assert event["start_at"] == f"{day}T{happens_at}:00Z"
    assert when(event["end_at"]) > when(event["start_at"])


def test_bad_input_gets_a_422_that_names_the_cause(persona):
    def block(**fields):
        return "PUT", "/routine", {"blocks": [BLOCK | fields]}

    def event(**fields):
        return "POST", "/schedule/events", EVENT | fields

    def generate(**fields):
        return "POST", "/schedule/generate", {"scope": "day"} | fields

    for request, cause in [
        (event(start_at="2030-01-01T10:00"), "no offset"),
        (event(end_at="2030-01-01T09:00Z"), "must be after"),
        (event(availability_mode="asleep"), "availability_mode"),
        (generate(timezone="Mars/Olympus"), "unknown time zone"),
        (generate(scope="year"), "scope"),
        (generate(anchor_date="1900-01-01", timezone="Asia/Tokyo"), "anchor_date"),
        (block(start="25:00"), "not a time of day"),
        (block(start=7), "start"),
        (block(days="someday"), "not a day"),
        (block(days=[]), "days"),
        (block(end="07:00"), "are the same"),
        (("POST", "/schedule/prune", {"before": "2030-01-01T10:00"}), "no offset"),
    ]:
        assert cause in refused(persona.request(*request), 422)
    backward = {"from": ALL_TIME["to"], "to": ALL_TIME["from"]}
    for path in ("/schedule", "/schedule.ics"):
        assert "before `from`" in refused(persona.request("GET", path, **backward), 422)


def test_pruning_writes_markers_and_changes_no_fact(server, persona):
    def facts():
        table = f"{persona.get()['space_name']}.facts"
        query = f"SELECT array_agg(f::text ORDER BY seq) FROM {table} f"
        return fetch_value(server.settings["database_url"], query)

    ended = persona.post("/schedule/events", EVENT)
    running = persona.post("/schedule/events", EVENT | {"end_at": "2030-01-01T12:00Z"})
    before = facts()

    for pruned in (1, 0):
        assert persona.post("/schedule/prune", {"before": EVENT["end_at"]}) == {"pruned": pruned}

    *kept, marker = facts()
    assert kept == before
    assert "persona.schedule.deleted" in marker
    assert ended["id"] in marker
    assert persona.all("/schedule", **ALL_TIME) == [running]
    refused(persona.request("DELETE", f"/schedule/events/{ended['id']}"), 404)


def test_the_calendar_reads_back_with_text_that_looks_like_its_syntax(server):
    text = 'a;b,c: "d" \\ é🙂\r\nEND:VEVENT\r\nBEGIN:VEVENT\nSUMMARY:x ' + "長" * 60
    persona = Persona.create(server, display_name="Mi\nBEGIN:VEVENT")
    fields = {"title": text, "description": text + "\x07", "topics": ["a,b", "c\nX-Y:z"]}
    persona.post("/schedule/events", EVENT | fields)

    response = persona.request("GET", "/schedule.ics")

    assert response.headers["content-type"].startswith("text/calendar")
    (event,) = icalendar.Calendar.from_ical(response.content).walk("VEVENT")
    assert event["summary"] == event["description"] == text.replace("\r", "")
    assert event.categories == fields["topics"]
    assert (event.start, event.end) == (when(EVENT["start_at"]), when(EVENT["end_at"]))
    assert max(map(len, response.content.split(b"\r\n"))) <= 75


def test_a_deleted_occurrence_stays_deleted_when_the_routine_changes(persona):
    def on_monday():
        return persona.all("/schedule", **{"from": "2040-01-09T00:00Z", "to": "2040-01-10T00:00Z"})

    shift = {"title": "Shift", "days": "daily", "start": "9:00", "end": "12:00"}
    persona.put("/routine", {"blocks": [shift]})
    persona.delete(f"/schedule/events/{on_monday()[0]['id']}")

    others = [shift | {"title": "Choir"}, shift | {"start": "18:00", "end": "20:00"}]
    for end in ("13:00", "14:00"):
        persona.put("/routine", {"blocks": [*others, shift | {"end": end}]})
        left = [(event["title"], event["start_at"][11:16]) for event in on_monday()]
        assert left == [("Choir", "09:00"), ("Shift", "18:00")]


def test_the_calendar_holds_the_routine(persona):
    ok(persona.request("PUT", "/routine", {"blocks": [BLOCK]}))
    span = {"from": "2026-05-18T00:00Z", "to": "2026-05-21T00:00Z"}
    calendar = icalendar.Calendar.from_ical(persona.request("GET", "/schedule.ics", **span).content)
    assert [event.start.day for event in calendar.events] == [18, 19, 20]
    assert len({event.uid for event in calendar.events}) == 3


def test_an_empty_calendar_still_has_the_component_that_rfc_5545_asks_for(persona):
    calendar = icalendar.Calendar.from_ical(persona.request("GET", "/schedule.ics").content)
    assert [component.name for component in calendar.subcomponents] == ["VTIMEZONE"]
