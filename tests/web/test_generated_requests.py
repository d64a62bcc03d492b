"""Schemathesis over the OpenAPI document. FUZZ_EXAMPLES=50 makes a longer run."""

import os
from collections import Counter
from unittest import SkipTest

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.npcs.body import GATE
from tests.support.api import Persona, Room, ok
from tests.support.media.samples import photo
from tests.support.memory import add_fact

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "3"))


def real_ids(server, receiver):
    persona = Persona.create(server)
    ok(server.http.post("/rules", json=GATE))
    sent = persona.chat().send_file(photo(), "hi")
    return {
        "persona_id": persona.id,
        "npc_id": persona.id,
        "conversation_id": "u1",
        "room_id": Room(server, persona).id,
        "turn_id": sent["turn"]["id"],
        "message_id": sent["message"]["id"],
        "attachment_id": sent["message"]["attachments"][0]["id"],
        "fact_id": add_fact(persona, "The user keeps bees.")["id"],
        "override_id": persona.override("online")["id"],
        "picture_id": persona.add_picture("A flag", photo())["id"],
        "ruleset_id": "gate",
        "model": f"{persona.id}/u1",
        "url": receiver.url,
        "webhook_id": ok(server.http.post("/v1/webhooks", json={"url": receiver.url}))["id"],
        "key_id": ok(server.http.post("/v1/keys", json={"name": "a", "scopes": ["read"]}))["id"],
    }


def send(server, case, ids):
    for name in ids.keys() & (case.path_parameters or {}).keys():
        case.path_parameters[name] = ids[name]
    if isinstance(case.body, dict):
        case.body |= {name: ids[name] for name in ids.keys() & case.body.keys() & {"model", "url"}}
    if case.path == "/v1/channels" and isinstance(case.body, dict):
        case.body["base_url"] = ids["url"]
    wait = (case.query or {}).get("wait")
    if isinstance(wait, int | float) and 0 < wait <= 300:
        case.query["wait"] = 0.05
    if case.path.endswith("/stream"):
        # A stream never ends, so only its status is read.
        with requests.request(**case.as_transport_kwargs(server.url), stream=True) as response:
            return response.status_code
    return case.call(server.url, allow_redirects=False, timeout=30).status_code


def fuzz(server, operation, mode, ids):
    results = []

    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(operation.as_strategy(mode), st.sampled_from([ids, ids, ids, {"url": ids["url"]}]))
    def attempt(case, known):
        results.append((send(server, case, known), f"{operation.label} {case.query} {case.body!r}"))

    attempt()
    return results


@pytest.mark.slow
@pytest.mark.timeout(200 * EXAMPLES)
def test_no_request_gets_a_500(start_server, receiver):
    """A webhook's or a channel's URL is always the receiver's, so nothing leaves this machine."""
    server = start_server(messages_per_minute=100_000)
    document = ok(server.http.get("/openapi.json"))
    del document["security"]  # Or most invalid requests would differ only in their key.
    schema = schemathesis.openapi.from_dict(document)
    ids, results = real_ids(server, receiver), []

    for operation in (found.ok() for found in schema.get_all_operations()):
        for mode in GenerationMode:
            try:
                results += fuzz(server, operation, mode, ids)
            except (Unsatisfiable, SkipTest):
                # A route that takes nothing has no invalid request.
                assert mode is GenerationMode.NEGATIVE
        if operation.method.upper() == "DELETE":
            for hook in ok(server.http.get("/v1/webhooks"))["items"]:
                server.http.delete(f"/v1/webhooks/{hook['id']}")
            ids = real_ids(server, receiver)

    statuses = Counter(status for status, _ in results)
    print(len(results), "requests:", statuses)
    assert not [request[:400] for status, request in results if status == 500]
    assert not [line for line in server.log.splitlines() if '"level": "error"' in line]
    assert all(statuses[status] for status in (200, 201, 202, 204, 404, 422))
