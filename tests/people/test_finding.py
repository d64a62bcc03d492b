"""Finding a person or a conversation by part of an id or a name."""

from tests.support.api import Person, Persona, Resource, refused

NAMES = {
    "a": "Émile Zola",
    "b": "КИМ",
    "c": "Işık",
    "d": "Οδυσσεύς",
    "e": "Zoe\u0308 Nguyễn",
    "f": "김민수 🙂",
    "telegram:123": r"100% a_b [x] (.*) \d",
}
FOUND = {
    "émile": "a",
    " EMILE z ": "a",
    "E\u0301mile": "a",
    "ким": "b",
    "ISIK": "c",
    "ΟΔΥΣΣΕΥΣ": "d",
    "zoë nguyen": "e",
    "민수 🙂": "f",
    **dict.fromkeys(["GRAM:1", "%", "_", "[x", "(.*", "\\d"], "telegram:123"),
}


def ids(items):
    return [one["id"] for one in items]


def test_capitals_and_accents_do_not_matter_and_no_character_is_special(server, persona):
    for id_, name in NAMES.items():
        persona.chat(id_, person_id=Person(server, id_, name=name).id)
    for resource, path in ((Resource(server, "/v1"), "/people"), (persona, "/conversations")):
        found = {q: " ".join(ids(resource.all(path, q=q))) for q in FOUND}
        assert found == FOUND
        assert ids(resource.all(path, q=" ", limit=2)) == [*NAMES]
        assert resource.all(path, q="e" * 200) == []
        refused(resource.request("GET", path, q="e" * 201), 422)


def test_a_personas_conversations_are_listed_by_their_last_message(server, persona, clock):
    kim = Person(server, "user-7", name="Kim")
    Persona.create(server).chat("elsewhere", person_id=kim.id)
    web, alone = persona.chat("web", person_id=kim.id), persona.chat("alone", user_name="Sam")
    with clock.stopped():
        persona.chat("phone", person_id=kim.id, user_name="Captain")
        persona.chat("quiet", pace="instant")
    clock.advance(seconds=1)
    alone.ask("hi")
    web.ask("hi")

    listed = persona.all("/conversations", order="recent", limit=1)
    assert [(one["id"], one["user_name"]) for one in listed] == [
        *[("web", "Kim"), ("alone", "Sam"), ("quiet", None), ("phone", "Captain")]
    ]
    for q, expected in (("kim", ["phone", "web"]), ("r-7", ["phone", "web"]), ("sam", ["alone"])):
        assert ids(persona.all("/conversations", q=q)) == expected
    assert {one["user_name"] for one in kim.all("/conversations")} == {"Kim", "Captain"}
    by_id = persona.get("/conversations", limit=1)["next_cursor"]
    refused(persona.request("GET", "/conversations", order="recent", cursor=by_id), 422)
