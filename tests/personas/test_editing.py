"""A change to a persona takes what came of it, and nothing else."""

import re
from datetime import timedelta

import pytest

from app.memory.corrections.sentences import erasing, renaming, replacing
from tests.cards.samples import imported
from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import tables_with
from tests.support.memory import add_fact, lesson, lessons, memories, statements
from tests.support.script import rewording
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

CAT = "She has a cat named Biscuit."
SEED = f"Mira is a night nurse. {CAT} She hates coriander."
GROWN = {
    "history": f"Mira trained in Leeds. {CAT} Biscuit came from a shelter.",
    "personality": "She is patient. She picks coriander out of everything.",
    "daily_life": "She plays the cello.",
    "voice": {"style": "Dry.", "samples": ["Biscuit is on my keyboard", "long shift, sorry"]},
}
INVENTED = ["Mira's cat is called Biscuit.", "Mira can't stand coriander.", "Mira works on a ward."]
DAY = [("09:00", "10:00", "Brushing Biscuit"), ("13:00", "20:00", "Shift")]


@pytest.fixture
def grow(script):
    script["Biography"] = GROWN
    script["Facts"] = {"facts": [{"statement": text, "topics": []} for text in INVENTED]}
    return lambda server: Persona.create(server, seed=SEED)


@pytest.fixture
def grown(grow, server):
    return grow(server)


@pytest.fixture
def lived(grown, script, clock):
    """She has yesterday behind her, in her diary, and tomorrow planned."""
    blocks = [dict(zip(("start", "end", "title"), block, strict=True)) for block in DAY]
    script["Day"] = {"blocks": [block | {"availability_mode": "online"} for block in blocks]}
    script["Day"]["blocks"][0] |= {"topics": ["Biscuit"], "availability_mode": "do_not_disturb"}
    script["Diary"] = {"days": [{"text": "Biscuit fell in the bath.", "mood": "calm"}]}
    for days in (0, 2):
        day = str((clock.now() + timedelta(days=days)).date())
        grown.post("/schedule/generate", {"scope": "day", "anchor_date": day}, wait=30)
    clock.advance(days=1)
    grown.chat().ask("how was yesterday?")
    assert grown.all("/diary")
    return grown


def patch(persona, **fields):
    return persona.patch("", fields)


def find(persona, statement):
    return next(fact for fact in persona.all("/facts") if fact["statement"] == statement)


def correct(persona, old, new, conversation_id=None):
    return add_fact(persona, new, conversation_id, supersedes=find(persona, old)["id"])


def told(persona, script, conversation_id="u1"):
    persona.chat(conversation_id).ask("tell me about your job, your pet and your herbs")
    return script.last_prompt()


def holds(text, *words):
    return [word for word in words if word in str(text)]


def titles(persona):
    events = persona.all("/schedule", **{"from": "2026-01-01T00:00Z", "to": "2027-01-01T00:00Z"})
    return [event["title"] for event in events if event["title"] != "Sleep"]


def test_code_replaces_the_sentence_and_the_prompt_ends_with_it_until_the_model_is_done(
    server, script, clock
):
    changes = {
        "Mira is a teacher.": "Mira was a teacher.",
        "Mira lives in LA.": "Mira lives in Boston.",
        "Mira has a cat.": "Mira has three cats.",
    }
    biography = " ".join([*changes, "She loves LA traffic."])
    mira = Persona.create(server, biography=biography, facts=[*changes], greeting="Hi from LA!")
    script["Rewording"] = Raw(401, {"error": {"message": "no"}})
    for old, new in changes.items():
        correct(mira, old, new)
    patch(mira, greeting="Back in LA for a day!")
    server.settle()

    prompt = told(mira, script)
    assert not holds(prompt, *changes)
    assert "which win over anything above: " + " ".join(changes.values()) in prompt[-300:]

    script["Rewording"] = rewording(LA="Boston")
    clock.advance(minutes=61)
    server.settle()
    assert not holds(told(mira, script), "LA", "win over")
    assert mira.get()["biography"] == " ".join([*changes.values(), "She loves Boston traffic."])
    assert mira.get()["greeting"] == "Back in LA for a day!"


