"""The main path with nothing scripted: the real local chat model and embedder."""

import pytest

from tests.support.api import Persona
from tests.support.postgres import temporary_database
from tests.support.servers import Server

pytestmark = [pytest.mark.local_model, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def local_server(postgres, tmp_path_factory):
    with temporary_database(postgres) as url:
        # At temperature 0 the same prompt gets the same answer.
        server = Server(tmp_path_factory.mktemp("local"), database_url=url, temperature=0)
        try:
            yield server.start(seconds=600)
        finally:
            server.stop()


def test_a_persona_from_a_seed_knows_her_cats_name(local_server):
    seed = "Noor is a night nurse in Leeds. She has a ginger cat named Pickle."
    persona = Persona.create(local_server, display_name="Noor", seed=seed)

    assert persona.get()["biography"]
    assert "Pickle" in " ".join(persona.chat().ask("What is your cat's name?", wait=200))
