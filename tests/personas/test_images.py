import io
import threading

import httpx
import pytest
from PIL import ExifTags, Image

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.scripted_model import Raw, drawing
from tests.support.servers import eventually


@pytest.fixture(autouse=True)
def _fresh_image_model(model):
    model.image_calls.clear()
    yield
    model.respond_to_images = drawing


def picture(kind="PNG", size=(20, 10), **options):
    file = io.BytesIO()
    Image.new("RGB", size, "red").save(file, kind, **options)
    return file.getvalue()


def upload(persona, content):
    return persona.server.http.put(f"{persona.path}/image", content=content)


def served(persona):
    return persona.server.http.get(persona.get()["profile_image_url"])


def event_types(persona):
    events = ok(persona.server.http.get("/v1/events?limit=1000"))["items"]
    return [event["type"] for event in events if event["persona_id"] == persona.id]


def test_an_image_is_drawn_from_the_biography_only_when_asked_for(server, model):
    assert Persona.create(server).get()["profile_image_url"] is None
    persona = Persona.create(server, seed="Mira mends books.", generate_image=True)

    (call,) = model.image_calls
    assert "grew up by the sea" in call.body["prompt"]
    response = served(persona)
    assert response.headers["content-type"] == "image/png"
    assert Image.open(io.BytesIO(response.content)).getpixel((0, 0)) == (0, 128, 128)
    assert event_types(persona) == ["persona.ready", "image.ready"]
    assert persona.chat().get()["persona"]["profile_image_url"] == response.url.path


@pytest.mark.parametrize(
    "answer",
    [
        Raw(500, {"error": {"message": "Out of order."}}),
        Raw(body={"data": []}),
        Raw(body={"data": [{"b64_json": "bm90IGFuIGltYWdl"}]}),
    ],
)
def test_a_failed_image_leaves_a_persona_that_works(server, model, answer):
    model.respond_to_images = lambda _call: answer
    persona = Persona.create(server, generate_image=True)

    view = persona.get()
    assert (view["status"], view["image_status"]) == ("ready", "failed")
    assert "image.failed" in event_types(persona)
    assert persona.chat().ask("hi") == ["hello!"]
    assert view["image_reason"] in refused(persona.request("POST", "/image/generate", wait=30), 502)
    model.respond_to_images = drawing
    assert persona.post("/image/generate", wait=30)["image_status"] == "ready"


def test_each_upload_gets_a_new_url_and_the_old_one_goes(server, persona):
    first = ok(upload(persona, picture()))["profile_image_url"]
    assert served(persona).content == picture()

    second = ok(upload(persona, picture("WEBP")))["profile_image_url"]
    assert Image.open(io.BytesIO(served(persona).content)).size == (20, 10)
    refused(server.http.get(first), 404)

    persona.delete("/image")
    refused(server.http.get(second), 404)
    assert persona.get()["profile_image_url"] is None


def test_an_upload_wins_over_a_drawing_under_way(persona, model):
    asked, uploaded = threading.Event(), threading.Event()

    def draw_slowly(call):
        asked.set()
        uploaded.wait(30)
        return drawing(call)

    model.respond_to_images = draw_slowly
    ok(persona.request("POST", "/image/generate"), 202)
    assert asked.wait(30)
    ok(upload(persona, picture()))
    uploaded.set()

    queued = "SELECT count(*) FROM offhours.pgqueuer WHERE entrypoint = 'persona.draw'"
    eventually(lambda: not fetch_value(persona.server.settings["database_url"], queued))
    assert served(persona).content == picture()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_photo_is_turned_upright_and_loses_its_exif(persona, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Private Name"
    photo = picture(kind, exif=exif)
    assert b"Private Name" in photo

    ok(upload(persona, photo))

    content = served(persona).content
    image = Image.open(io.BytesIO(content))
    assert (image.size, dict(image.getexif())) == ((10, 20), {})
    assert b"Private Name" not in content


def test_a_large_image_is_scaled_down(persona):
    ok(upload(persona, picture(size=(2048, 512))))
    assert Image.open(io.BytesIO(served(persona).content)).size == (1024, 256)


def test_what_is_not_a_whole_image_is_refused(persona):
    for content in (b"", b"<svg/>", picture("BMP"), picture()[:50]):
        assert "PNG, JPEG, WebP or GIF" in refused(upload(persona, content), 422)


def test_an_image_is_served_with_no_key_until_its_persona_is_erased(start_server):
    server = start_server(api_keys="secret")
    server.http.headers["Authorization"] = "Bearer secret"
    persona = Persona.create(server, generate_image=True)
    url = persona.get()["profile_image_url"]

    with httpx.Client(base_url=server.url, trust_env=False) as keyless:
        assert keyless.get(url).headers["content-type"] == "image/png"
        refused(keyless.put(f"{persona.path}/image", content=picture()), 401)
        persona.delete()
        refused(keyless.get(url), 404)
