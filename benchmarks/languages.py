"""Recall in and across languages, on texts of XQuAD: python -m benchmarks.languages PATH"""

import argparse
import json
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.timing import meets
from tests.support.api import Chat, Persona
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server

TOP = 3
Texts = dict[str, list[dict[str, Any]]]
"""One language's `messages` and `questions`. Every language has its questions in one order."""


def store(server: Server, texts: Texts) -> Chat:
    chat = Persona.create(server).chat()
    result = chat.post("/history", {"messages": texts["messages"]}, wait=120)
    assert result["searchable"], result
    return chat


def share_found(chat: Chat, stored: Texts, asked: Texts) -> float:
    def is_found(question: str, evidence: str) -> bool:
        body = {"query": question, "conversation_id": chat.id, "limit": TOP}
        items = chat.persona.post("/recall", body)["items"]
        return evidence in [item["external_id"] for item in items]

    pairs = zip(asked["questions"], stored["questions"], strict=True)
    return mean(is_found(one["question"], twin["evidence"]) for one, twin in pairs)


def measure(server: Server, data: dict[str, Texts], *, is_every_pair: bool) -> bool:
    chats = {language: store(server, texts) for language, texts in data.items()}
    met = []
    for stored, asked in product(data, data):
        if is_every_pair or stored == asked or "en" in (stored, asked):
            share = share_found(chats[stored], data[stored], data[asked])
            least = 0.87 if stored == asked else 0.72
            met.append(meets(f"texts in {stored}, questions in {asked}", share, least=least))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--every-pair", action="store_true", help="not only those with English")
    options = parser.parse_args()
    data = json.loads(options.path.read_bytes())
    with (
        postgres_server() as postgres,
        temporary_database(postgres) as url,
        ScriptedModel() as model,
        tempfile.TemporaryDirectory() as name,
    ):
        settings = {"OPENAI_BASE_URL": model.url, "learning": False}
        server = Server(Path(name), database_url=url, data_dir=Path(name), **settings)
        try:
            server.start(seconds=300)
            return int(not measure(server, data, is_every_pair=options.every_pair))
        finally:
            server.stop()


if __name__ == "__main__":
    sys.exit(main())
