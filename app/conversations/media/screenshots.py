"""Cutting a long picture into parts, since a vision model shrinks whatever it is given. Blocks."""

import io
import math
from itertools import pairwise

from PIL import Image

from app.personas.pictures import Picture

LEAST_BREADTH = 1080
"""A phone's text can be read at this width."""

# Endpoints shrink a side that is longer than about this.
_PART_LENGTH = 1560
# One screen of the tallest phones, at 21:9, is still legible whole.
_LONGEST_WHOLE = 2.4
# A line of text that one part cuts is whole in the next.
_OVERLAP = 120
_MOST_PARTS = 16


def parts_of(picture: Picture) -> list[Picture]:
    """From the top, or from the left. An ordinary picture is its own one part."""
    with Image.open(io.BytesIO(picture.content)) as image:
        breadth, length = sorted(image.size)
        if length <= max(_PART_LENGTH, breadth * _LONGEST_WHOLE):
            return [picture]
        count = min(math.ceil((length - _OVERLAP) / (_PART_LENGTH - _OVERLAP)), _MOST_PARTS)
        edges = [(length - _OVERLAP) * number // count for number in range(count + 1)]
        spans = [(start, end + _OVERLAP) for start, end in pairwise(edges)]
        is_tall = image.height > image.width
        boxes = [(0, a, breadth, b) if is_tall else (a, 0, b, breadth) for a, b in spans]
        return [_encode(image.crop(box)) for box in boxes]


def _encode(part: Image.Image) -> Picture:
    part, encoded = part.convert("RGBA"), io.BytesIO()
    if part.getchannel("A").getextrema() != (255, 255):
        part.save(encoded, "PNG")
        return Picture("image/png", encoded.getvalue())
    part.convert("RGB").save(encoded, "JPEG", quality=90, subsampling=0)
    return Picture("image/jpeg", encoded.getvalue())
