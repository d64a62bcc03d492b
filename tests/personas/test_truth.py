"""Nothing corrected or retired reaches a prompt."""

import pytest

from app.memory.truth.twins import Withdrawal, Withdrawals
from tests.support.api import Persona, ok, refused
from tests.support.memory import add_fact, lesson, lessons, memories, statements
from tests.support.postgres import fetch_value
from tests.support.servers import eventually

SEED = "Mira is a night nurse. She has a cat named Biscuit. She hates coriander."
GROWN = {
    "history": "Mira trained at the hospital in Leeds. Biscuit came from a shelter.",
    "personality": "She is patient, and picks coriander out of everything.",
    "daily_life": "She plays the cello.",
    "voice": {"style": "Dry.", "samples": ["Biscuit is on my keyboard", "long shift, sorry"]},
}
TWINS = ["Mira's cat is called Biscuit.", "Mira can't stand coriander.", "Mira works on a ward."]


@pytest.fixture
def grown(server, script):
    script["Biography"] = GROWN
    script["Facts"] = {"facts": [{"statement": text, "topics": []} for text in TWINS]}
    return Persona.create(server, seed=SEED)


def patch(persona, **fields):
    return ok(persona.request("PATCH", body=fields))


def find(persona, statement):
    return next(fact for fact in persona.all("/facts") if fact["statement"] == statement)


def told(persona, model, conversation_id="u1"):
    """Everything that any model is sent for a reply and a day's schedule."""
    model.calls.clear()
    persona.chat(conversation_id).ask("tell me about your job, your cat and your herbs")
    if conversation_id == "u1":
        persona.post("/schedule/generate", {"scope": "day", "anchor_date": "2031-05-06"}, wait=30)
    return "\n".join(call.text for call in model.calls).lower()


def holds(text, *words):
    return [word for word in words if word in text]


def test_a_new_biography_outranks_the_seed(grown, model):
    add_fact(grown, "Mira has a brother.", None)
    patch(grown, biography="Mira is a florist in York.")
    found = holds(told(grown, model), "nurse", "ward", "hospital", "shift", "florist", "brother")
    assert found == ["florist", "brother"]


def test_a_small_edit_of_the_biography_keeps_the_rest_of_the_seed(grown, model):
    biography = grown.get()["biography"]
    patch(grown, biography=biography.replace("Biscuit", "Her cat"))
    assert holds(told(grown, model), "biscuit", "nurse", "coriander") == ["nurse", "coriander"]


def test_a_new_seed_is_grown_again_while_she_talks_on(grown, script, model):
    script["Biography"] = GROWN | {"history": "Mira opened her shop.", "voice": {}}
    script["Facts"] = {"facts": [{"statement": "Mira grows tulips.", "topics": []}]}
    with script.holding("Biography") as asked:
        assert patch(grown, seed=SEED.replace("night nurse", "florist"))["status"] == "ready"
        assert asked.wait(30)
        assert "nurse" not in script.last_prompt("Biography")
        assert holds(told(grown, model), "nurse", "ward", "hospital", "florist") == ["florist"]

    eventually(lambda: "Mira grows tulips." in statements(grown.all("/facts")))
    assert len(script.calls("Facts")) == 1
    assert "her shop" in told(grown, model)


def test_a_name_changed_in_the_seed_is_changed_everywhere_with_no_model(grown, script, model):
    patch(grown, seed=SEED.replace("Biscuit", "Pickle"))
    assert "Pickle came from a shelter." in grown.get()["biography"]
    assert len(script.calls("Biography")) == 1
    assert "biscuit" not in told(grown, model)


def test_an_edit_during_creation_is_not_overwritten(server, script):
    script["Biography"] = lambda call: GROWN | {"history": call.text.partition("Notes: ")[2]}
    with script.holding("Biography") as asked:
        server.http.post("/v1/personas", json={"id": "m", "display_name": "Mira", "seed": SEED})
        assert asked.wait(30)
        patch(persona := Persona(server, "m"), seed="Mira is a florist.")
    eventually(lambda: persona.get()["status"] == "ready")
    assert persona.get()["biography"].startswith("Mira is a florist.")


@pytest.mark.parametrize("cat", ["She has a cat named Biscuit.", TWINS[0]], ids=["seed", "twin"])
def test_a_corrected_or_deleted_fact_takes_its_twins_along(grown, model, cat):
    add_fact(grown, cat.replace("Biscuit", "Pickle"), None, supersedes=find(grown, cat)["id"])
    grown.delete(f"/facts/{find(grown, 'She hates coriander.')['id']}")

    found = holds(told(grown, model), "biscuit", "coriander", "pickle", "nurse", "patient", "cello")

    assert found == ["pickle", "nurse", "patient", "cello"]
    assert not holds(str([grown.get("/card"), grown.get("/definition")]), "Biscuit", "coriander")