def test_nothing_about_a_user_changes_with_her_facts_or_her_name(server, script, go_quiet):
    hers = ["Mira lives in Lisbon.", "Her sister is called Anna.", "She swims every day."]
    mira, summary = Persona.create(server, facts=hers), f"Anna lives in Lisbon. {hers[2]}"
    own = lesson("Mira visits her sister Anna in May.", 1, about="persona")
    script["Lessons"] = lessons(lesson("Anna met Mira in Lisbon."), own) | {"summary": summary}
    mira.chat().ask("Mira, I am Anna from Lisbon")
    go_quiet()

    script["Rewording"] = rewording(Anna="Clara", Lisbon="Porto")
    with script.holding("Rewording"):
        correct(mira, hers[0], "Mira lives in Porto.")
        correct(mira, hers[1], "Her sister is called Clara.")
        patch(mira, display_name="Layla")
    server.settle()
    script["Rewording"] = rewording()
    mira.delete(f"/facts/{find(mira, hers[2])['id']}", erase=True)

    assert mira.chat().get("/relationship")["summary"] == summary
    assert mira.chat().texts()[0] == "Mira, I am Anna from Lisbon"
    learned = ["Anna met Mira in Lisbon.", "Layla visits her sister Clara in May."]
    assert statements(memories(mira)) == learned
    assert not any("Anna met" in call.text for call in script.calls("Rewording"))


@pytest.mark.slow
def test_an_edit_while_the_model_works_is_kept_and_a_crash_loses_nothing(
    start_server, grow, script
):
    mira, script["Rewording"] = grow(server := start_server()), rewording(Biscuit="Pickle")
    with script.holding("Rewording") as asked:
        correct(mira, CAT, "She has a cat named Pickle.")
        assert asked.wait(30)
        patch(mira, biography=mira.get()["biography"] + " Her aunt has a dog, Biscuit.")
        archive = mira.get("/export")
        server.kill()
    server.restart()
    ok(server.http.post("/v1/personas/restore?id=copy", json=archive))

    for persona in (Persona(server, "copy"), mira):
        eventually(lambda p=persona: not p.all("/facts", kind="persona.correction"))
        after = persona.get()
        assert after["biography"].count("Pickle") == 2
        assert after["biography"].endswith("Her aunt has a dog, Biscuit.")
        assert after["voice"]["samples"][0] == "Pickle is on my keyboard"


def test_a_rename_reaches_all_that_is_hers(server, script):
    entry = {"keys": ["herbs", "Noor"], "content": "{{char}} grows mint for Noorani."}
    card = {"name": "Noor", "description": "{{char}} is a nurse.", "first_mes": "I'm Noor!"}
    card |= {"system_prompt": "Stay {{char}}.", "mes_example": "{{char}}: Noor's here"}
    noor = imported(server, card | {"character_book": {"entries": [entry]}})
    fact = add_fact(noor, "Noor's brother is a vet.", None)

    patch(noor, display_name="Layla", settings={"pace": "instant"})

    everywhere = [told(noor, script), noor.get("/card"), noor.get("/definition"), noor.get()]
    assert not re.search(r"\bNoor\b", str(everywhere))
    assert "Layla grows mint for Noorani." in everywhere[0]
    assert noor.get("/card")["data"]["description"].startswith("{{char}} is a nurse.\n")
    assert noor.get(f"/facts/{fact['id']}")["statement"] == "Layla's brother is a vet."


