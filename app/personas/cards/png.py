"""Reading the text chunks of a PNG, which is where a card lives.

Pillow would have to decode the picture to reach text that follows it. It also gives up on a damaged
picture and on long compressed text, and neither should stop a card.
"""

import struct
import zlib
from collections.abc import Iterator

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_FRAME_BYTES = 12
_LARGEST_TEXT = 32 * 1024 * 1024


def read_texts(png: bytes, keywords: tuple[str, ...]) -> dict[str, bytes]:
    """By keyword, in lower case. The last chunk with a keyword wins."""
    found = {}
    for kind, data, _ in _chunks(png):
        raw_keyword, _, text = data.partition(b"\0")
        keyword = raw_keyword[:80].decode("latin-1").lower()
        if kind in _TEXTS and keyword in keywords:
            found[keyword] = (kind, text)
    return {keyword: _decode(kind, text) for keyword, (kind, text) in found.items()}


def without_texts(png: bytes) -> bytes:
    return SIGNATURE + b"".join(whole for kind, _, whole in _chunks(png) if kind not in _TEXTS)


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    start = len(SIGNATURE)
    while start + _FRAME_BYTES <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        end = start + _FRAME_BYTES + length
        yield kind, png[start + 8 : end - 4], png[start:end]
        start = end


def _decode(kind: bytes, text: bytes) -> bytes:
    """Some image editors compress a text chunk when they save the picture again."""
    if kind == b"tEXt":
        return text
    is_compressed = kind == b"zTXt" or text[:1] == b"\1"
    body = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    try:
        return zlib.decompressobj().decompress(body, _LARGEST_TEXT) if is_compressed else body
    except zlib.error:
        return b""