def test_what_a_conversation_learned_from_her_is_corrected_too(grown, script, clock):
    script["Lessons"] = lessons(lesson("Mira's cat Biscuit is ill.", 1, about="persona"))
    grown.chat().ask("how is the cat?")
    clock.advance(minutes=2)
    eventually(lambda: memories(grown))

    old = find(grown, "She has a cat named Biscuit.")
    add_fact(grown, "She has a cat named Pickle.", None, supersedes=old["id"])

    assert statements(memories(grown)) == ["Mira's cat Pickle is ill."]


def test_a_conversations_own_correction_holds_only_there(grown, model):
    old = find(grown, "She has a cat named Biscuit.")
    add_fact(grown, "She has a cat named Pickle.", "a", supersedes=old["id"])
    assert holds(told(grown, model, "a"), "biscuit", "pickle") == ["pickle"]
    assert holds(told(grown, model, "b"), "biscuit", "pickle") == ["biscuit"]


def test_a_correction_from_an_older_release_holds_and_rewrites_nothing(server, grown, model):
    archive = grown.get("/export")
    old = next(fact for fact in archive["facts"] if fact["statement"] == "She hates coriander.")
    marker = {"id": "m", "kind": "persona.retracted", "statement": "", "supersedes": old["id"]}
    archive["facts"].append(old | marker)
    for name in ("voice", "invented", "is_reconciled", "is_regrowing", "instructions_hold"):
        del archive["persona"][name]

    ok(server.http.post("/v1/personas/restore?id=older", json=archive))

    older = Persona(server, "older")
    assert "coriander" not in told(older, model)
    assert older.get()["biography"] == grown.get()["biography"]
    patch(older, greeting="I have come round to coriander.")
    assert "coriander" not in older.get()["biography"]
    assert older.get()["greeting"] == "I have come round to coriander."


def test_a_correction_keeps_its_date_and_its_topics_follow_the_words(persona):
    day = "2026-11-03T12:00:00Z"
    old = add_fact(persona, "Sam's dog Rex had his jabs.", occurred_at=day, topics=["health"])
    assert old["topics"] == ["health", "rex"]

    for given in ([], old["topics"]):
        new = add_fact(persona, "Sam's dog Bruno had his jabs.", supersedes=old["id"], topics=given)
        assert (new["occurred_at"], new["topics"]) == (day, ["bruno", "health"])
        old = add_fact(persona, old["statement"], supersedes=new["id"])
    assert add_fact(persona, "Sam moved house.", supersedes=old["id"])["topics"] == []


def test_erasing_a_fact_erases_every_wording_of_it(server, grown):
    fact = find(grown, "She has a cat named Biscuit.")
    for name in ("Pickle", "Waffle"):
        fact = add_fact(grown, f"She has a cat named {name}.", None, supersedes=fact["id"])

    grown.delete(f"/facts/{fact['id']}", erase=True)

    archive = grown.get("/export")
    assert not holds(
        str([archive["facts"], archive["topics"]]).lower(), "biscuit", "pickle", "waffle"
    )
    assert archive["persona"]["seed"] == "Mira is a night nurse. She hates coriander."
    everything = f"SELECT personas::text FROM offhours.personas WHERE id = '{grown.id}'"
    assert not holds(fetch_value(server.settings["database_url"], everything), "Biscuit", "Waffle")


def test_a_seed_can_go_only_if_a_biography_takes_its_place(grown):
    assert "biography" in refused(grown.request("PATCH", body={"seed": None}), 422)
    assert patch(grown, seed=None, biography="Mira is a florist.")["seed"] is None


@pytest.mark.parametrize(
    ("old", "new", "text", "mended"),
    [
        (
            "Mira hates coriander.",
            "",
            "She loves swims and hates coriander. Ok.",
            "She loves swims. Ok.",
        ),
        (
            "Mira is 29.",
            "Mira is 30.",
            "Mira is 29 and restores books.",
            "Mira is 30 and restores books.",
        ),
        ("Mira is 29.", "", "Mira is 29 and restores old books.", "Mira restores old books."),
        ("Mira likes jazz.", "Mira hates jazz.", "She adores jazz.\n\nShe swims.", "She swims."),
        ("她讨厌香菜。", "", "她喜欢游泳。她讨厌香菜。", "她喜欢游泳。"),
        ("Mira has a brother in Cork.", "", "Mira lives in Cork.", None),
        ("Mira owns 5 blue teacups.", "", "Mira owns 6 blue teacups.", None),
        ("Mira hates coriander.", "", "Coriander grows by the harbour.", None),
        ("Mira has a cat.", "Mira has a cat named Pickle.", "Her cat is grey.", None),
        ("Her sister Yuna is a vet.", "", "Yuna visits in May.", None),
    ],
)
def test_an_authors_text_changes_only_where_it_repeats_the_statement(old, new, text, mended):
    assert Withdrawals([Withdrawal.of(old, new, "Mira")]).without(text) == (mended or text)
