import pytest

from tests.support.api import Persona
from tests.support.module_server import module_server


@pytest.fixture(scope="module")
def default(request):
    with module_server(request, ai_disclosure=None, learning=False) as server:
        yield server


@pytest.fixture
def persona(default, script, clock):
    persona = Persona.create(default)
    yield persona
    persona.delete()
