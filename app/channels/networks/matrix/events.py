"""Reading a Matrix room's events, once they are decrypted. Pure."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import dropwhile
from typing import Any

from app.channels import connector
from app.channels.connector import Chat, File, Incoming, Said, User
from app.conversations.message_schemas import AttachmentKind

Json = dict[str, Any]

_FILES: dict[str, AttachmentKind | None] = {
    "m.image": "image",
    "m.audio": "audio",
    "m.file": None,
    "m.video": None,
}


def read_event(
    chat: Chat, user: User, event: Json, download: Callable[[Json], Awaitable[bytes]]
) -> Incoming | None:
    """Anyone may send any content, so nothing in it is taken for granted."""
    id_, content = event["event_id"], _part(event, "content")
    relation = _part(content, "m.relates_to")
    target = _text(relation, "event_id")
    match event["type"]:
        case "m.room.redaction" if gone := _text(event, "redacts") or _text(content, "redacts"):
            return connector.Deleted(chat, user, gone)
        case "m.reaction" if target:
            return connector.Reacted(chat, user, target, _text(relation, "key"), own_id=id_)
        case "m.room.member" if content.get("membership") in ("leave", "ban"):
            return connector.Left(chat, User(event["state_key"]))
        case "m.room.message" if relation.get("rel_type") == "m.replace":
            return connector.Edited(chat, user, target, _words(_part(content, "m.new_content")))
        case "m.room.message" | "m.sticker" if content.get("msgtype") != "m.notice":
            kind = _text(content, "msgtype")
            quoted = _text(_part(relation, "m.in_reply_to"), "event_id")
            mentioned = _part(content, "m.mentions").get("user_ids")
            return Said(
                *(chat, user, id_, _words(content, is_a_reply=bool(quoted))),
                files=[File(_FILES[kind], partial(download, content))] if kind in _FILES else [],
                reply_to=None if relation.get("is_falling_back") else quoted or None,
                mentions=[*map(str, mentioned)] if isinstance(mentioned, list) else [],
            )
    return None


def _words(content: Json, *, is_a_reply: bool = False) -> str:
    """A file's body is its name, unless it has a caption. Older clients quote what they answer."""
    body = _text(content, "body")
    if _text(content, "msgtype") in _FILES and content.get("filename", body) == body:
        return ""
    if is_a_reply and body.startswith("> <"):
        return "\n".join(dropwhile(lambda line: line.startswith(">"), body.split("\n"))).strip()
    return f"*{body}*" if content.get("msgtype") == "m.emote" else body


def _part(parent: Json, name: str) -> Json:
    return found if isinstance(found := parent.get(name), dict) else {}


def _text(parent: Json, name: str) -> str:
    return found if isinstance(found := parent.get(name), str) else ""
