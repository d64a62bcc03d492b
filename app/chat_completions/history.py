"""Finding the one new message in a history that is sent whole each time. It blocks."""

import base64
import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from pydantic_core import to_json

from app.chat_completions.schemas import ChatLine, Part
from app.conversations.message_schemas import AttachmentKind
from app.kit.errors import BadRequestError

_CONTROL_LINE = re.compile(r"(?s)\s*\[[^\[\]]*\]\s*")
_DEFAULT_TASK = "### Task:"


class NewMessage(NamedTuple):
    text: str
    files: list[tuple[AttachmentKind, bytes | None]]
    """None for one that is only linked to, since no URL is ever fetched."""
    fingerprint: str
    """Of it and all before it, so that "ok" twice is not taken for a resend."""


def new_message(lines: Sequence[ChatLine]) -> NewMessage:
    spoken = [line for line in lines if line.role in ("user", "assistant")]
    # What follows it is a frontend's own: the start of an answer, or "[Write the next reply.]".
    while spoken and spoken[-1].role == "assistant":
        spoken.pop()
    while (
        len(spoken) > 1 and spoken[-2].role == "user" and _CONTROL_LINE.fullmatch(spoken[-1].text)
    ):
        spoken.pop()
    if not spoken:
        raise BadRequestError("invalid_request", "messages: none of them is the user's.")
    last = spoken[-1]
    files = [file for part in last.parts if (file := _file_in(part))]
    digest = blake2b(to_json([(line.role, line.text) for line in spoken]), digest_size=16)
    for _, content in files:
        digest.update(content or b"")
    return NewMessage(last.text, files, digest.hexdigest())


def is_default_task(lines: Sequence[ChatLine]) -> bool:
    """Open WebUI's request for a title or tags, from a connection that does not mark it."""
    return len(lines) == 1 and lines[0].text.lstrip().startswith(_DEFAULT_TASK)


def _file_in(part: Part) -> tuple[AttachmentKind, bytes | None] | None:
    if part.input_audio:
        return "audio", _decode(part.input_audio.data)
    if not part.image_url:
        return None
    url = part.image_url if isinstance(part.image_url, str) else part.image_url.url
    return "image", _decode(url.partition(",")[2]) if url.startswith("data:") else None


def _decode(text: str) -> bytes:
    try:
        return base64.b64decode(text + "==")
    except ValueError:
        raise BadRequestError("invalid_request", "messages: a file is not base64.") from None
