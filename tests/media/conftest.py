import pytest

from tests.support.api import Persona
from tests.support.media.samples import photo
from tests.support.module_server import module_server
from tests.support.scripted_model import drawing


@pytest.fixture(scope="module")
def drawing_server(request, model):
    reviewer = "tests.media.reviewer:review"
    with module_server(request, image_base_url=model.url, reply_reviewer=reviewer) as server:
        yield server


@pytest.fixture
def painter(drawing_server, model, script, clock):
    """A persona on a server that has an image endpoint."""
    model.image_calls.clear()
    yield with_album(drawing_server)
    model.respond_to_images = drawing


@pytest.fixture
def mira(server):
    return with_album(server)


def with_album(server):
    persona = Persona.create(server, voice={"speech": "amy"})
    persona.add_picture("Miso the cat asleep on books", photo(colour="orange"))
    persona.add_picture("The harbour at dawn", photo(colour="grey"))
    persona.add_picture("My cat in a box", photo(colour="brown"))
    return persona
