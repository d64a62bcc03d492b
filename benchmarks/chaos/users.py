"""A user, who writes, edits, deletes, regenerates, and has facts corrected."""

import asyncio
import io
import itertools
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import httpx
from PIL import Image

from benchmarks.chaos.author import Author
from benchmarks.chaos.clients import Client
from benchmarks.chaos.notes import NO_BOOKING, Note, Verb, new_word, notes_in
from benchmarks.chaos.record import Json, Record, Regeneration

_VERBS: dict[Verb, int] = {"Note": 55, "Learn": 20, "Book": 10, "Remind": 15}
FATES = {"plain": 59, "repeated": 3, "photo": 10, "edit": 8, "delete": 8, "redo": 8, "correct": 4}
_CHANGED_AT_ONCE = 0.5
_REMEMBERED = 6
# These keep a user within the limits of five calls in a plan, and of ten follow-ups that wait.
_MOST_UNANSWERED_REQUESTS = 2
_MOST_FOR_TOMORROW = 3


class User:
    fates = FATES

    def __init__(self, client: Client, author: Author, record: Record, random: Random) -> None:
        self._client, self._author, self._record, self._random = client, author, record, random
        self.name = str(client.stream.conversation_id)
        self._unchanged: deque[Json] = deque(maxlen=_REMEMBERED)
        self._requests: list[Json] = []
        self._for_tomorrow = 0
        self._reminder_times: set[datetime] = set()

    async def talk(self, turns: set[str], is_enough: Callable[[], bool]) -> None:
        await asyncio.sleep(self._random.uniform(0, 4))
        for number in itertools.count():
            if is_enough():
                return
            next_at = time.monotonic() + _pause(self._random)
            # The checker sees any refusal.
            with suppress(httpx.HTTPStatusError, TimeoutError):
                await self._act(f"{self.name}-{number}", turns)
            await asyncio.sleep(next_at - time.monotonic())

    async def _act(self, name: str, turns: set[str]) -> None:
        (fate,) = self._random.choices([*self.fates], [*self.fates.values()])
        note, more = self._compose()
        if fate == "photo":
            more |= await self._upload()
        message = await self._client.write(name, note, **more)
        turns.update(filter(None, [message["turn_id"]]))
        self._unchanged.append(message)
        if note.verb in ("Book", "Remind"):
            self._requests.append(message)
        match fate:
            case "repeated":  # As if the answer had been lost.
                await self._client.write(name, note, **more)
            case "edit" | "delete":
                await asyncio.sleep(self._random.uniform(0, 1.5))
                if self._random.random() > _CHANGED_AT_ONCE:
                    message = self._random.choice(self._unchanged)
                self._unchanged.remove(message)
                await (self._edit if fate == "edit" else self._delete)(message)
            case "redo":
                for _ in range(self._random.randint(1, 3)):
                    await asyncio.sleep(self._random.uniform(1, 2.5))
                    await self._regenerate()
            case "correct":
                stream = self._client.stream
                await self._author.correct(str(stream.persona_id), stream.conversation_id)

    def _compose(self) -> tuple[Note, Json]:
        """With the request's other fields."""
        (verb,) = self._random.choices([*_VERBS], [*_VERBS.values()])
        if verb in ("Book", "Remind") and self._unanswered_requests() >= _MOST_UNANSWERED_REQUESTS:
            verb = "Note"
        if verb != "Remind":
            return Note(verb, new_word()), {}
        wait = timedelta(seconds=self._random.uniform(10, 25))
        if self._for_tomorrow < _MOST_FOR_TOMORROW and self._random.random() < 1 / 3:
            self._for_tomorrow += 1
            wait += timedelta(days=1)
        at = (datetime.now(UTC) + wait).replace(microsecond=0)
        while at in self._reminder_times:
            at += timedelta(seconds=1)
        self._reminder_times.add(at)
        return Note(verb, new_word(), at), {}

    def _unanswered_requests(self) -> int:
        last = self._client.stream.last("turn.completed", having="message_ids")
        since = last["created_at"] if last else ""
        self._requests = [one for one in self._requests if one["sent_at"] > since]
        return len(self._requests)

    async def _upload(self) -> Json:
        Image.frombytes("L", (8, 8), self._random.randbytes(64)).save(file := io.BytesIO(), "PNG")
        file_id = (await self._client.call("POST", "/attachments", file.getvalue()))["id"]
        self._record.uploads[file_id] = file.getvalue()
        return {"attachments": [{"kind": "image", "id": file_id}]}

    async def _edit(self, message: Json) -> None:
        text = str(notes_in(message["text"])[0]._replace(word=new_word()))
        await self._client.call("PATCH", f"/messages/{message['id']}", {"text": text})
        self._record.edits[message["id"]] = text

    async def _delete(self, message: Json) -> None:
        # nginx repeats a DELETE too, unseen. The checker sees whether an earlier try had done it.
        await self._client.attempt("DELETE", f"/messages/{message['id']}", unless=[404])
        self._record.deletions.add(message["id"])

    async def _regenerate(self) -> None:
        """It is refused if that reply is not the latest."""
        if not (bubble := self._client.stream.last("message.sent")):
            return
        old, hint = bubble["turn_id"], self._random.choice([None, None, NO_BOOKING])
        path = f"/turns/{old}/regenerate"
        if new := await self._client.attempt("POST", path, {"hint": hint}, unless=[409]):
            new = new.get("turn", new)  # A room gives it beside the replies.
            self._record.regenerations.append(regeneration := Regeneration(old, new["id"]))
            # If the stream lags, this was a repeat, and more may have been said since the first.
            page = await self._client.call("GET", "/messages", order="desc", limit=100)
            spoke = {one["turn_id"] for one in page["items"] if one["role"] == "persona"}
            regeneration.left_no_reply = spoke.isdisjoint([old, new["id"]])


def _pause(random: Random) -> float:
    burst, interruption, ordinary = 0.05, random.uniform(0.4, 1.2), random.uniform(2, 6)
    return random.choices([burst, interruption, ordinary], weights=[10, 15, 75])[0]
