"""Checking a picture, and making it fit to serve."""

import io
import threading
from dataclasses import dataclass

from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from app.kit.errors import InvalidError

LONGEST_SIDE_IN_A_CHAT = 1600

_SHOWN_BY_BROWSERS = ("PNG", "JPEG", "WEBP", "GIF")
_FORMATS = (*_SHOWN_BY_BROWSERS, "HEIF", "AVIF")
_FROM_CAMERAS = ("JPEG", "MPO", "HEIF")
# Only a JPEG can be decoded at a fraction of its size. An iPhone's HEIC has up to 48 million.
# A scrolling screenshot of 1,440 by 24,000 is often a PNG.
_MOST_PIXELS = {"JPEG": 65_000_000, "MPO": 65_000_000, "HEIF": 50_000_000, "PNG": 35_000_000}
_MOST_PIXELS_OF_OTHERS = 17_000_000
_ONE_AT_A_TIME = threading.Lock()
_LARGEST_KEPT_AS_IS = 2_000_000
_HARMLESS_METADATA = ("jfif", "dpi", "gamma", "srgb", "transparency", "aspect", "background")

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class TooManyPixelsError(InvalidError):
    pass


@dataclass(frozen=True)
class Picture:
    media_type: str
    content: bytes


def read_picture(content: bytes, longest_side: int = 1024, least_breadth: int = 0) -> Picture:
    """Blocks. A large picture is scaled down, and metadata, such as a photo's place, is dropped.

    A long picture may pass `longest_side`, so that its shorter side keeps `least_breadth`.
    """
    try:
        with _ONE_AT_A_TIME, Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            most = _MOST_PIXELS.get(str(image.format), _MOST_PIXELS_OF_OTHERS)
            if image.width * image.height > most:
                raise Image.DecompressionBombError
            longest_side = max(longest_side, least_breadth * max(image.size) // min(image.size))
            is_small = max(image.size) <= longest_side
            image.draft(None, (longest_side, longest_side))
            image.load()
            if is_small and _is_plain(image) and len(content) <= _LARGEST_KEPT_AS_IS:
                return Picture(Image.MIME[str(image.format)], content)
            return _encode_afresh(image, longest_side)
    except Image.DecompressionBombError:
        raise TooManyPixelsError(
            "invalid_image",
            "An image may have 17 million pixels, as a PNG 35 million, as a HEIC 50 million pixels,"
            " and as a JPEG 65 million. Scale it down.",
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        message = "The file is not a whole HEIC, AVIF, PNG, JPEG, WebP or GIF image."
        raise InvalidError("invalid_image", message) from None


def _is_plain(image: Image.Image) -> bool:
    is_plain = all(str(key).startswith(_HARMLESS_METADATA) for key in image.info)
    return is_plain and image.format in _SHOWN_BY_BROWSERS


def _encode_afresh(image: Image.Image, longest_side: int) -> Picture:
    mode = "RGBA" if image.has_transparency_data else "RGB"
    is_photo = image.format in _FROM_CAMERAS and mode == "RGB"
    ImageOps.exif_transpose(image, in_place=True)
    upright = image if image.mode == mode else image.convert(mode)
    upright.thumbnail((longest_side, longest_side))
    upright.info.clear()
    encoded = io.BytesIO()
    upright.save(encoded, "JPEG" if is_photo else "PNG", quality=90)
    return Picture("image/jpeg" if is_photo else "image/png", encoded.getvalue())