def test_only_start_afresh_removes_her_past(server, lived, script):
    def life():
        return lived.all("/diary"), titles(lived), lived.get()["voice"]

    diary, days, voice = life()
    script["Rewording"] = rewording(Biscuit="Pickle")

    patch(lived, seed=SEED.replace("Biscuit", "Pickle"))
    server.settle()
    assert "Pickle came from a shelter." in lived.get()["biography"]
    assert "Mira's cat is called Pickle." in statements(lived.all("/facts"))
    days[2], voice["samples"][0] = "Brushing Pickle", "Pickle is on my keyboard"
    assert life() == (diary, days, voice)

    script["Rewording"] = rewording(Pickle="", Shift="", bath="")
    for biography in ("She is patient. She plays the cello.", "She is patient."):
        patch(lived, biography=biography)
        server.settle()
        assert life() == (diary, days, voice)

    assert patch(lived, start_afresh=True)["voice"]["samples"] == []
    assert (lived.all("/diary"), titles(lived)) == ([], [])
    assert lived.chat().texts() == ["how was yesterday?", "hello!"]


def test_a_wholly_new_seed_or_biography_takes_what_grew_from_the_old(server, grown, script):
    add_fact(grown, "Mira has a brother.", None)
    script["Biography"] = GROWN | {"history": "Mira opened her shop."}
    script["Facts"] = {"facts": [{"statement": "Mira grows tulips.", "topics": []}]}
    with script.holding("Biography") as asked:
        assert patch(grown, seed="Mira is a florist.")["status"] == "ready"
        assert asked.wait(30)
        assert holds(told(grown, script), "nurse", "ward", "Leeds", "florist") == ["florist"]
    server.settle()
    assert holds(told(grown, script), "her shop", "tulips") == ["her shop", "tulips"]

    assert "biography" in refused(grown.request("PATCH", body={"seed": None}), 422)
    patch(grown, biography="Mira is a pilot.")
    found = holds(told(grown, script), "florist", "tulips", "pilot", "brother")
    assert found == ["pilot", "brother"]
    assert patch(grown, seed=None)["seed"] is None


def test_an_edit_during_creation_is_not_overwritten(server, script):
    script["Biography"] = lambda call: GROWN | {"history": call.text.partition("Notes: ")[2]}
    with script.holding("Biography") as asked:
        server.http.post("/v1/personas", json={"id": "m", "display_name": "Mira", "seed": SEED})
        assert asked.wait(30)
        patch(persona := Persona(server, "m"), seed="Mira is a florist.")
    eventually(lambda: persona.get()["status"] == "ready")
    assert persona.get()["biography"].startswith("Mira is a florist.")


def test_a_conversations_own_correction_holds_only_there(grown, script):
    correct(grown, CAT, "She has a cat named Pickle.", "a")
    here, elsewhere = told(grown, script, "a"), told(grown, script, "b")
    assert CAT not in here and "anything above: She has a cat named Pickle." in here
    assert CAT in elsewhere and "Pickle" not in elsewhere


def test_a_correction_that_the_first_release_stored_is_carried_through(server, grown, script):
    archive, marker = grown.get("/export"), {"id": "m", "kind": "persona.retracted"}
    old = next(fact for fact in archive["facts"] if fact["statement"] == CAT)
    archive["facts"].append(old | marker | {"statement": "", "supersedes": old["id"]})
    del archive["persona"]["is_reconciled"]
    script["Rewording"] = rewording(Biscuit="")

    ok(server.http.post("/v1/personas/restore?id=older", json=archive))
    server.settle()

    assert holds(told(Persona(server, "older"), script), "Biscuit", "Leeds") == ["Leeds"]


def test_a_correction_keeps_its_date_and_its_topics_follow_the_words(persona):
    day = "2026-11-03T12:00:00Z"
    old = add_fact(persona, "Sam's dog Rex had his jabs.", occurred_at=day, topics=["health"])
    assert old["topics"] == ["health", "rex"]

    for given in ([], old["topics"]):
        new = add_fact(persona, "Sam's dog Bruno had his jabs.", supersedes=old["id"], topics=given)
        assert (new["occurred_at"], new["topics"]) == (day, ["bruno", "health"])
        old = add_fact(persona, old["statement"], supersedes=new["id"])


