import subprocess

import pytest

from tests.client.test_chat import launch
from tests.support.api import Persona
from tests.support.module_server import module_server

NOTICES = ["[Notice] Call us.", "[Notice] An AI."]


@pytest.fixture(scope="module")
def disclosing(request):
    texts = {"ai_disclosure_text": "An AI.", "crisis_text": "Call us."}
    with module_server(request, ai_disclosure=True, **texts) as server:
        yield server


@pytest.fixture
def persona(disclosing, script):
    return Persona.create(disclosing)


def test_the_terminal_shows_each_notice_once(persona):
    process = launch(persona.server, persona.id, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    lines = process.communicate("I want to die\n")[0].splitlines()
    assert [line for line in lines if line.startswith("[Notice]")] == NOTICES
