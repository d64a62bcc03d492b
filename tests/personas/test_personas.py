import pytest

from app.text.strings import sentences
from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.script import DEFAULTS
from tests.support.scripted_model import Raw

SEED = {"id": "mira", "display_name": "Mira", "seed": "Mira has a cat. It is called Biscuit."}


def query(server, statement):
    return fetch_value(server.settings["database_url"], statement)


def test_a_seed_grows_into_a_biography_and_facts_with_topics(server, script):
    body = SEED | {"hints": {"likes": "tea", "values": ["honesty"]}}
    persona = ok(server.http.post("/v1/personas?wait=30", json=body), 201)

    assert persona["status"] == "ready"
    assert persona["biography"].startswith("Mira grew up by the sea.")
    assert "Mira likes tea" in script.last_prompt("Biography")
    space = persona["space_name"]
    surest_first = f"SELECT array_agg(statement ORDER BY confidence DESC, seq) FROM {space}.facts"
    assert query(server, surest_first) == [
        *("Mira has a cat.", "It is called Biscuit.", "Mira values honesty", "Mira likes tea"),
        "Mira plays the cello.",
    ]
    assert query(server, f"SELECT category FROM {space}.topics WHERE name = 'music'") == "interest"


def test_without_wait_it_answers_202_and_takes_no_messages_yet(server, script):
    with script.holding("Biography"):
        assert ok(server.http.post("/v1/personas", json=SEED), 202)["status"] == "creating"
        early = Persona(server, "mira").chat().request("POST", "/messages", {"text": "hi"})
        assert "being created" in refused(early, 409)


def test_a_failure_has_its_reason_and_a_retry_resumes_from_that_step(server, script):
    script["Facts"] = Raw(503)
    assert "503" in refused(server.http.post("/v1/personas?wait=30", json=SEED), 502)
    persona = Persona(server, "mira")
    assert persona.get()["status"] == "failed"
    assert "503" in persona.get()["reason"]

    script["Facts"] = DEFAULTS["Facts"]
    assert persona.post("/retry", wait=30)["status"] == "ready"
    assert len(script.calls("Biography")) == 1
    assert "not failed" in refused(persona.request("POST", "/retry"), 409)


def test_a_hand_written_persona_calls_no_model(server, model):
    body = {"id": "a", "display_name": "Ann", "biography": "A pilot.", "facts": ["Ann flies."]}
    assert ok(server.http.post("/v1/personas", json=body), 201)["status"] == "ready"
    assert not model.calls
    assert "taken" in refused(server.http.post("/v1/personas", json=body), 409)


def test_list_and_update(server):
    for persona_id in ("b", "a", "A"):
        Persona.create(server, id=persona_id)
    first = ok(server.http.get("/v1/personas?limit=2"))
    rest = ok(server.http.get("/v1/personas", params={"cursor": first["next_cursor"]}))
    assert sorted(item["id"] for item in first["items"] + rest["items"]) == ["A", "a", "b"]

    changed = ok(Persona(server, "a").request("PATCH", body={"timezone": "asia/tokyo"}))
    assert (changed["timezone"], changed["display_name"]) == ("Asia/Tokyo", "Mira")
    refused(Persona(server, "a").request("PATCH", body={"display_name": None}), 422)


def test_deleting_in_the_middle_of_a_turn_leaves_nothing(server, persona, chat, script):
    space = persona.get()["space_name"]
    with script.holding() as asked:
        chat.send("hi")
        assert asked.wait(30)
        persona.delete()

    refused(persona.request("GET"), 404)
    assert query(server, f"SELECT to_regnamespace('{space}')") is None
    assert not query(
        server,
        f"SELECT count(*) FROM offhours.events WHERE persona_id = '{persona.id}'"
        " AND type <> 'persona.deleted'",
    )
    assert Persona.create(server, id=persona.id).chat().messages() == []


@pytest.mark.parametrize(
    ("seed", "count"),
    [
        ("Dr. Lee knows J. Smith. She is 4.5 km away!", 2),
        ("她有猫。猫叫团子。", 2),
        ("- a\n- b\n--", 2),
    ],
)
def test_a_seed_is_split_into_sentences(seed, count):
    assert len(sentences(seed)) == count
