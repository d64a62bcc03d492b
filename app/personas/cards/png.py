"""Reading a PNG chunk by chunk. A card lives in its text chunks, and so may many large assets.

Pillow would have to decode the picture to reach text that follows it. It also gives up on a damaged
picture and on long compressed text, and neither should stop a card.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from app.personas.cards.card import LARGEST_PART, check_size

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_HEADER = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
_LONGEST_KEYWORD = 80
_MOST_CHUNKS = 1_000_000


class _Chunk(NamedTuple):
    kind: bytes
    start: int
    """Where its data starts."""
    length: int


def read_card_text(file: IO[bytes]) -> bytes | None:
    """`ccv3` wins over `chara`, and the last chunk with a keyword wins."""
    found = {}
    for chunk in _chunks(file):
        if chunk.kind in _TEXTS:
            keyword = file.read(min(chunk.length, _LONGEST_KEYWORD)).partition(b"\0")[0].lower()
            if keyword in (b"ccv3", b"chara"):
                found[keyword] = chunk
    texts = (_text_of(file, found[keyword]) for keyword in (b"ccv3", b"chara") if keyword in found)
    return next(filter(None, texts), None)


def without_texts(file: IO[bytes]) -> bytes:
    """Nothing, if the picture is too large."""
    picture = bytearray(SIGNATURE)
    for chunk in _chunks(file):
        if chunk.kind not in _TEXTS:
            if len(picture) + chunk.length > LARGEST_PART:
                return b""
            picture += _HEADER.pack(chunk.length, chunk.kind)
            picture += file.read(chunk.length + _CHECKSUM_BYTES)
        if chunk.kind == b"IEND":
            break
    return bytes(picture)


def _chunks(file: IO[bytes]) -> Iterator[_Chunk]:
    """With the file at the start of each one's data."""
    file.seek(len(SIGNATURE))
    for _ in range(_MOST_CHUNKS):
        if len(header := file.read(_HEADER.size)) < _HEADER.size:
            return
        length, kind = _HEADER.unpack(header)
        yield (chunk := _Chunk(kind, file.tell(), length))
        file.seek(chunk.start + length + _CHECKSUM_BYTES)


def _text_of(file: IO[bytes], chunk: _Chunk) -> bytes:
    """Some image editors compress a text chunk when they save the picture again."""
    file.seek(chunk.start)
    text = check_size(file.read(min(chunk.length, LARGEST_PART + 1))).partition(b"\0")[2]
    if chunk.kind == b"tEXt":
        return text
    is_compressed = chunk.kind == b"zTXt" or text[:1] == b"\1"
    body = text[1:] if chunk.kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    if not is_compressed:
        return body
    try:
        return check_size(zlib.decompressobj().decompress(body, LARGEST_PART + 1))
    except zlib.error:
        return b""
