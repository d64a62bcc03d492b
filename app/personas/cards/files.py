"""From an uploaded file to a card and its picture. Nothing is fetched or written."""

import base64
import io
import re
import zipfile
import zlib
from contextlib import suppress

from app.kit.errors import InvalidError, TooLargeError
from app.kit.json_files import read_json_file
from app.personas.cards import png
from app.personas.cards.card import Card, normalize
from app.personas.pictures import Picture, read_picture

_MEGABYTE = 1024 * 1024
_LARGEST_UNPACKED = 128 * _MEGABYTE
_LARGEST_MEMBER = 32 * _MEGABYTE
_EMBEDDED = re.compile(r"(?i)(?:embedd?ed://|__asset:)(.+)")
_OTHER_PICTURES = (b"\xff\xd8\xff", b"GIF8", b"RIFF")


def read_card_file(content: bytes) -> tuple[Card, Picture | None]:
    """Blocks. A damaged picture does not stop the card."""
    if not content.strip():
        raise InvalidError("invalid_card", "The body is empty. Send the card's file as the body.")
    if content.startswith(png.SIGNATURE) and (text := _card_text(content)):
        document = text if text.lstrip().startswith(b"{") else _from_base64(text)
        return normalize(read_json_file(document, "The card inside the picture")), _picture(content)
    # A CHARX may have a picture in front of it.
    if content.startswith(b"PK") or zipfile.is_zipfile(io.BytesIO(content)):
        return _read_charx(content)
    if content.startswith(png.SIGNATURE):
        message = "This picture holds no character card. Editors strip it: use the original file."
        raise InvalidError("no_card", message)
    if content.startswith(_OTHER_PICTURES):
        raise InvalidError("no_card", "This picture holds no character card. Only a PNG can.")
    if content.startswith(b"--"):
        raise InvalidError("invalid_card", "Send the file itself as the body, not a form upload.")
    card = normalize(read_json_file(content, "The card"))
    return card, _picture(_inline_data(_icon_uri(card)))


def _card_text(content: bytes) -> bytes | None:
    texts = png.read_texts(content, ("ccv3", "chara"))
    return texts.get("ccv3") or texts.get("chara")


def _read_charx(content: bytes) -> tuple[Card, Picture | None]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {info.filename.replace("\\", "/"): info for info in archive.infolist()}
            _check_size(sum(info.file_size for info in members.values()), _LARGEST_UNPACKED)
            # Zipping a folder puts the card one level down.
            cards = [name for name in members if name.lower().rpartition("/")[2] == "card.json"]
            if not cards:
                raise InvalidError("no_card", "This zip has no card.json, so it is not a CHARX.")
            card_name = min(cards, key=len)
            card = normalize(read_json_file(_unpack(archive, members[card_name]), "card.json"))
            uri = _icon_uri(card)
            embedded = _EMBEDDED.fullmatch(uri)
            icon = embedded and members.get(
                card_name[: -len("card.json")] + embedded[1].lstrip("/")
            )
            in_front = content[: min(info.header_offset for info in archive.infolist())]
            image = _unpack(archive, icon) if icon else _inline_data(uri) or in_front
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        raise InvalidError("invalid_card", "The zip is damaged or encrypted.") from None
    return card, _picture(image)


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile bounds what it inflates only for these two methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidError("invalid_card", "The zip must use Deflate or no compression.")
    _check_size(member.file_size, _LARGEST_MEMBER)
    with archive.open(member) as file:
        return file.read(_LARGEST_MEMBER)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        message = f"The zip unpacks to more than the limit of {limit // _MEGABYTE} MB."
        raise TooLargeError("card_too_large", message)


def _icon_uri(card: Card) -> str:
    assets = card["data"].get("assets")
    listed = assets if isinstance(assets, list) else []
    icons = (asset for asset in listed if isinstance(asset, dict) and asset.get("type") == "icon")
    icon = min(icons, key=lambda asset: asset.get("name") != "main", default=None)
    return str(icon.get("uri")) if icon else ""


def _inline_data(uri: str) -> bytes:
    return _from_base64(uri.partition(",")[2].encode()) if uri.startswith("data:") else b""


def _from_base64(text: bytes) -> bytes:
    """In either alphabet, and with or without padding."""
    try:
        return base64.b64decode(text.translate(bytes.maketrans(b"-_", b"+/")) + b"==")
    except ValueError:
        return b""


def _picture(content: bytes) -> Picture | None:
    if content.startswith(png.SIGNATURE):
        # Pillow refuses a picture whose text is very long, and misses text after the end.
        content = png.without_texts(content)
    with suppress(InvalidError):
        return read_picture(content)
    return None
