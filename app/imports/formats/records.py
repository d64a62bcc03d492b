"""What every format is read into."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import IO, Annotated, Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from app.conversations.message_schemas import Role
from app.imports.schemas import Choice, DateOrder, Format
from app.kit.errors import InvalidError, TooLargeError

Shape = TypeVar("Shape", bound="Record")

MOST_MESSAGES = 1_000_000
LARGEST_RECORD = 8 * 1024 * 1024
"""A line, or one message with all that its app keeps beside the text."""

_LINES_AT_A_TIME = 500


class Speaker(NamedTuple):
    id: str
    name: str
    handle: str | None = None
    role: Role | None = None
    """Where the format says which side they are."""


@dataclass(eq=False)
class Chat:
    """Its id and name may come after its messages."""

    format: Format
    id: str
    name: str
    date_order: DateOrder | None = None
    date_choices: list[Choice] = field(default_factory=list)
    """The ways to read its dates, if there are several and the caller has not chosen."""


class Said(NamedTuple):
    speaker: Speaker
    at: datetime
    """In the zone that the file's clock was in."""
    text: str
    id: str | None = None


Entries = Iterator[tuple[Chat, Said | None]]
"""None is an entry that nobody wrote, such as a call or a notice of the app's."""


class Source(NamedTuple):
    name: str
    text: IO[str]
    zone: ZoneInfo
    date_order: DateOrder | None

    def fault(self, place: str, cause: str) -> InvalidError:
        return InvalidError("invalid_export", f"{self.name}, {place}: {cause}.")

    def lines(self) -> Iterator[tuple[int, str]]:
        """From the start, each with its number and without its ending."""
        self.text.seek(0)
        for number, line in enumerate(iter(lambda: self.text.readline(LARGEST_RECORD), ""), 1):
            if len(line) == LARGEST_RECORD:
                raise self.fault(f"line {number}", f"it is over {LARGEST_RECORD >> 20} MB long")
            if number % _LINES_AT_A_TIME == 0:
                let_the_loop_run()
            yield number, line.lstrip("\ufeff").rstrip("\r\n\x00\x1a")

    def read_as(self, shape: type[Shape], value: Any, place: str) -> Shape:
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            problem = error.errors()[0]
            what = f"`{problem['loc'][0]}`" if problem["loc"] else "it"
            cause = "is missing" if problem["type"] == "missing" else "is not as the app writes it"
            raise self.fault(place, f"{what} {cause}") from None

    def placed(self, at: datetime, before: datetime | None = None) -> datetime:
        """With a zone. When the clocks go back, the message before says which hour it is in."""
        if at.tzinfo:
            return at
        first, second = at.replace(tzinfo=self.zone), at.replace(tzinfo=self.zone, fold=1)
        is_shown_twice = (first.utcoffset() or timedelta()) > (second.utcoffset() or timedelta())
        return second if is_shown_twice and before and first.astimezone(UTC) < before else first


class Record(BaseModel):
    """Part of a JSON export. Fields that we have no use for are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


def _check_year(at: datetime) -> datetime:
    if not 1900 <= at.year <= 2999:
        raise ValueError("the year is out of range")
    return at


Time = Annotated[datetime, AfterValidator(_check_year)]
"""ISO 8601, or seconds or milliseconds since 1970."""


def too_many_messages() -> TooLargeError:
    message = f"The export has over {MOST_MESSAGES:,} messages. Export fewer chats, or less time."
    return TooLargeError("export_too_large", message)


def let_the_loop_run() -> None:
    """Sleep briefly. A thread that releases the GIL only for instants starves the event loop."""
    time.sleep(0.001)
