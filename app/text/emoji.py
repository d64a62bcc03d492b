from typing import Annotated

import regex
from pydantic import AfterValidator

_ONE = regex.compile(r"(?=\p{Extended_Pictographic}|\p{RI}{2}|[#*0-9]\ufe0f?\u20e3)\X")
_LONGEST = 16


def is_emoji(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_ONE.fullmatch(text))


def _check(text: str) -> str:
    if not is_emoji(text := text.strip()):
        raise ValueError("must be one emoji")
    return text


Emoji = Annotated[str, AfterValidator(_check)]
