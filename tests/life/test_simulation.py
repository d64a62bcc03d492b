"""`offhours simulate`, as a real process on the scripted model."""

import json
import re
from datetime import date, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import pytest

from app.text.strings import estimate_tokens
from tests.support.api import when
from tests.support.db.postgres import fetch_value
from tests.support.forking import run_offhours
from tests.support.life import NIGHTS, calling, follow_up
from tests.support.memory import lesson
from tests.support.script import reply
from tests.support.scripted_model import Raw
from tests.support.servers import clean_environment, scripted

LISBON, NEW_YORK = ZoneInfo("Europe/Lisbon"), ZoneInfo("America/New_York")
MIRA = {
    "display_name": "Mira",
    "biography": "Mira restores old books.",
    "timezone": LISBON.key,
    "routine": NIGHTS,
}
CHATTER = " The bus was late again, so I walked along the river and bought some bread."


@pytest.fixture
def simulate(postgres, model, script, tmp_path):
    def run(*arguments, definition=MIRA, user=None, status=0, **settings):
        (tmp_path / "mira.json").write_text(json.dumps(definition), "utf-8-sig")
        if user:
            (tmp_path / "user.json").write_text(json.dumps(user))
            arguments += ("--user", "user.json")
        done = run_offhours(
            ["simulate", "mira.json", "--out", "out", *arguments],
            tmp_path,
            clean_environment(**scripted(model) | {"database_url": postgres} | settings),
        )
        assert done.returncode == status, done.stderr
        if (log := tmp_path / "out" / "events.jsonl").exists():
            done.events = [*map(json.loads, log.read_text().splitlines())]
            done.report = log.with_name("report.html").read_text()
        return done

    return run


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_ninety_days_across_a_clock_change(simulate, script):
    """New York's clocks change on 14 March, and Lisbon's on the 28th."""
    first, numbers, messages, promised = date(2027, 2, 1), count(), [], {}
    for day in range(0, 88, 2):
        # 22:15 in New York is the middle of her night, and in the user's quiet hours.
        at = datetime.combine(first + timedelta(days=day + 1), time(22 if day % 4 else 9, 15))
        request = "text me" if day % 3 else "I am busy until"
        text = f"{request} <{at:%Y-%m-%dT%H:%M}> errand {day}.{CHATTER}"
        messages.append({"day": day + 1, "at": "21:00" if day % 8 else "08:00", "text": text})
        promised[f"errand {day}"] = at.replace(tzinfo=NEW_YORK), request == "text me"

    def plan(call):
        last = call.messages[-1]["content"]
        if kept := re.search(r"(?:is about|write about this): (errand \d+)", last):
            return reply(f"about {kept[1]}")
        if asked := re.search(r"<(\S+)> (errand \d+)", said := last.rpartition("\n> ")[2]):
            call = follow_up(*asked.groups(), user_asked=said.startswith("text me"))
            return calling(call, text=f"noted, number {next(numbers)}")
        return reply(f"news {next(numbers)}")

    script["Plan"] = plan
    script["Lessons"] = lambda _: {
        "facts": [lesson(f"Sam owns {next(numbers)} maps.", 0)],
        "summary": f"They have talked {next(numbers)} times.",
    }
    script["Diary"] = lambda _: {
        "days": [{"text": f"I mended {next(numbers)} pages.", "mood": "calm"}],
        "threads": [{"title": f"Book {next(numbers) // 30}", "latest": "It is drying."}],
    }
    script["Selection"] = {"indexes": list(range(24))}
    settings = {"proactive": {"enabled": True, "after_silence_seconds": 100_000}}
    user = {"timezone": NEW_YORK.key, "settings": settings, "messages": messages}

    done = simulate("--days", "90", "--start", str(first), user=user, prompt_tokens=3000)

    sent = [(e["data"]["text"], when(e["at"])) for e in done.events if e["type"] == "message.sent"]
    for about, (at, is_asked_for) in promised.items():
        (kept_at,) = [sent_at for text, sent_at in sent if text == f"about {about}"]
        if not is_asked_for and at.hour == 22:
            at = datetime.combine(at.date() + timedelta(days=1), time(8), NEW_YORK)
        assert timedelta() <= kept_at - at < timedelta(seconds=30), about
    at_night = {text for text, at in sent if not 7 <= at.astimezone(LISBON).hour < 23}
    asked_for = {f"about {n}" for n, (at, asked) in promised.items() if asked and at.hour == 22}
    assert at_night == asked_for
    assert any(text.startswith("news") for text, _ in sent)
    sizes = [estimate_tokens(call.text) for call in script.calls("Plan")]
    third = len(sizes) // 3
    assert sizes[0] < 0.6 * max(sizes[third : 2 * third])
    assert max(sizes[2 * third :]) <= 1.03 * max(sizes[third : 2 * third])
    assert f"{len(promised)} of {len(promised)}</b>promises kept" in done.report


