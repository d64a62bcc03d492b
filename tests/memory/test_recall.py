"""Finding what was said, however it is asked for."""

from datetime import UTC, datetime, timedelta

import pytest

from app.memory.search.passages import passage
from app.memory.search.terms import terms_of
from tests.support.api import Persona
from tests.support.history import seed_history
from tests.support.memory import past, recalled

PADDING = {
    "English": "The train was slow and the coffee was thin, but I had a seat. ",
    "Russian": "Поезд шёл медленно, и кофе был жидкий, но место у меня было. ",
    "Japanese": "電車は遅くてコーヒーは薄かったけれど、座ることはできました。",
}
SMALL_TALK = [f"small talk {number}" for number in range(700)]


@pytest.fixture(autouse=True)
def _start_on_a_wednesday(clock):
    clock.set("2027-03-17T20:00Z")


def test_a_day_is_the_users_day(server):
    persona = Persona.create(server, timezone="Asia/Tokyo")
    chat = persona.chat(timezone="America/Los_Angeles")
    # Each evening in Los Angeles is the next day in Tokyo, and in UTC.
    rows = [
        past(f"note {chr(96 + day)}{chr(97 + n)}", f"2027-03-{day:02}T19:0{n}-08:00")
        for day in range(1, 17)
        for n in range(8)
    ]
    chat.post("/history", {"messages": rows}, wait=30)

    for query, day in (
        ("what did I tell you last Sunday?", 14),
        ("what did I say on 10 March?", 10),
    ):
        assert {text[5] for text in recalled(persona, query, limit=8)} == {chr(96 + day)}


def test_a_wrong_day_does_not_hide_the_answer(persona, chat):
    rows = [past(f"chatter {n}", f"2027-03-14T12:{n:02}Z") for n in range(40)]
    chat.post(
        "/history", {"messages": [*rows, past("my ferret is Otto", "2027-02-01T12:00Z")]}, wait=30
    )
    assert "my ferret is Otto" in recalled(persona, "what did I say about my ferret last Sunday?")


@pytest.mark.parametrize("script_name", PADDING)
@pytest.mark.parametrize("later", [[], SMALL_TALK], ids=["recent", "long ago"])
def test_a_name_in_the_middle_of_a_long_message_reaches_the_prompt(
    chat, script, script_name, later
):
    half = (PADDING[script_name] * 200)[:1850]
    seed_history(chat, [f"{half} Then I met Zbigniew at the station. {half}", *later])
    chat.ask("who is Zbigniew?")
    assert "I met Zbigniew at the station" in script.last_prompt()


def test_a_passage_is_as_long_in_cyrillic_as_in_latin():
    english, russian = (
        len(passage(f"{PADDING[name] * 30} Otto. {PADDING[name] * 30}", terms_of("Otto"), 400, 999))
        for name in ("English", "Russian")
    )
    assert 300 < english < 410
    assert 300 < russian < 410


@pytest.mark.parametrize("padding", [30, 250])
def test_all_of_a_long_message_is_learned_from(chat, script, go_quiet, padding):
    half = PADDING["English"] * padding
    chat.ask(f"{half}My godfather is Zbigniew. {half}")
    go_quiet()
    assert any("Zbigniew" in call.text for call in script.calls("Lessons"))


def test_a_short_follow_up_is_read_with_what_came_before(chat, script):
    seed_history(chat, ["Ottilie moved to Bergen", *SMALL_TALK])
    seed_history(chat, ["I rang Ottilie", "oh nice"], datetime(2027, 3, 17, 19, tzinfo=UTC))
    chat.ask("and her?")
    assert "moved to Bergen" in script.last_prompt()


def test_evidence_from_many_days_is_gathered_only_for_a_question_about_the_past(chat, script):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    for week in range(20):
        seed_history(chat, [f"I baked cake{week}", "yum"], start + timedelta(weeks=week))
    seed_history(chat, SMALL_TALK)

    def cakes(said):
        chat.ask(said)
        return script.last_prompt().count("I baked cake")

    assert cakes("I baked again") <= 10
    assert cakes("what have I baked?") >= 20


def test_japanese_is_found_by_its_nouns(start_server):
    chat = Persona.create(start_server(embedding_base_url=None)).chat()
    topics = [
        "仕事",
        "天気",
        "映画",
        "料理",
        "電車",
        "宿題",
        "音楽",
        "週末",
        "買い物",
        "散歩",
        "部屋",
        "友達",
    ]
    forms = (
        "{}のこと考えてる？",
        "私の{}はまあまあだよ",
        "{}のこと覚えてるよ",
        "{}ってどう？",
        "今日は{}の日",
    )
    others = [form.format(topic) for topic in topics for form in forms]
    seed_history(chat, [*others[:31], "昨日小さい亀を飼い始めた", *others[31:]])
    assert "昨日小さい亀を飼い始めた" in recalled(chat.persona, "私の亀のこと覚えてる？")


def test_history_from_the_future_gets_a_warning_and_stays_out_of_prompts(chat, script):
    rows = [past("fine"), past("I sold my ferret", "2027-04-17T12:00Z")]
    (warning,) = chat.post("/history", {"messages": rows}, wait=30)["warnings"]
    chat.ask("how is my ferret?")
    assert warning.startswith("messages.1: `sent_at` is in the future")
    assert "sold" not in script.last_prompt()


def test_a_change_of_zone_holds_from_the_next_search(persona, chat):
    rows = [past("early", "2027-03-10T03:00Z"), past("late", "2027-03-11T03:00Z")]
    chat.post("/history", {"messages": rows}, wait=30)
    assert recalled(persona, "what did I say on 10 March?", limit=1) == ["early"]
    chat.put("", {"timezone": "America/Chicago"})
    assert recalled(persona, "what did I say on 10 March?", limit=1) == ["late"]
