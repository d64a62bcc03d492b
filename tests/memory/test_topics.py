from tests.support.api import refused
from tests.support.memory import add_fact, memories, recalled, statements


def test_spellings_of_a_name_are_one_topic(persona):
    for name in ("Rock Climbing", " rock_climbing ", "ＲＯＣＫ  climbing."):
        add_fact(persona, "Climbs.", topics=[name])
    (topic,) = persona.all("/topics", conversation_id="u1")
    assert (topic["name"], topic["fact_count"]) == ("rock climbing", 3)


def test_a_relation_and_a_name_reach_the_same_facts(persona):
    about_her = ["The user's sister Yuna is a vet.", "Yuna moved to Busan."]
    for statement in (*about_her, *(f"Takes bus number {n}." for n in range(8))):
        add_fact(persona, statement)

    for spoken in ("your sister", "Yuna"):
        assert statements(memories(persona, topic=spoken)) == about_her
        assert set(recalled(persona, spoken, limit=2)) == set(about_her)
    assert persona.get("/topics/my sister", conversation_id="u1")["name"] == "yuna"


def test_parents_children_and_related_topics(persona):
    add_fact(persona, "Plays the cello.", topics=[{"name": "Cello", "parent": "Music"}, "Lessons"])
    add_fact(persona, "Bakes.", topics=["Food"])
    persona.put("/topics/music", {"parent": "Arts", "aliases": ["Tunes"]})

    music = persona.get("/topics/tunes", conversation_id="u1")
    assert (music["name"], music["parent"], music["children"]) == ("music", "arts", ["cello"])
    related = persona.get("/topics/cello", conversation_id="u1")["related"]
    assert related == [{"name": "lessons", "shared_facts": 1}]
    assert statements(memories(persona, topic="arts")) == ["Plays the cello."]


def test_a_circle_of_parents_is_harmless(persona):
    add_fact(persona, "Hens.", topics=[{"name": "hen", "parent": "egg"}])
    add_fact(persona, "Eggs.", topics=[{"name": "egg", "parent": "hen"}])
    assert statements(memories(persona, topic="egg")) == ["Hens.", "Eggs."]


def test_what_a_conversation_adds_to_a_topic_stays_there(persona):
    add_fact(persona, "Mira plays.", None, topics=["music"])
    add_fact(persona, "Sings.", topics=[{"name": "music", "aliases": ["my noise"]}, "choir"])

    ours, theirs = (persona.get("/topics/music", conversation_id=c) for c in ("u1", "u11"))
    assert (ours["aliases"], ours["fact_count"]) == (["noise"], 2)
    assert (theirs["aliases"], theirs["fact_count"], theirs["related"]) == ([], 1, [])
    refused(persona.request("GET", "/topics/choir", conversation_id="u11"), 404)
