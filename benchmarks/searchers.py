"""The systems that the recall benchmark compares. Each takes a conversation and gives a search."""

import os
import secrets
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from app.adapters.local.embedder import DEFAULT_EMBEDDING_MODEL, load_model
from app.adapters.ports import Vectors
from app.adapters.vectors import unit_rows
from benchmarks.locomo import Conversation, Message
from tests.support.api import Chat, Persona
from tests.support.db.postgres import cache_dir
from tests.support.servers import Server

TOP = 10
_MOST_IN_A_REQUEST = 1000

Search = Callable[[str], list[str]]
"""From a question to the ids of the best messages."""
Import = Callable[[], None]
"""Returns once every message can be found."""
System = Callable[[Conversation], tuple[Import, Search]]
Embed = Callable[[str], Vectors]

# Mem0 ranks by a memory's text, so who spoke and when count only if they are written into it.
MEM0_FORMS = {
    "text": "{0.text}",
    "speaker": "{0.speaker}: {0.text}",
    "dated": "{0.sent_at.day} {0.sent_at:%B %Y}, {0.speaker}: {0.text}",
}


def load_embedder() -> Embed:
    """The server's default model, run as the server runs it, in this process."""
    embed = load_model(DEFAULT_EMBEDDING_MODEL, cache_dir())
    return lambda text: unit_rows(list(embed([text])))[0]


def offhours(server: Server, conversation: Conversation) -> tuple[Import, Search]:
    persona = Persona.create(server, display_name=conversation.persona)
    chat = persona.chat(user_name=conversation.user)
    return lambda: import_history(chat, conversation.messages), lambda query: recall(chat, query)


def import_history(chat: Chat, messages: Sequence[Message], *, learn: bool = False) -> None:
    for start in range(0, len(messages), _MOST_IN_A_REQUEST):
        rows = [
            {"role": m.role, "text": m.text, "external_id": m.id, "sent_at": m.sent_at.isoformat()}
            for m in messages[start : start + _MOST_IN_A_REQUEST]
        ]
        result = chat.post("/history", {"messages": rows, "learn": learn}, wait=120)
        assert result["searchable"] and result["imported"] == len(rows), result


def recall(chat: Chat, query: str) -> list[str]:
    """A fact that is not a message, such as the biography, takes up one of the places."""
    body = {"query": query, "conversation_id": chat.id, "limit": TOP}
    return [item["external_id"] for item in chat.persona.post("/recall", body)["items"]]


def vectors_alone(embed: Embed, conversation: Conversation) -> tuple[Import, Search]:
    """Exact cosine similarity in memory. Questions name people, so each text has its speaker."""
    texts = [f"{said.speaker}: {said.text}" for said in conversation.messages]
    vectors: list[Vectors] = []

    def search(query: str) -> list[str]:
        best = np.argsort(-(np.array(vectors) @ embed(query)))[:TOP]
        return [conversation.messages[place].id for place in best]

    return lambda: vectors.extend(map(embed, texts)), search


def missing_for_mem0() -> list[str]:
    """Without spaCy's model Mem0 would try to download it, and then rank worse."""
    needed = ("mem0", "psycopg", "psycopg_pool", "spacy", "en_core_web_sm")
    return [name for name in needed if not find_spec(name)]


def mem0(
    embed: Embed, database_url: str, folder: Path, form: str, conversation: Conversation
) -> tuple[Import, Search]:
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}  # Read on import.
    from mem0 import Memory
    from mem0.utils import spacy_models

    assert spacy_models.get_nlp_full() and spacy_models.get_nlp_lemma()
    # A table for each conversation, so that no other's rows crowd its approximate index.
    table = f"memories_{secrets.token_hex(4)}"
    store = {
        "connection_string": database_url,
        "collection_name": table,
        "embedding_model_dims": len(embed("size")),
    }
    never_called = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "pgvector", "config": store},
            "embedder": never_called,
            "llm": never_called,
            "history_db_path": str(folder / f"{table}.db"),
        }
    )
    memory.llm = None
    memory.embedding_model = SimpleNamespace(
        embed=lambda text, *_: embed(text).tolist(),
        embed_batch=lambda texts, *_: [embed(text).tolist() for text in texts],
    )
    message_ids: dict[str, str] = {}

    def add() -> None:
        rows = [
            {"role": "user" if said.role == "user" else "assistant", "content": form.format(said)}
            for said in conversation.messages
        ]
        added = memory.add(rows, user_id="user", infer=False)["results"]
        for stored, said in zip(added, conversation.messages, strict=True):
            message_ids[stored["id"]] = said.id

    def search(query: str) -> list[str]:
        found = memory.search(query, top_k=TOP, filters={"user_id": "user"}, threshold=0)
        return [message_ids[item["id"]] for item in found["results"]]

    # It makes its tables on first use, one of them only for a query that names something.
    search("Who lives in Lisbon?")
    return add, search