def test_a_model_plays_the_user_and_the_report_stands_alone(simulate, script, postgres):
    numbers = count()
    script[None] = lambda _: f"Sam: <b>hello</b> {next(numbers)}"
    script["Diary"] = {"days": [{"text": "<script>alert(1)</script>", "mood": "calm"}]}

    done = simulate("--days", "2", definition=MIRA | {"routine": None})

    said = [e["data"]["text"] for e in done.events if e["type"] == "message.received"]
    assert len(said) >= 4
    assert said[0] == "<b>hello</b> 0"
    assert "Day 2 of 2" in done.stderr
    assert done.report.count("&lt;script&gt;alert(1)") == 2
    assert "Work" in done.report
    assert not re.search(r"<script|<b>hello|src=|https?:", done.report)
    left = "SELECT count(*) FROM pg_database WHERE datname LIKE 'offhours_simulation_%'"
    assert fetch_value(postgres, left) == 0


def test_a_room_has_several_personas_with_scripted_and_played_people(simulate, script, tmp_path):
    numbers = count()
    script[None] = lambda _: f"Kim: me too {next(numbers)}"
    script["Plan"] = lambda _: reply(f"reply {next(numbers)}")
    lee = {"name": "<i>Lee", "messages": [{"day": 1, "at": "noon", "text": "Mira, Ben: lunch?"}]}
    room = {"settings": {"talkativeness": 0}, "people": [lee, {"name": "Kim", "chats_a_day": 0}]}
    ben = {"id": "ben", "display_name": "Ben", "seed": "Keeps bees."}
    (tmp_path / "room.json").write_text(json.dumps(room))
    (tmp_path / "ben.json").write_text(json.dumps(ben))
    mira = MIRA | {"knows": [{"persona_id": id_, "as": "her lodger"} for id_ in ("ben", "absent")]}

    done = simulate("ben.json", "--room", "room.json", "--days", "1", definition=mira)

    said = [e["data"] for e in done.events if e["type"] in ("message.received", "message.sent")]
    authors = [message["author"]["name"] for message in said]
    assert authors[0] == "<i>Lee"
    assert sorted(authors[1:3]) == ["Ben", "Mira"]
    assert {*authors[3:]} == {"Kim"}
    assert sum("her lodger" in call.text for call in script.calls("Plan")) == 1
    played = [call.text for call in script.calls() if call.shape is None]
    assert "<i>Lee: Mira, Ben: lunch?" in played[0]
    assert re.findall("<bdi>(.*?)</bdi>", done.report) == ["&lt;i&gt;Lee", *authors[1:]]
    assert re.findall(r"<b>(\w+)</b> · Calendar", done.report) == ["Mira", "Ben"]
    assert "--room" in simulate("ben.json", user={"name": "Sam"}, status=1).stderr


def test_a_model_that_is_down_stops_it_with_a_report(simulate, script):
    script["Plan"] = Raw(503)
    user = {"messages": [{"day": 1, "at": "noon", "text": "hi"}]}

    done = simulate(user=user, status=1, model_attempts=1)

    assert "Several turns in a row failed" in done.stderr
    assert "It stopped early" in done.report


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"definition": {"display_name": "Mira"}}, "give a `seed`"),
        ({"user": {"messages": [{"day": 1, "at": "25:00", "text": "hi"}]}}, "messages.0.at"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(simulate, given, cause):
    assert cause in simulate(**given, status=1).stderr
