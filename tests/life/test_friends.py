"""Personas who know each other."""

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value, tables_with
from tests.support.life import calling
from tests.support.script import reply
from tests.support.servers import eventually

FLATMATE = {"persona_id": "ana", "as": "her flatmate"}
FINDING = "It showed mild arthritis."
ALLERGY = "Ana is allergic to quinces."
WAITING = "SELECT count(*) FROM offhours.claims WHERE attempts = 0 AND retry_at IS NOT NULL"
WAIT_LONGER = """
    UPDATE offhours.claims SET retry_at = retry_at + interval '20 minutes'
    WHERE attempts = 0 AND retry_at IS NOT NULL RETURNING true
"""


def block(title, start, end, **more):
    return {"title": title, "start": start, "end": end, "availability_mode": "online", **more}


def plan(persona, scope="day", wait=60):
    body = {"scope": scope, "anchor_date": "2027-03-01"}
    return persona.post("/schedule/generate", body, wait=wait)


def add_event(persona, title, start="07:00", end="09:00", **more):
    span = {"start_at": f"2027-03-01T{start}Z", "end_at": f"2027-03-01T{end}Z"}
    return persona.post("/schedule/events", {"title": title, **span, **more})


def flatmates(server):
    ana = Persona.create(server, id="ana", display_name="Ana", biography="Ana is a vet.")
    return Persona.create(server, id="mira", knows=[FLATMATE]), ana


def prompt_of(chat, turn):
    return str(chat.trace(turn)["prompt"])


@pytest.fixture(autouse=True)
def _start_on_a_monday_morning(clock, script):
    clock.set("2027-03-01T08:00Z")
    script["Day"] = {"blocks": [block("X-ray", "14:00", "15:00", outcome=FINDING)]}


@pytest.fixture
def pair(server):
    return flatmates(server)


def test_a_bad_list_is_refused_and_nothing_is_stored(server, pair):
    for knows, cause in (
        ([FLATMATE | {"persona_id": "nobody"}], "nobody"),
        ([FLATMATE, FLATMATE], "twice"),
        ([FLATMATE | {"persona_id": f"p{n}"} for n in range(11)], "10"),
        ([FLATMATE | {"as": " "}], "blank"),
        ([{"persona_id": "ana"}], "as"),
        ([FLATMATE | {"persona_id": "SELF"}], "itself"),
    ):
        for method, path, id_ in (
            ("POST", "", "new"),
            ("PUT", "/new/definition", "new"),
            ("PATCH", "/mira", "mira"),
            ("PUT", "/mira/definition", "mira"),
        ):
            named = [one | {"persona_id": one["persona_id"].replace("SELF", id_)} for one in knows]
            body = {"display_name": "Eve", "biography": "Eve sings.", "knows": named}
            body |= {"id": id_} if method == "POST" else {}
            assert cause in refused(
                server.http.request(method, f"/v1/personas{path}", json=body), 422
            )

    stored = ok(server.http.get("/v1/personas"))["items"]
    assert {one["display_name"]: one["knows"] for one in stored} == {"Ana": [], "Mira": [FLATMATE]}


def test_a_limited_key_keeps_or_drops_a_friend_but_adds_only_those_it_opens(server, pair):
    Persona.create(server, id="tom")
    limits = {"name": "app", "scopes": ["manage"], "persona_ids": ["mira", "tom", "new"]}
    key = ok(server.http.post("/v1/keys", json=limits))
    headers = {"Authorization": f"Bearer {key['key']}"}

    def send(method, path, *ids):
        knows = [FLATMATE | {"persona_id": id_} for id_ in ids]
        body = {"display_name": "Mira", "biography": "Mira sings.", "knows": knows}
        return server.http.request(method, f"/v1/personas/{path}", json=body, headers=headers)

    ok(send("PUT", "mira/definition", "ana", "tom"))
    ok(send("PATCH", "mira", "tom"))
    for route in (("PATCH", "mira"), ("PUT", "mira/definition"), ("PUT", "new/definition")):
        for id_ in ("ana", "nobody"):
            assert "does not open" in refused(send(*route, id_), 403)
    assert [one["persona_id"] for one in pair[0].get()["knows"]] == ["tom"]
    ok(server.http.delete(f"/v1/keys/{key['id']}"))