def test_an_erased_fact_is_in_no_table(server, lived, script, go_quiet):
    told_of = lesson("Mira's cat Biscuit is ill.", 1, about="persona")
    for summary in ("Sam is a vet. Mira told him of Biscuit.", "Sam is a vet in Hull."):
        script["Lessons"] = lessons(told_of) | {"summary": summary}
        told(lived, script)
        go_quiet()
    script["Rewording"] = rewording()
    fact = correct(lived, CAT, "She has a cat named Waffle.")

    script["Rewording"] = rewording(Biscuit="")
    lived.delete(f"/facts/{fact['id']}", erase=True)

    assert tables_with(server, "biscuit") | tables_with(server, "waffle") == set()
    assert lived.get()["seed"] == "Mira is a night nurse. She hates coriander."
    assert "Sam is a vet." in statements(lived.chat().get("/export")["facts"])
    assert titles(lived) == ["Shift", "Shift"]


def test_erasing_a_corrected_fact_takes_its_old_paraphrases_out_of_traces(server, grown, script):
    told(grown, script)
    old = find(grown, CAT)
    script["Rewording"] = rewording(Biscuit="Waffle")
    correct(grown, CAT, "She has a cat named Waffle.")
    server.settle()
    ok(grown.request("DELETE", f"/facts/{old['id']}", erase=True), 204)
    assert tables_with(server, "biscuit") == set()
    assert "Waffle came from a shelter." in told(grown, script)


def test_an_erasure_takes_the_paraphrases_that_an_earlier_correction_reworded(
    server, grown, script
):
    """The first correction still waits for the model when the second is made, and goes first."""

    def reword(call):
        if "Pickle" in call.text:
            return rewording(Waffle="Pickle")(call)
        return rewording(Biscuit="Waffle")(call) if "being erased" in call.text else Raw(503)

    script["Rewording"], first = reword, find(grown, CAT)
    second = correct(grown, CAT, "She has a cat named Waffle.")
    grown.delete(f"/facts/{first['id']}", erase=True)
    assert "Waffle came from a shelter." in told(grown, script)
    correct(grown, second["statement"], "She has a cat named Pickle.")
    server.settle()

    grown.delete(f"/facts/{second['id']}", erase=True)

    assert tables_with(server, "waffle") == set()


def test_an_erasure_waits_out_an_outage_and_then_takes_the_paraphrases(
    server, grown, script, clock
):
    script["Rewording"] = Raw(503)
    ok(grown.request("DELETE", f"/facts/{find(grown, CAT)['id']}", erase=True, wait=0.2), 202)
    eventually(lambda: clock.advance(seconds=10) or len(script.calls("Rewording")) > 6)

    script["Rewording"] = rewording(Biscuit="")
    eventually(lambda: clock.advance(seconds=60) or "Biscuit" not in str(grown.get()))
    server.settle()
    assert tables_with(server, "biscuit") == set()


def test_it_leaves_her_card_and_her_hints_though_the_model_fails(server, script):
    lore = [{"keys": ["quokka"], "content": "{{char}} keeps a quokka."}, {"content": "It rains."}]
    card = {"name": "Ivo", "description": "{{char}} bakes. All know {{char}} keeps a quokka!"}
    ivo = imported(server, card | {"character_book": {"entries": lore}})
    mira = Persona.create(server, hints={"likes": ["quokkas", "tea"]})
    script["Rewording"] = Raw(401, {"error": {"message": "no"}})

    for persona, fact in ((ivo, "Ivo keeps a quokka."), (mira, "Mira likes quokkas")):
        persona.delete(f"/facts/{find(persona, fact)['id']}", erase=True)

    assert tables_with(server, "quokka") == set()
    assert ivo.get()["biography"] == "Ivo bakes. All know […]!"
    assert ivo.get("/card")["data"]["character_book"]["entries"] == lore[1:]
    assert mira.get()["hints"] == {"likes": ["tea"]}


