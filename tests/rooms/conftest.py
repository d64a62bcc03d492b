import re
from itertools import count

import pytest

from tests.support.api import Persona, Room
from tests.support.script import reply


@pytest.fixture
def ben(server):
    return Persona.create(server, display_name="Ben Okafor", biography="Ben keeps bees.")


@pytest.fixture
def room(server, script, persona, ben):
    """Each reply is new, and names nobody."""
    numbers = count(1)
    script["Plan"] = lambda _: reply(f"reply {next(numbers)}")
    return Room(server, persona, ben)


@pytest.fixture
def planners(script):
    """Who has been asked for a plan, in order."""
    return lambda: [re.search(r"You are (\w+)", call.text)[1] for call in script.calls("Plan")]


@pytest.fixture
def screened(server, clock):
    """Returns once the model has read what no persona will answer."""

    def wait():
        clock.advance(seconds=4)
        server.settle()

    return wait
