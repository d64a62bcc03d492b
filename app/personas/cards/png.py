"""The text chunks of a PNG, which is where a card lives. They may follow the picture's data."""

import struct
import zlib
from collections.abc import Iterator, Mapping

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_FRAME_BYTES = 12
_LARGEST_TEXT = 32 * 1024 * 1024


def read_texts(png: bytes, keywords: tuple[str, ...]) -> dict[str, bytes]:
    """By keyword, in lower case. The last chunk with a keyword wins."""
    found = {}
    for kind, data, _ in _chunks(png):
        raw_keyword, _, text = data.partition(b"\0")
        keyword = raw_keyword[:80].decode("latin-1").lower()
        if kind in (b"tEXt", b"zTXt", b"iTXt") and keyword in keywords:
            found[keyword] = (kind, text)
    return {keyword: _decode(kind, text) for keyword, (kind, text) in found.items()}


def with_texts(png: bytes, texts: Mapping[str, bytes]) -> bytes:
    """The picture, with these text chunks in place of any that it had."""
    parts = [SIGNATURE]
    for kind, _, whole in _chunks(png):
        if kind == b"IEND":
            parts += [_chunk(b"tEXt", key.encode() + b"\0" + text) for key, text in texts.items()]
        if kind not in (b"tEXt", b"zTXt", b"iTXt"):
            parts.append(whole)
    return b"".join(parts)


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    start = len(SIGNATURE)
    while start + _FRAME_BYTES <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        end = start + _FRAME_BYTES + length
        yield kind, png[start + 8 : end - 4], png[start:end]
        start = end


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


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
