import base64
import io
import json
import struct
import zipfile

import pytest
from PIL import Image

from tests.cards.samples import (
    SAMPLE,
    charx,
    imported,
    picture,
    png,
    prompt_for,
    sample,
    upload,
    zipped,
)
from tests.support.api import ok, refused

V1 = {"name": "Ivo", "description": "<BOT> bakes.", "scenario": "Dawn.", "first_mes": "Hi"}
OLDER = {
    "char_name": "Ivo",
    "char_persona": "<BOT> bakes.",
    "world_scenario": "Dawn.",
    "char_greeting": "Hi",
}
V2 = {"spec": "chara_card_v2", "spec_version": "2.0", "data": V1}
TEXT = SAMPLE.read_text(encoding="utf-8")


def each(name, **cases):
    return pytest.mark.parametrize(name, cases.values(), ids=list(cases))


@each(
    "file",
    v1=V1,
    older_v1=OLDER,
    v2=V2,
    v2_labelled_v3=V2 | {"spec": "chara_card_v3", "spec_version": "3.0"},
    newer=V2 | {"spec": "chara_card_v3", "spec_version": "3.7"},
    stale_copy_beside_data=V2 | {"name": "Old", "description": "Old."},
    null_book=V2 | {"data": V1 | {"character_book": None}},
    empty_book=V2 | {"data": V1 | {"character_book": []}},
    nulls=V2 | {"data": dict.fromkeys(sample()["data"]) | V1},
    png_v1=png(chara=V1),
    png_any_case=png(Chara=V2),
    png_v3=png(CCV3=V2),
    png_compressed=png(compressed=True, chara=V2),
    png_before_another_zip=png(chara=V2) + zipped({"a.txt": "a"}),
    ccv3_first=png(ccv3=V2, chara=sample()),
    ccv3_last=png(chara=sample(), ccv3=V2),
    charx=zipped({"card.json": json.dumps(V2)}),
)
def test_every_dialect_gives_the_same_persona_with_no_chat_model(server, model, file):
    persona = imported(server, file)

    view = persona.get()
    assert (view["display_name"], view["status"]) == ("Ivo", "ready")
    assert view["biography"] == "Ivo bakes.\n\nScenario: Dawn."
    assert persona.get("/card")["data"]["first_mes"] == "Hi"
    assert not model.calls


@each(
    "file",
    bom=TEXT.encode("utf-8-sig"),
    utf16=TEXT.encode("utf-16"),
    utf16_unmarked=TEXT.encode("utf-16-be"),
    windows_1252=TEXT.encode("cp1252"),
    crlf=TEXT.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(),
)
def test_a_file_as_people_save_it_imports_like_a_clean_one(server, file):
    assert imported(server, file).get("/card") == sample()


def test_a_card_with_no_name_asks_for_one(server):
    assert "display_name" in refused(upload(server, sample(name="")), 422)
    assert imported(server, sample(name=""), display_name="Ada").get()["display_name"] == "Ada"


def test_text_that_postgres_cannot_store_is_cleaned(server, script):
    bad = "a\x00b\ud83d"
    book = {"entries": [{"keys": [bad], "content": f"Lore {bad}", "constant": True}]}
    card = sample(name=bad, description=bad, extensions={bad: [bad]}, character_book=book)

    persona = imported(server, card)

    assert persona.get()["display_name"] == "ab\ufffd"
    assert persona.get("/card")["data"]["extensions"] == {"ab\ufffd": ["ab\ufffd"]}
    assert "Lore ab\ufffd" in prompt_for(persona, script, "hi")


@each(
    "case",
    empty=(b"", "empty"),
    bare_png=(picture(), "no character card"),
    jpeg=(picture("JPEG"), "no character card"),
    cut_short=(TEXT[:200].encode(), "line"),
    array=(b"[]", "JSON object"),
    other_json=({"a": 1}, "not a card"),
    lorebook=({"spec": "lorebook_v3", "data": {"entries": []}}, "lorebook"),
    deep=(b'{"name": "a", "b": ' + b"[" * 50 + b"]" * 50 + b"}", "deep"),
    other_zip=(zipped({"a.txt": "a"}), "card.json"),
    damaged_zip=(charx()[:100], "damaged"),
    bzip2=(zipped({"card.json": TEXT}, zipfile.ZIP_BZIP2), "Deflate"),
)
def test_a_refusal_names_its_cause(server, case):
    file, cause = case
    assert cause in refused(upload(server, file), 422)


def test_only_the_card_and_its_icon_count_toward_the_limit(server):
    padding = b" " * 33 * 2**20
    for file in (zipped({"card.json": padding}), padding):
        assert "32 MB" in refused(upload(server, file), 413)
    long_names = {f"{number}{'a' * 60_000}": "" for number in range(150)}
    assert "too many files" in refused(upload(server, zipped(long_names)), 413)

    icon = {"type": "icon", "name": "main", "uri": "embeded://assets/a.png", "ext": "png"}
    linked = {"type": "background", "uri": "https://cards.example/sea.png"}
    card = V2 | {"data": V1 | {"assets": [icon, {"uri": "embeded://assets/sad.png"}, linked]}}
    members = {"assets/sad.png": padding, "assets/a.png": picture(), "module.risum": "scripts"}
    in_a_zip = zipped(members | {"card.json": json.dumps(card)}, zipfile.ZIP_STORED)
    sprite = struct.pack(">I4s", 20 + len(padding), b"tEXt") + b"chara-ext-asset_:1\0 " + padding
    in_a_picture = (whole := png(ccv3=card))[:33] + sprite + bytes(4) + whole[33:]
    for file, other_files in ((in_a_zip, ["module.risum"]), (in_a_picture, [])):
        view = ok(upload(server, file), 201)
        assert (view["left_out"], bool(view["profile_image_url"])) == (
            ["assets", *other_files],
            True,
        )
        exported = ok(server.http.get(f"/v1/personas/{view['id']}/card"))
        assert exported["data"]["assets"] == [icon | {"uri": "ccdefault:"}, linked]


@each(
    "file",
    png=png(chara=sample(), ccv3=sample()),
    embeded=charx("embeded://assets/a.png"),
    embedded=charx("embedded://assets/a.png"),
    asset=charx("__asset:assets/a.png"),
    zipped_folder=charx("embeded://assets/a.png", folder="odile/"),
    data=charx(f"data:image/png;base64,{base64.b64encode(picture()).decode()}"),
    after_other_bytes=b"junk" + charx("embeded://assets/a.png"),
    after_a_jpeg=picture("JPEG") + charx(),
    after_a_png=picture() + charx(),
)
def test_the_picture_becomes_the_profile_image_without_the_card(server, file):
    served = server.http.get(imported(server, file).get()["profile_image_url"]).content

    assert Image.open(io.BytesIO(served)).size == (20, 10)
    assert not [mark for mark in (b"chara", b"ccv3", b"card.json") if mark in served]


def test_an_icon_at_a_url_is_not_fetched(server, model):
    persona = imported(server, charx(f"{model.url}/chat/completions"))
    assert persona.get()["profile_image_url"] is None
    assert not model.calls
