"""Checking a picture, and making it fit to serve to anyone who has its URL."""

import io
from dataclasses import dataclass

from PIL import Image, ImageOps

from app.kit.errors import InvalidError

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_LONGEST_SIDE = 1024
_MOST_PIXELS = 50_000_000
_LARGEST_KEPT_AS_IS = 2_000_000
_HARMLESS_METADATA = ("jfif", "dpi", "gamma", "srgb", "transparency", "aspect", "background")


@dataclass(frozen=True)
class Picture:
    media_type: str
    content: bytes


def read_picture(content: bytes) -> Picture:
    """Blocks. A large picture is scaled down, and metadata, such as a photo's place, is dropped."""
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            if _needs_no_change(image) and len(content) <= _LARGEST_KEPT_AS_IS:
                return Picture(Image.MIME[str(image.format)], content)
            return _encode_afresh(image)
    except Image.DecompressionBombError:
        raise InvalidError("invalid_image", "The image has more than 50 million pixels.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        message = "The file is not a whole PNG, JPEG, WebP or GIF image."
        raise InvalidError("invalid_image", message) from None


def _needs_no_change(image: Image.Image) -> bool:
    is_plain = all(str(key).startswith(_HARMLESS_METADATA) for key in image.info)
    return is_plain and image.format in _FORMATS and max(image.size) <= _LONGEST_SIDE


def _encode_afresh(image: Image.Image) -> Picture:
    is_photo = image.format in ("JPEG", "MPO")
    upright = ImageOps.exif_transpose(image).convert(
        "RGBA" if image.has_transparency_data else "RGB"
    )
    upright.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    upright.info.clear()
    encoded = io.BytesIO()
    upright.save(encoded, "JPEG" if is_photo else "PNG", quality=90)
    return Picture("image/jpeg" if is_photo else "image/png", encoded.getvalue())