def test_it_is_in_definitions_and_archives(server, pair):
    mira, ana = pair
    definition, archive = mira.get("/definition"), mira.get("/export")
    assert definition["knows"] == archive["persona"]["knows"] == [FLATMATE]
    assert mira.put("/definition", definition | {"knows": []})["knows"] == []
    assert mira.put("/definition", definition)["knows"] == [FLATMATE]

    def restore(id_):
        return ok(server.http.post(f"/v1/personas/restore?id={id_}", json=archive), 201)["knows"]

    assert restore("copy") == [FLATMATE]
    ana.delete()
    assert restore("alone") == restore("ana") == []


def test_she_knows_the_day_and_the_diary_and_an_outcome_once_it_is_over(pair, script, clock):
    mira, ana = pair
    plan(ana)
    chat, prompts = mira.chat(), []
    for time in ("14:30", "14:59", "15:00"):
        clock.set(f"2027-03-01T{time}Z")
        chat.ask("hi")
        prompts.append(script.calls("Plan")[-1].messages)

    assert "Mira knows Ana (her flatmate). Ana's day today: 14:00-15:00 X-ray." in str(prompts[0])
    assert "Ana right now: X-ray." in prompts[1][-1]["content"]
    assert "arthritis" not in str(prompts[:2])
    assert FINDING in prompts[2][-1]["content"]
    assert prompts[2][:3] == prompts[1][:3]

    script["Diary"] = {"days": [{"text": "My knee creaks.", "mood": "glum"}]}
    ana.chat().ask("hi")
    assert "Mira" not in script.last_prompt()
    clock.set("2027-03-02T00:30Z")
    eventually(lambda: ana.all("/diary") and mira.all("/diary"))
    mira.chat("other").ask("hi")
    assert 'Ana\'s own words on Monday 1 March 2027: "My knee creaks."' in script.last_prompt()
    (hers,) = (call.text for call in script.calls("Diary") if "diary of Mira" in call.text)
    assert f"Outcome of X-ray: {FINDING}" in hers


def test_nothing_of_the_friends_conversations_is_shown(pair, script):
    mira, ana = pair
    ana.patch("", {"tool_scope": "persona"})
    add_event(ana, "Swim")
    add_event(ana, "Secret lesson with Mira", "07:30", conversation_id="u1")
    away = {"name": "set_availability", "mode": "offline", "minutes": 60, "reason": "secret errand"}
    script["Plan"] = calling(away, text="secret reply")
    ana.chat().ask("a secret")
    assert ana.get("/availability")["current"]["mode"] == "offline"

    script["Plan"] = reply("at the pool")
    mira.chat().ask("where is Ana?")
    plan(mira)
    for prompt in (script.last_prompt(), script.last_prompt("Day")):
        assert "Swim" in prompt
        assert "secret" not in prompt.lower()


def test_a_friend_who_is_asked_about_is_told_whole_among_ten(server, pair, script):
    mira, ana = pair
    for hour in range(9, 21):
        add_event(ana, f"Seeing patient number {hour}", f"{hour:02}:00", f"{hour:02}:30")
    others = [FLATMATE | {"persona_id": Persona.create(server).id} for _ in range(9)]
    mira.patch("", {"knows": [*others, FLATMATE]})
    for text, is_whole in (("hi", False), ("what is ana up to?", True)):
        mira.chat().ask(text)
        assert "Mira knows Ana" in script.last_prompt()
        assert ("number 15" in script.last_prompt()) == is_whole