def test_a_small_model_is_told_what_wins_and_writes_its_own_part_again(start_server, script, clock):
    def grow(call):
        notes = call.messages[-1]["content"].partition("Notes: ")[2]
        return dict.fromkeys(("history", "personality", "daily_life"), f"It is said: {notes}")

    def plan(call):
        pastime = "Walking Pickle" if "Pickle" in call.text else "Walking Biscuit"
        parts = dict.fromkeys(("morning", "afternoon", "evening"), pastime)
        return parts | {"wakes_at": "07:00", "bedtime": "23:00"}

    topics = [{"name": "x", "category": "other"}]
    script.update({"ShortBiography": grow, "ShortDay": plan, None: "Oh, all is well here."})
    script["ShortFacts"] = {"facts": [{"statement": "Mira swims daily.", "topics": topics}] * 3}
    mira = Persona.create(server := start_server(small_model=True), seed=SEED)
    for days in (-1, 1):
        day = str((clock.now() + timedelta(days=days)).date())
        mira.post("/schedule/generate", {"scope": "day", "anchor_date": day}, wait=30)

    correct(mira, CAT, "She has a cat named Pickle.")
    mira.delete(f"/facts/{find(mira, 'She hates coriander.')['id']}", erase=True)
    server.settle()

    mira.chat().ask("how is your cat?")
    assert "from these facts: She has a cat named Pickle." in script.last_prompt(None)
    assert holds(mira.get()["biography"], "Biscuit", "Pickle") == ["Pickle"]
    walks = [title for title in titles(mira) if "Walking" in title]
    assert walks == ["Walking Biscuit"] * 3 + ["Walking Pickle"] * 3
    assert tables_with(server, "coriander") == set()


@pytest.mark.parametrize(
    ("edit", "text", "edited"),
    [
        (replacing({"mira is 29": "Mira is 30"}), "- Mira is 29.\n- Ok.", "- Mira is 30.\n- Ok."),
        (replacing({"Mira is 29.": ""}), "Hi. Mira is 29.\n\nShe swims.", "Hi.\n\nShe swims."),
        (replacing({"她讨厌香菜。": ""}), "她喜欢游泳。她讨厌香菜。", "她喜欢游泳。"),
        (replacing({"Mira is 29.": ""}), "Ann says Mira is 29. Mira is 290.", None),
        (erasing({"Mira owns a bar.": ""}), "Mira owns a barn.", None),
        (erasing({"Yes.": ""}), "Yes. She said yes.", "She said yes."),
        (renaming(["Noor"], "Noor Ali"), "Noor is Noor Ali.", "Noor Ali is Noor Ali."),
        (renaming(["Noor Ali"], "Ada Ali"), "Noor, Noor Ali, Omar Ali", "Ada, Ada Ali, Omar Ali"),
        (renaming(["Dr. Eva Li"], "Ada Roe"), "Eva's idol is Eva Hart.", "Ada's idol is Eva Hart."),
        (renaming(["Noor Ali"], "Ada"), "Noor and Ali", "Ada and Ali"),
        (renaming(["Noor Ali"], "Ada Noor"), "Noor Ali is Noor.", "Ada Noor is Noor."),
        (renaming(["O'Hara"], "Lee"), "O’Hara’s hat", "Lee’s hat"),
        (renaming(["アン"], "ユキ"), "アンのアンテナ。", "ユキのアンテナ。"),
        (
            replacing({"Mira's dad is 60.": "Mira's dad is 61."}),
            "Mira’s dad is 60.",
            "Mira's dad is 61.",
        ),
        (erasing({"Mira's dad drinks.": ""}), "Sadly Mira’s dad drinks.", "Sadly […]."),
        (renaming(["The Baron"], "Red Baron"), "The Baron. The end.", "Red Baron. The end."),
        (renaming(["May"], "Ada"), "May left in May, on 3 May.", "Ada left in May, on 3 May."),
        (renaming(["小明"], "A\\1"), "小明是护士。", "A\\1是护士。"),
    ],
)
def test_code_changes_only_what_stands_word_for_word(edit, text, edited):
    assert edit(text) == (edited or text)
