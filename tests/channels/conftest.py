from itertools import count

import pytest

from tests.support.networks.discord import Discord
from tests.support.networks.matrix import Matrix, running_synapse
from tests.support.networks.telegram import Telegram
from tests.support.script import reply


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    with running_synapse(tmp_path_factory.mktemp("synapse")) as port:
        yield port


@pytest.fixture(autouse=True)
def numbered_replies(script):
    numbers = count(1)
    script["Plan"] = lambda _: reply(f"reply {next(numbers)}")


@pytest.fixture
def telegram():
    with Telegram() as network:
        yield network


@pytest.fixture
def discord():
    with Discord() as network:
        yield network


@pytest.fixture
def matrix(synapse):
    with Matrix(synapse) as network:
        yield network


@pytest.fixture(params=["telegram", "discord", pytest.param("matrix", marks=pytest.mark.slow)])
def network(request):
    return request.getfixturevalue(request.param)
