"""The personas' author, who corrects their own facts and those of their conversations."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random

import httpx

from benchmarks.chaos.clients import Client
from benchmarks.chaos.notes import new_word, words_in
from benchmarks.chaos.record import Correction, Json, Record

_LONGEST_PAUSE_SECONDS = 6
_TOOL = {
    "name": "book",
    "description": "Books something.",
    "parameters": {"type": "object", "properties": {"what": {"type": "string"}}},
}


def new_persona() -> Json:
    """Her biography repeats her one fact, word for word and in other words."""
    cat = new_word()
    fact = f"Mira's cat is called {cat}."
    return {"biography": f"{fact} She feeds {cat} at six.", "facts": [fact], "tools": [_TOOL]}


class Author:
    def __init__(self, operator: Client, record: Record) -> None:
        self._operator, self._record = operator, record

    async def revise(
        self, persona_ids: Sequence[str], random: Random, is_enough: Callable[[], bool]
    ) -> None:
        """Again and again, corrects a persona's own fact and erases its old wording."""
        while not is_enough():
            await asyncio.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
            with suppress(httpx.HTTPStatusError, TimeoutError):
                if made := await self.correct(random.choice(persona_ids), None):
                    old = f"/personas/{made.persona_id}/facts/{made.old_id}"
                    await self._operator.attempt("DELETE", old, unless=[404], erase=True)
                    made.is_erased, made.ended_at = True, time.time()

    async def correct(self, persona_id: str, conversation_id: str | None) -> Correction | None:
        """Gives the newest fact a new word."""
        began_at, newest = time.time(), await self.facts(persona_id, conversation_id)
        if not (old := next((fact for fact in newest if not fact["superseded_by"]), None)):
            return None
        statement = old["statement"].replace(words_in(old["statement"])[0], new_word())
        body = {"statement": statement, "supersedes": old["id"], "conversation_id": conversation_id}
        path = f"/personas/{persona_id}/facts"
        if not await self._operator.attempt("POST", path, body, unless=[404, 409]):
            # Either learning changed that fact first, or an earlier try of this request did.
            newest = await self.facts(persona_id, conversation_id)
            if all(fact["statement"] != statement for fact in newest):
                return None
        made = Correction(persona_id, old["id"], old["statement"], statement, began_at, time.time())
        self._record.corrections.append(made)
        return made

    async def facts(self, persona_id: str, conversation_id: str | None) -> list[Json]:
        """Newest first, with their history."""
        query: Json = {"kind": "persona.biography"}
        if conversation_id:
            query = {"kind": "persona.memory", "conversation_id": conversation_id}
        path = f"/personas/{persona_id}/facts"
        return await self._operator.read_all(path, order="desc", history=True, **query)
