"""Finding the messages in an export that is one JSON document. Its keys may be in any order."""

from app.imports.formats import chatgpt, discord, telegram
from app.imports.formats.records import LARGEST_RECORD, Chat, Entries, Source
from app.kit.json_streams import JsonStream, stream_json


def read(source: Source) -> Entries:
    with stream_json(source.text, source.name, LARGEST_RECORD) as stream:
        yield from _read_list(source, stream)
        yield from _read_chat(source, stream, "the chat", is_whole_file=True)


def _read_list(source: Source, stream: JsonStream) -> Entries:
    for place in stream.items():
        yield from _read_chat(source, stream, f"chat {place + 1}")


def _read_chat(
    source: Source, stream: JsonStream, place: str, *, is_whole_file: bool = False
) -> Entries:
    chat, tree = Chat("telegram", "", source.name), chatgpt.Conversation(source, place)
    head: dict[str, object] = {}
    for key in stream.fields():
        if key == "messages":
            yield from _read_messages(source, stream, chat, place)
        elif key in ("chats", "left_chats") and is_whole_file:
            for _ in filter("list".__eq__, stream.fields()):
                yield from _read_list(source, stream)
        elif key == "channel":
            head |= {name: stream.take() for name in stream.fields() if name in ("id", "name")}
        elif key == "mapping":
            tree.read_nodes(stream)
        elif key in ("name", "type", *chatgpt.HEAD):
            head[key] = stream.take()
    is_own_notes = head.get("type") == "saved_messages"
    chat.name = str(head.get("name") or ("Saved Messages" if is_own_notes else place))
    chat.id = str(head.get("id") or chat.name)
    yield from tree.entries(head)


def _read_messages(source: Source, stream: JsonStream, chat: Chat, place: str) -> Entries:
    for number in stream.items():
        value = stream.take()
        if number == 0 and isinstance(value, dict) and "timestamp" in value:
            chat.format = "discord"
        read_message = discord.read_message if chat.format == "discord" else telegram.read_message
        yield chat, read_message(source, value, f"message {number + 1} of {place}")
