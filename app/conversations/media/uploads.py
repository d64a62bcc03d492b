"""Telling what a file is by its contents, whatever its name or its header says."""

from typing import NamedTuple

from app.conversations.media.recordings import read_recording
from app.conversations.media.screenshots import LEAST_BREADTH
from app.conversations.message_schemas import AttachmentKind
from app.kit.errors import InvalidError, TooLargeError, UnsupportedError
from app.personas.pictures import LONGEST_SIDE_IN_A_CHAT, TooManyPixelsError, read_picture

MEDIA_TYPES = (
    *("image/jpeg", "image/png", "image/webp", "image/gif"),
    *("audio/ogg", "audio/mp4", "audio/webm", "audio/mpeg", "audio/wav", "audio/flac"),
)
"""Whatever is served is one of these, and no browser takes any of them for a page."""


class Upload(NamedTuple):
    kind: AttachmentKind
    media_type: str
    content: bytes


def read_upload(content: bytes) -> Upload:
    """Blocks."""
    try:
        picture = read_picture(content, LONGEST_SIDE_IN_A_CHAT, LEAST_BREADTH)
        return Upload("image", picture.media_type, picture.content)
    except TooManyPixelsError as error:
        raise TooLargeError("image_too_large", error.message) from None
    except InvalidError:
        if recording := read_recording(content):
            return Upload("audio", *recording)
    raise UnsupportedError(
        "unsupported_file",
        "The file is not a whole photo (JPEG, HEIC, PNG, WebP, AVIF, GIF) or recording"
        " (Ogg, M4A, WebM, MP3, WAV, FLAC, AAC, AMR, 3GP, CAF, AIFF, WMA).",
    )
