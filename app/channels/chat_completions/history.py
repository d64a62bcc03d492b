"""What a request asks for, read from the history that it sends. It blocks."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from pydantic_core import to_json

from app.channels.chat_completions import frontends
from app.channels.chat_completions.frontends import Purpose
from app.channels.chat_completions.schemas import ChatLine, CompletionRequest, FrontendHeaders, Part
from app.conversations.message_schemas import AttachmentKind
from app.kit.errors import BadRequestError


class File(NamedTuple):
    kind: AttachmentKind
    source: str
    """A URL, or base64."""

    def decode(self) -> bytes | None:
        """None for one that is only linked to, since no URL is ever fetched."""
        if self.kind == "image" and not self.source.startswith("data:"):
            return None
        try:
            return base64.b64decode(self.source.rpartition(",")[2] + "==")
        except ValueError:
            raise BadRequestError("invalid_request", "messages: a file is not base64.") from None


@dataclass
class Line:
    """One message of the history, without what the frontend added to it."""

    is_users: bool
    text: str
    files: list[File]
    has_document: bool = False
    place: str = ""
    """Names a user's line by its words and those that it answers. So "yes" twice has two places,
    and a line keeps its place when the frontend drops the oldest ones."""

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.files)


@dataclass(frozen=True)
class History:
    purpose: Purpose
    latest: list[Line]
    """The user's last lines, with no reply between them."""
    earlier: list[Line]
    last: Line | None
    """The very last, even if it is blank."""

    @property
    def ends_with_the_user(self) -> bool:
        return bool(self.latest) and self.latest[-1] is self.last


def read_history(
    request: CompletionRequest, headers: FrontendHeaders, *, is_from_token: bool
) -> History:
    given = [one for one in request.messages if one.role in ("user", "assistant")]
    lines = [_as_line(one) for one in given]
    notes = [one.text for one in request.messages if one.role in ("system", "developer")]
    is_whole = any(map(frontends.starts_a_chat, notes))

    control = None
    if lines and lines[-1].is_users:
        lines[-1].text, control = frontends.split_control(lines[-1].text)
        if control and lines[-1].is_blank:
            lines.pop()
    for note in notes:
        control = frontends.split_control(note)[1] or control

    spoken = [line for line in lines if not line.is_blank]
    _give_places(spoken)
    end = max((at + 1 for at, line in enumerate(spoken) if line.is_users), default=0)
    start = max((at + 1 for at, line in enumerate(spoken[:end]) if not line.is_users), default=0)

    purpose = _purpose(request, headers, lines, control, is_whole=is_whole)
    is_alone = len(request.messages) == len(lines) == 1 and not request.stream
    if is_alone and frontends.is_open_webui_task(lines[0].text, is_from_token=is_from_token):
        purpose = "task"
    last = lines[-1] if lines else None
    if purpose != "task" and not (spoken or (last and last.has_document)):
        fault = "the user's message is blank" if lines else "there is no message from the user"
        raise BadRequestError("invalid_request", f"messages: {fault}.")
    return History(purpose, spoken[start:end], spoken[:start], last)


def digest(*parts: object) -> str:
    return blake2b(to_json(parts), digest_size=16).hexdigest()


def _purpose(
    request: CompletionRequest,
    headers: FrontendHeaders,
    lines: Sequence[Line],
    control: Purpose | None,
    *,
    is_whole: bool,
) -> Purpose:
    if headers.task.strip():
        return "task"
    stated = None
    if headers.generation is not None:
        has_chat = is_whole or not all(line.is_users for line in lines)
        stated = frontends.purpose_of(
            headers.generation, is_streamed=bool(request.stream), has_chat=has_chat
        )
    if control in ("more", "task") or (control and not stated):
        return control
    # An instruction after her reply, with nothing from the user, is about the chat and not in it.
    is_about_it = request.messages[-1].role == "system" and bool(lines) and not lines[-1].is_users
    return stated or ("task" if is_about_it else "reply")


def _as_line(given: ChatLine) -> Line:
    if given.role != "user":
        return Line(False, given.text, [])
    parts = given.parts
    unwrapped = [frontends.unwrap(part.text) for part in parts if part.text]
    files = [file for part in parts if (file := _file_in(part))]
    has_document = any(has for _, has in unwrapped) or any(part.type == "file" for part in parts)
    return Line(True, "\n".join(text for text, _ in unwrapped if text), files, has_document)


def _file_in(part: Part) -> File | None:
    if part.input_audio:
        return File("audio", part.input_audio.data)
    if image := part.image_url:
        return File("image", image if isinstance(image, str) else image.url)
    return None


def _give_places(lines: Sequence[Line]) -> None:
    before, seen = "", Counter[str]()
    for line in lines:
        before = digest(before if line.is_users else None, line.text.strip(), line.files)
        if line.is_users:
            line.place = digest(before, seen[before])
            seen[before] += 1
