"""The field types that every request shares."""

import re
from datetime import UTC, datetime
from functools import cache, partial
from typing import Annotated, Any, ClassVar
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticSerializationError, to_json

from app.text.strings import clean, clean_json

MAX_JSON_DEPTH = 32
MAX_NAME_LENGTH = 200
MAX_LINE_LENGTH = 2_000
MAX_TEXT_LENGTH = 32_000

_CONTAINERS = (dict, list)
_ID = re.compile(r"[A-Za-z0-9_.:@+=-]{1,128}")
_OFFSET_WITH_LOST_PLUS = re.compile(r"(T[\d:.]+) (\d\d:\d\d)$")


def check_depth(value: Any, allowed: int = MAX_JSON_DEPTH) -> None:
    level: list[Any] = [[value]]
    for _ in range(allowed + 1):
        level = [
            item
            for node in level
            for item in (node.values() if isinstance(node, dict) else node)
            if isinstance(item, _CONTAINERS)
        ]
        if not level:
            return
    raise ValueError(f"JSON may be nested {MAX_JSON_DEPTH} levels deep at most")


def _is_clean(value: Any) -> bool:
    """Nearly every body is, and writing it out is several times quicker than walking it."""
    try:
        written = to_json(value)
    except PydanticSerializationError:  # A lone surrogate.
        return False
    return not (b"\\u0000" in written or b"NaN" in written or b"Infinity" in written)


class Input(BaseModel):
    """A request body: cleaned throughout, and a misspelt field is an error."""

    model_config = ConfigDict(extra="forbid")
    deepest: ClassVar[int] = MAX_JSON_DEPTH

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, value: Any) -> Any:
        check_depth(value, cls.deepest)
        return value if _is_clean(value) else clean_json(value)


def check_id(value: str) -> str:
    if not _ID.fullmatch(value):
        raise ValueError("an id is 1 to 128 letters, digits and _ - . : @ + =")
    if value in (".", ".."):
        raise ValueError("an id cannot be . or .., which no URL can hold")
    return value


def _check_not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be blank")
    return value


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" is the host's own zone, which is never used.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _check_zone(value: str) -> str:
    if name := _zone_names().get(value.strip().lower()):
        return name
    raise ValueError(f"unknown time zone {value[:64]!r}: use an IANA name such as Europe/Paris")


def _restore_plus(value: Any) -> Any:
    """In a query string, an unescaped + arrives as a space."""
    return _OFFSET_WITH_LOST_PLUS.sub(r"\1+\2", value) if isinstance(value, str) else value


def _to_utc(value: datetime, *, spare_years: int = 0) -> datetime:
    if value.tzinfo is None:
        raise ValueError("the time has no offset: end it with Z or one such as +09:00")
    if not 1900 - spare_years <= value.year <= 2999 + spare_years:
        raise ValueError("the year must be between 1900 and 2999")
    return value.astimezone(UTC)


Id = Annotated[
    str,
    AfterValidator(check_id),
    WithJsonSchema({"type": "string", "pattern": f"^{_ID.pattern}$"}),
]
PartOfName = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME_LENGTH), AfterValidator(clean)
]
Name = Annotated[PartOfName, AfterValidator(_check_not_blank)]
Line = Annotated[str, StringConstraints(max_length=MAX_LINE_LENGTH)]
Prose = Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH)]
Text = Annotated[Prose, AfterValidator(_check_not_blank)]
Zone = Annotated[str, AfterValidator(_check_zone)]
Instant = Annotated[datetime, BeforeValidator(_restore_plus), AfterValidator(_to_utc)]
StoredInstant = Annotated[datetime, AfterValidator(partial(_to_utc, spare_years=1))]
"""One that we wrote. In UTC, an `Instant` can fall just outside its years."""
