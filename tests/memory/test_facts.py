import json

from tests.support.api import ok, refused
from tests.support.memory import add_fact, memories, recalled, statements


def test_a_superseded_fact_is_history(persona):
    old = add_fact(persona, "Lives in Lyon.")
    new = add_fact(persona, "Lives in Oslo.", supersedes=old["id"])

    assert memories(persona) == [new]
    assert memories(persona, history=True) == [old | {"superseded_by": new["id"]}, new]
    assert old["statement"] not in recalled(persona, "Lyon")
    again = {"statement": "Lives in Rome.", "conversation_id": "u1", "supersedes": old["id"]}
    response = persona.request("POST", "/facts", again)
    assert "already been corrected" in refused(response, 409)
    assert response.json()["error"]["details"] == {"superseded_by": new["id"]}


def test_retiring_keeps_history_and_erasing_does_not(persona):
    retired, erased = add_fact(persona, "Skis."), add_fact(persona, "Surfs.", topics=["waves"])

    for _ in range(2):
        persona.delete(f"/facts/{retired['id']}", conversation_id="u1")
    persona.delete(f"/facts/{erased['id']}", conversation_id="u1", erase=True)

    assert memories(persona) == persona.all("/topics", conversation_id="u1") == []
    assert statements(memories(persona, history=True)) == ["Skis."]
    assert not {"Skis.", "Surfs."} & set(recalled(persona, "skis surfs"))


def test_erasure_does_not_bring_an_older_fact_back(persona):
    old = add_fact(persona, "Lives in Lyon.", None)
    new = add_fact(persona, "Lives in Oslo.", supersedes=old["id"])

    persona.delete(f"/facts/{new['id']}", conversation_id="u1", erase=True)

    marker = persona.get(f"/facts/{old['id']}", conversation_id="u1")["superseded_by"]
    erasing = persona.request("DELETE", f"/facts/{marker}", conversation_id="u1", erase=True)
    assert "marker" in refused(erasing, 409)
    assert persona.all("/facts", conversation_id="u1") == []


def test_a_conversation_supersedes_the_personas_fact_only_for_itself(persona):
    own = add_fact(persona, "Mira has a bicycle.", None)
    add_fact(persona, "Mira sold her bicycle.", supersedes=own["id"])
    persona.delete(f"/facts/{own['id']}", conversation_id="u2")

    sees = [own["statement"] in recalled(persona, "bicycle", c) for c in ("u1", "u2", "u3", None)]
    assert sees == [False, False, True, True]
    erasing = persona.request("DELETE", f"/facts/{own['id']}", conversation_id="u1", erase=True)
    assert "persona's own" in refused(erasing, 409)


def test_a_fact_is_out_of_reach_of_other_conversations(persona):
    fact_id = add_fact(persona, "Lives in Lyon.")["id"]
    for scope in ({}, {"conversation_id": "u11"}):
        for method in ("GET", "DELETE"):
            refused(persona.request(method, f"/facts/{fact_id}", **scope), 404)
        body = {"statement": "x", "supersedes": fact_id}
        refused(persona.request("POST", "/facts", body, **scope), 404)


def test_an_erased_message_leaves_no_event_or_trace(persona, chat):
    secret = chat.send("my code is quokka", wait=30)["message"]
    chat.ask("forget that")

    persona.delete(f"/facts/{secret['id']}", conversation_id="u1", erase=True)

    assert "quokka" not in str(chat.get("/export"))
    assert chat.ask("still there?") == ["hello!"]


def test_what_postgres_cannot_store_is_cleaned_at_any_depth(persona, server):
    body = {"statement": "a\0b\ud83d", "topics": ["t\0"], "metadata": {"k\0": [{"\udc00": "x\0"}]}}
    headers = {"Content-Type": "application/json"}
    sent = server.http.post(f"{persona.path}/facts", content=json.dumps(body), headers=headers)

    fact = persona.get(f"/facts/{ok(sent)['id']}")
    assert (fact["statement"], fact["topics"]) == ("ab\ufffd", ["t"])
    assert fact["metadata"] == {"k": [{"\ufffd": "x"}]}
