"""The pictures and other files that a V3 card lists. Only the icon is kept. Pure."""

import base64
import re
from typing import Any

from app.personas.cards.card import Card, as_list

_EMBEDDED = re.compile(r"(?i)(?:embedd?ed://|__asset:)/*(.+)")


def assets_of(card: Card) -> list[dict[str, Any]]:
    return [asset for asset in as_list(card["data"].get("assets")) if isinstance(asset, dict)]


def icon_of(card: Card) -> dict[str, Any]:
    icons = (asset for asset in assets_of(card) if asset.get("type") == "icon")
    return min(icons, key=lambda asset: asset.get("name") != "main", default={})


def without_embedded(card: Card) -> list[dict[str, Any]]:
    """For export, which has none of the files that came in the card's zip or picture."""
    icon = icon_of(card)
    return [
        asset | {"uri": "ccdefault:", "ext": "png"} if is_embedded else asset
        for asset in assets_of(card)
        if not (is_embedded := embedded_path(str(asset.get("uri")))) or asset is icon
    ]


def embedded_path(uri: str) -> str | None:
    return found[1] if (found := _EMBEDDED.fullmatch(uri)) else None


def inline_data(uri: str) -> bytes:
    return from_base64(uri.partition(",")[2].encode()) if uri.startswith("data:") else b""


def from_base64(text: bytes) -> bytes:
    """In either alphabet, and with or without padding."""
    try:
        return base64.b64decode(text.translate(bytes.maketrans(b"-_", b"+/")) + b"==")
    except ValueError:
        return b""
