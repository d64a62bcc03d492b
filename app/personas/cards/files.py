"""From an uploaded file to a card and its picture. Nothing is fetched or written."""

import io
import zipfile
from contextlib import suppress
from typing import IO, NamedTuple

from app.kit.errors import InvalidError
from app.kit.json_files import read_json_file
from app.personas.cards import png
from app.personas.cards.assets import from_base64, icon_of, inline_data
from app.personas.cards.card import LARGEST_PART, Card, check_size, normalize
from app.personas.cards.charx import read_charx
from app.personas.pictures import Picture, read_picture

_OTHER_PICTURES = (b"\xff\xd8\xff", b"GIF8", b"RIFF")


class CardFile(NamedTuple):
    card: Card
    picture: Picture | None
    other_files: list[str]


def read_card_file(file: IO[bytes]) -> CardFile:
    """Blocks. Other assets are never read, and a damaged picture does not stop the card."""
    start = file.read(len(png.SIGNATURE))
    if start == png.SIGNATURE and (text := png.read_card_text(file)):
        document = text if text.lstrip().startswith(b"{") else from_base64(text)
        card = normalize(read_json_file(document, "The card inside the picture"))
        return CardFile(card, _picture(png.without_texts(file)), [])
    # A CHARX may have a picture in front of it.
    if start.startswith(b"PK") or zipfile.is_zipfile(file):
        card, icon, other_files = read_charx(file)
        return CardFile(card, _picture(icon), other_files)
    if start == png.SIGNATURE:
        message = "This picture holds no character card. Editors strip it: use the original file."
        raise InvalidError("no_card", message)
    if start.startswith(_OTHER_PICTURES):
        raise InvalidError("no_card", "This picture holds no character card. Only a PNG can.")
    if start.startswith(b"--"):
        raise InvalidError("invalid_card", "Send the file itself as the body, not a form upload.")
    file.seek(0)
    if not (content := check_size(file.read(LARGEST_PART + 1))).strip():
        raise InvalidError("invalid_card", "The body is empty. Send the card's file as the body.")
    card = normalize(read_json_file(content, "The card"))
    return CardFile(card, _picture(inline_data(str(icon_of(card).get("uri")))), [])


def _picture(content: bytes) -> Picture | None:
    if content.startswith(png.SIGNATURE):
        # Pillow refuses a picture whose text is very long, and misses text after the end.
        content = png.without_texts(io.BytesIO(content))
    with suppress(InvalidError):
        return read_picture(content)
    return None