@pytest.mark.parametrize("change", ["correct", "erase", "erase_event", "delete", "part"])
def test_withdrawn_words_leave_her_prompts_and_traces(server, pair, script, change):
    mira, ana = pair
    fact = ana.post("/facts", {"statement": ALLERGY})
    script["Day"] = {"blocks": [block("Clinic", "07:30", "09:00", description=ALLERGY)]}
    (event,) = (one for one in plan(ana)["items"] if one["title"] == "Clinic")
    chat = mira.chat()
    turn = chat.send("good morning", wait=30)["turn"]
    assert "quinces" in prompt_of(chat, turn)

    with script.holding() as asked:
        waiting = chat.send("still there?")["turn"]
        assert asked.wait(30)
        asked.clear()
        match change:
            case "correct":
                ana.post("/facts", {"statement": "Ana hates figs.", "supersedes": fact["id"]})
            case "erase" | "erase_event":
                ana.delete(f"/facts/{(fact if change == 'erase' else event)['id']}", erase=True)
            case "delete":
                ana.delete()
            case "part":
                mira.patch("", {"knows": None})
        assert asked.wait(30)
    chat.wait_for(waiting, "completed")
    server.settle()

    assert "quinces" not in script.last_prompt()
    assert ("figs" in script.last_prompt()) == (change == "correct")
    assert "good morning" in prompt_of(chat, turn)
    assert not [table for table in tables_with(server, "quinces") if "traces" in table]


def test_a_new_persona_with_a_deleted_friends_id_is_a_stranger(server, pair, script):
    mira, ana = pair
    ana.patch("", {"knows": [{"persona_id": "mira", "as": "her flatmate"}]})
    ana.delete()
    assert mira.get()["knows"] == []

    add_event(Persona.create(server, id="ana", display_name="Ana"), "Swim")
    mira.chat().ask("hi")
    assert "Ana" not in script.last_prompt()


def test_of_one_who_knows_her_she_sees_only_what_they_do_together(pair, script):
    mira, ana = pair
    script["Day"]["blocks"].append(block("Dinner with Ana", "19:00", "20:00", outcome="It burned."))
    plan(mira)
    assert "Monday 1 March 2027: not planned yet" in script.last_prompt("Day")
    script["Day"] = {"blocks": [block("Surgery", "09:00", "10:00", outcome="The cat lived.")]}
    plan(ana, "week")

    outline, day = script.last_prompt("Outline"), script.calls("Day")[1].text
    for prompt in (outline, day):
        assert "Monday 19:00-20:00: Dinner with Ana" in prompt
        assert "X-ray" not in prompt
    assert "It burned." in day
    assert "It burned." not in outline

    plan(mira)
    assert "09:00-10:00 Surgery" in script.last_prompt("Day")
    assert "The cat lived." not in script.last_prompt("Day")


@pytest.mark.parametrize("first", [0, 1])
def test_of_two_who_plan_at_once_the_second_sees_the_first(server, pair, script, first):
    script["Day"] = {"blocks": [block("Ana and Mira bake", "19:00", "20:00")]}
    with script.holding("Day") as asked:
        for persona in (pair[first], pair[1 - first]):
            plan(persona, wait=0)
        assert asked.wait(30)
        eventually(lambda: fetch_value(server.settings["database_url"], WAITING))
        assert len(script.calls("Day")) == 1
    eventually(lambda: all(persona.all("/schedule") for persona in pair))

    assert ["bake" in call.text for call in script.calls("Day")] == [False, True]


def test_a_waiting_day_and_a_small_models_prompt_after_a_restart(start_server, script, clock):
    server = start_server()
    mira, ana = flatmates(server)
    add_event(ana, "Swim")
    add_event(ana, "Bake with Mira", "19:00", "20:00")
    with script.holding("Day") as asked:
        plan(ana, wait=0)
        assert asked.wait(30)
        plan(mira, wait=0)
        eventually(lambda: fetch_value(server.settings["database_url"], WAIT_LONGER))
    server.settle()
    parts = dict.fromkeys(("morning", "afternoon", "evening"), "Resting")
    script["ShortDay"] = parts | {"wakes_at": "07:00", "bedtime": "23:00"}
    script[None] = "She is at the pool."
    server.restart(small_model=True)
    clock.advance(minutes=30)
    eventually(lambda: mira.all("/schedule"))
    mira.override("online")
    turn = mira.chat().send("where is Ana?", wait=30)["turn"]

    assert "Mira is with Ana: Bake with Mira." in script.last_prompt("ShortDay")
    for told in ("Mira knows Ana (her flatmate).", "Ana right now: Swim."):
        assert told in prompt_of(mira.chat(), turn)
