"""A conversation in ChatGPT's `conversations.json`. It is a tree, of which one branch is read."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from app.imports.formats.records import (
    MOST_MESSAGES,
    Chat,
    Entries,
    Record,
    Said,
    Source,
    Speaker,
    Time,
    too_many_messages,
)
from app.kit.json_streams import JsonStream

_SPEAKERS = {
    "user": Speaker("user", "You", role="user"),
    "assistant": Speaker("assistant", "ChatGPT", role="persona"),
}
# The app draws what stands between these private characters. Only an entity is a word of the text.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(r" ?(?:\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】)|[\ue203-\ue206]")


class _Author(Record):
    role: str


class _Part(Record):
    text: str | None = None
    """What was said aloud. A picture has none."""


class _Content(Record):
    parts: list[str | _Part | None] | None = None


class _Message(Record):
    author: _Author
    create_time: Time | None = None
    content: _Content | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(Record):
    parent: str | None = None
    message: _Message | None = None


class _Head(Record):
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: Time | None = None
    current_node: str | None = None


HEAD = tuple(_Head.model_fields)


class _Step(NamedTuple):
    """As little of a node as is needed, since a whole tree is held."""

    parent: str | None
    at: datetime | None
    speaker: Speaker | None
    text: str


class Conversation:
    def __init__(self, source: Source, place: str) -> None:
        self._source, self._place = source, place
        self._steps: dict[str, _Step] = {}

    def read_nodes(self, stream: JsonStream) -> None:
        for id_ in stream.fields():
            node = self._source.read_as(_Node, stream.take(), self._place)
            given = node.message.create_time if node.message else None
            at = self._source.placed(given) if given else None
            self._steps[id_] = _Step(node.parent, at, *_words_of(node.message))
            if len(self._steps) > MOST_MESSAGES:
                raise too_many_messages()

    def entries(self, fields: dict[str, object]) -> Entries:
        if not self._steps:
            return
        head = self._source.read_as(_Head, fields, self._place)
        title = head.title or self._place
        chat = Chat("chatgpt", head.conversation_id or head.id or title, title)
        branch = [*self._back_from(head.current_node)][::-1]
        times = (step.at for _, step in branch if step.at)
        if not (at := next(times, head.create_time and self._source.placed(head.create_time))):
            raise self._source.fault(self._place, "`create_time` is missing")
        for id_, step in branch:
            at = max(at, step.at or at)
            if step.speaker:
                # A conversation that was branched into a new one has its messages in both.
                yield chat, Said(step.speaker, at, step.text, f"{id_} {step.at} {step.text}")

    def _back_from(self, id_: str | None) -> Iterator[tuple[str, _Step]]:
        steps = self._steps
        if id_ not in steps:
            leaves = steps.keys() - {step.parent for step in steps.values()}
            times = {leaf: at.timestamp() if (at := steps[leaf].at) else 0 for leaf in leaves}
            id_ = max(sorted(leaves), key=times.__getitem__, default=None)
        while id_ and (step := steps.pop(id_, None)):
            yield id_, step
            id_ = step.parent


def _words_of(message: _Message | None) -> tuple[Speaker | None, str]:
    if not (message and message.content and message.content.parts):
        return None, ""
    is_hidden = (message.metadata or {}).get("is_visually_hidden_from_conversation")
    if is_hidden or message.recipient not in (None, "all"):
        return None, ""
    parts = (part.text if isinstance(part, _Part) else part for part in message.content.parts)
    text = "\n".join(filter(None, parts))
    if message.author.role == "assistant":
        text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
    return _SPEAKERS.get(message.author.role), text
