"""Checking a picture, and making it fit to serve to anyone who has its URL."""

import io
import threading
from dataclasses import dataclass

from PIL import Image, ImageOps

from app.kit.errors import InvalidError

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_LONGEST_SIDE = 1024
# A JPEG can be decoded at a fraction of its size. Any other takes four bytes a pixel, twice over.
_MOST_PIXELS_OF_A_JPEG = 50_000_000
_MOST_PIXELS = 17_000_000
_ONE_AT_A_TIME = threading.Lock()
_LARGEST_KEPT_AS_IS = 2_000_000
_HARMLESS_METADATA = ("jfif", "dpi", "gamma", "srgb", "transparency", "aspect", "background")


@dataclass(frozen=True)
class Picture:
    media_type: str
    content: bytes


def read_picture(content: bytes) -> Picture:
    """Blocks. A large picture is scaled down, and metadata, such as a photo's place, is dropped."""
    try:
        with _ONE_AT_A_TIME, Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            most = _MOST_PIXELS_OF_A_JPEG if _is_photo(image) else _MOST_PIXELS
            if image.width * image.height > most:
                raise Image.DecompressionBombError
            is_small = max(image.size) <= _LONGEST_SIDE
            image.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
            image.load()
            if is_small and _is_plain(image) and len(content) <= _LARGEST_KEPT_AS_IS:
                return Picture(Image.MIME[str(image.format)], content)
            return _encode_afresh(image)
    except Image.DecompressionBombError:
        message = (
            "An image may have 17 million pixels, or as a JPEG 50 million pixels. Scale it down."
        )
        raise InvalidError("invalid_image", message) from None
    except (OSError, ValueError, SyntaxError, EOFError):
        message = "The file is not a whole PNG, JPEG, WebP or GIF image."
        raise InvalidError("invalid_image", message) from None


def _is_photo(image: Image.Image) -> bool:
    return image.format in ("JPEG", "MPO")


def _is_plain(image: Image.Image) -> bool:
    is_plain = all(str(key).startswith(_HARMLESS_METADATA) for key in image.info)
    return is_plain and image.format in _FORMATS


def _encode_afresh(image: Image.Image) -> Picture:
    is_photo, mode = _is_photo(image), "RGBA" if image.has_transparency_data else "RGB"
    ImageOps.exif_transpose(image, in_place=True)
    upright = image if image.mode == mode else image.convert(mode)
    upright.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    upright.info.clear()
    encoded = io.BytesIO()
    upright.save(encoded, "JPEG" if is_photo else "PNG", quality=90)
    return Picture("image/jpeg" if is_photo else "image/png", encoded.getvalue())
