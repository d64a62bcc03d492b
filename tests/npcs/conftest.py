import pytest

from tests.npcs.body import GATE
from tests.support.api import Resource


@pytest.fixture
def mind(server, clock):
    """The shared server with the ruleset `gate`, early in a minute so that expiries agree."""
    clock.set(clock.now().replace(second=0))
    rules = Resource(server, "/rules")
    rules.post("", GATE)
    yield server
    for ruleset in rules.all(""):
        rules.request("DELETE", f"/{ruleset['rulesetId']}")
