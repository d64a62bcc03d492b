import threading

from tests.support.api import Persona
from tests.support.memory import add_fact, recalled
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

CAT, BOAT = "Owns a cat.", "Sails a boat."
# Each model's vectors for what is about cats, and for all else. Mixed, they would find the boat.
VECTORS = {
    "first": ([1, 0], [0, 1]),
    "same-size": ([0, 1], [1, 0]),
    "wider": ([1, 0, 0], [0, 1, 0]),
}


def test_words_carry_on_while_facts_are_embedded_again(start_server, model, monkeypatch):
    may_index = threading.Event()

    def embed(call):
        texts = call.body["input"]
        if CAT in texts:
            may_index.wait(60)
        cats, other = VECTORS[call.body["model"]]
        vectors = [cats if text in (CAT, "feline") else other for text in texts]
        return Raw(body={"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]})

    def scores(query):
        found = persona.post("/recall", {"query": query, "conversation_id": "u1"})["items"]
        return {CAT: 0, BOAT: 0} | {item["statement"]: item["score"] for item in found}

    def finds_by_meaning():
        found = scores("feline")
        return found[CAT] > found[BOAT]

    monkeypatch.setattr(model, "respond_to_embeddings", embed)
    may_index.set()
    server = start_server(embedding_model="first")
    persona = Persona.create(server)
    for statement in (CAT, BOAT):
        add_fact(persona, statement, occurred_at="2023-05-07T12:00Z")
    eventually(finds_by_meaning)

    for name in ("same-size", "wider"):
        may_index.clear()
        server.restart(embedding_model=name)

        meanwhile = scores("feline")
        assert meanwhile[CAT] == meanwhile[BOAT]
        assert recalled(persona, "cat", limit=1) == [CAT]
        may_index.set()
        eventually(finds_by_meaning)
