"""Reading a CHARX, which is a zip. Only the card and its icon are unpacked."""

import io
import zipfile
from contextlib import suppress
from typing import IO

from app.kit.errors import InvalidError, TooLargeError
from app.kit.json_files import read_json_file
from app.kit.zips import BOUNDED_METHODS, DAMAGE, open_zip
from app.personas.cards.assets import embedded_path, icon_of, inline_data
from app.personas.cards.card import LARGEST_PART, Card, check_size, normalize

_CARD = "card.json"
_CHUNK = 1024 * 1024


def read_charx(file: IO[bytes]) -> tuple[Card, bytes, list[str]]:
    """The card, its icon, and the names of the files beside the card."""
    try:
        with open_zip(file, "card_too_large") as archive:
            members = {info.filename.replace("\\", "/"): info for info in archive.infolist()}
            # Zipping a folder puts the card one level down.
            cards = [name for name in members if name.lower().rpartition("/")[2] == _CARD]
            if not cards:
                raise InvalidError("no_card", "This zip has no card.json, so it is not a CHARX.")
            card_name = min(cards, key=len)
            card = normalize(read_json_file(_unpack(archive, members[card_name]), _CARD))
            folder, uri, icon = card_name[: -len(_CARD)], str(icon_of(card).get("uri")), b""
            if (path := embedded_path(uri)) and (member := members.get(folder + path)):
                with suppress(InvalidError, TooLargeError, *DAMAGE):
                    icon = _unpack(archive, member)
            start = min(info.header_offset for info in archive.infolist())
    except DAMAGE:
        raise InvalidError("invalid_card", "The zip is damaged or encrypted.") from None
    file.seek(0)
    icon = icon or inline_data(uri) or file.read(max(0, min(start, LARGEST_PART)))
    names = (name.removeprefix(folder) for name in members if name != card_name)
    return card, icon, [name for name in names if name and "/" not in name and name[0] != "."]


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in BOUNDED_METHODS:
        raise InvalidError("invalid_card", "The zip must use Deflate or no compression.")
    content = io.BytesIO()
    with archive.open(member) as file:
        while content.tell() <= LARGEST_PART and (chunk := file.read(_CHUNK)):
            content.write(chunk)
    return check_size(content.getvalue())
