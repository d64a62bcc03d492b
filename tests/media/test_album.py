import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import tables_with
from tests.support.media.samples import PLACE, photo


def test_pictures_are_added_listed_read_and_deleted(server, persona):
    first = persona.add_picture("A cat", photo("HEIF"))
    second = persona.add_picture("A zorblat", photo(colour="green"))
    assert persona.add_picture("Miso, my cat", photo("HEIF"))["id"] == first["id"]
    listed = persona.all("/album", limit=1)
    assert [one["description"] for one in listed] == ["Miso, my cat", "A zorblat"]

    file = persona.request("GET", f"/album/{first['id']}")
    assert file.headers["content-type"] == "image/jpeg"
    assert PLACE.encode() not in file.content
    persona.delete(f"/album/{second['id']}")
    assert tables_with(server, "zorblat") == set()
    for method in ("GET", "DELETE"):
        assert "no picture" in refused(persona.request(method, f"/album/{second['id']}"), 404)
        refused(Persona.create(server).request(method, f"/album/{first['id']}"), 404)


@pytest.mark.parametrize(
    ("query", "content", "cause"),
    [
        ({}, photo(), "description"),
        ({"description": " \0"}, photo(), "blank"),
        ({"description": "x" * 2001}, photo(), "2000"),
        ({"description": "A page"}, b"<svg/>", "not a whole"),
    ],
    ids=["none", "blank", "long", "no picture"],
)
def test_a_bad_upload_names_its_fault(server, persona, query, content, cause):
    response = server.http.post(f"{persona.path}/album", params=query, content=content)
    assert cause in refused(response, 422)
    assert persona.all("/album") == []


def test_how_she_speaks_and_how_she_texts_are_set_apart(server):
    persona = Persona.create(server, voice={"style": "Terse.", "speech": "amy"})
    assert persona.patch("", {"voice": {"style": "Warm."}})["voice"]["speech"] == "amy"
    voice = persona.patch("", {"voice": {"speech": "joe"}})["voice"]
    assert voice == {"style": "Warm.", "samples": [], "speech": "joe"}
    definition = persona.get("/definition")
    assert definition["voice"] == voice
    persona.put("/definition", definition)
    assert persona.patch("", {"start_afresh": True})["voice"]["speech"] == "joe"
    assert persona.get("/definition")["voice"] == {"speech": "joe"}
    persona.put("/definition", definition | {"voice": None})
    assert "speech" not in ok(persona.request("GET"))["voice"]
