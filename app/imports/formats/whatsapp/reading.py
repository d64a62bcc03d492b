"""WhatsApp's text file. It is read twice, since only all its dates together tell their order."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, get_args

from app.imports.formats.records import (
    LARGEST_RECORD,
    MOST_MESSAGES,
    Chat,
    Entries,
    Said,
    Source,
    Speaker,
    too_many_messages,
)
from app.imports.formats.whatsapp import day_periods
from app.imports.formats.whatsapp.dates import Written, possible_orders
from app.imports.formats.whatsapp.day_periods import Hours
from app.imports.formats.whatsapp.lines import Header, read_header
from app.imports.formats.whatsapp.wording import typed_part
from app.imports.schemas import Choice, DateOrder

_MOST_LINES_BEFORE = 50


class _Entry(NamedTuple):
    line_number: int
    header: Header
    text: str


@dataclass
class _Survey:
    dates: list[Written] = field(default_factory=list)
    """In the file's order, once for each run of messages."""
    lines_of_dates: dict[Written, int] = field(default_factory=dict)
    lines_of_words: dict[tuple[str, ...], int] = field(default_factory=dict)
    has_24_hours: bool = False


def read(source: Source) -> Entries:
    if not (survey := _survey(source)).dates:
        return
    chat, at = Chat("whatsapp", source.name, source.name), None
    order = chat.date_order = _order_of_dates(source, survey, chat)
    periods, day_of = _periods(source, survey), lru_cache(16)(Written.day)
    for number, header, text in _entries(source):
        if not (header.speaker and text):
            yield chat, None
            continue
        hour, minute, second = header.time
        if hour <= 12 and (period := periods[header.words]):
            hour = day_periods.hour_in(period, hour)
        if hour > 24 or minute > 59 or second > 59:
            raise source.fault(f"line {number}", f"{hour}:{minute:02} is not a time of day")
        day = day_of(header.date, order)
        assert day  # Every date has been checked.
        at = source.placed(datetime.combine(day, time(hour % 24, minute, second)), at)
        yield chat, Said(Speaker(header.speaker, header.speaker), at, text)


def _survey(source: Source) -> _Survey:
    """Notices are passed over, since the first one can be dated later than the messages."""
    survey = _Survey()
    for count, (number, header, text) in enumerate(_entries(source)):
        if count == MOST_MESSAGES:
            raise too_many_messages()
        if not (header.speaker and text):
            continue
        if survey.dates[-1:] != [header.date]:
            survey.dates.append(header.date)
            survey.lines_of_dates.setdefault(header.date, number)
        survey.lines_of_words.setdefault(header.words, number)
        survey.has_24_hours |= header.time[0] > 12
    return survey


def _order_of_dates(source: Source, survey: _Survey, chat: Chat) -> DateOrder:
    """Of several it gives the first, and leaves the question with the chat."""
    orders = [source.date_order] if source.date_order else possible_orders(survey.dates)
    if not orders or not all(one.day(orders[0]) for one in survey.lines_of_dates):
        raise _no_such_date(source, survey.lines_of_dates)
    if len(orders) > 1:
        differing = next(one for one in survey.dates if one.day(orders[0]) != one.day(orders[1]))
        chat.date_choices = [_choice(differing, order) for order in orders]
    return orders[0]


def _periods(source: Source, survey: _Survey) -> dict[tuple[str, ...], Hours | None]:
    """A word that every header has, such as "klo", need not name a period."""
    periods = {}
    may_be_periods = len(survey.lines_of_words) > 1 and not survey.has_24_hours
    for words, number in survey.lines_of_words.items():
        periods[words] = day_periods.period_named(words, only_am_or_pm=survey.has_24_hours)
        if may_be_periods and not periods[words] and day_periods.words_in("".join(words)):
            cause = "the word beside its time is not known. Export it again with a 24-hour clock"
            raise source.fault(f"line {number}", cause)
    return periods


def _choice(written: Written, order: DateOrder) -> Choice:
    day = written.day(order) or date.min
    return Choice(value=order, label=f"{'/'.join(written.numbers)} is {day.day} {day:%B %Y}")


def _no_such_date(source: Source, lines: dict[Written, int]) -> Exception:
    """It names the first date that fails in the order that holds for longest."""
    orders = [source.date_order] if source.date_order else get_args(DateOrder)
    failures = {order: next(one for one in lines if not one.day(order)) for order in orders}
    order = max(failures, key=lambda one: lines[failures[one]])
    cause = f"{'/'.join(failures[order].numbers)} is not a date in the order {order}"
    return source.fault(f"line {lines[failures[order]]}", cause)


def _entries(source: Source) -> Iterator[_Entry]:
    """A line that only looks like a header, such as one that was pasted, continues its message."""
    first: Header | None = None
    speakers: set[str | None] = set()
    current: tuple[int, Header, bool] | None = None
    lines: list[str] = []
    size = 0

    def finished() -> Iterator[_Entry]:
        if current:
            number, header, is_marked = current
            text = typed_part("\n".join(lines), is_from_ios=header.is_from_ios, is_marked=is_marked)
            yield _Entry(number, header, text)

    for number, line in _lines(source):
        header = read_header(line)
        first = first or header
        if header and first and _is_of_the_same_export(header, first, speakers):
            yield from finished()
            current, lines, size = (number, header, line[0] == "\u200e"), [header.text], 0
            speakers.add(header.speaker)
        elif current:
            lines.append(line)
            if (size := size + len(line) + 50) > LARGEST_RECORD:
                raise source.fault(f"line {current[0]}", "its message is too long")
        elif number > _MOST_LINES_BEFORE:
            return
    yield from finished()


def _is_of_the_same_export(header: Header, first: Header, speakers: set[str | None]) -> bool:
    """Exports that were joined can differ in style. A message that was pasted has brackets."""
    if header.style == first.style:
        return True
    is_pasted = header.is_from_ios and (header.has_time_first or not first.is_from_ios)
    is_expected = header.speaker in speakers or len(speakers - {None}) < 2
    return header.speaker is not None and is_expected and not is_pasted


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """A spreadsheet saves a line that has a comma in quotation marks."""
    start = (line for _, line in islice(source.lines(), _MOST_LINES_BEFORE))
    is_quoted = next((line[0] == '"' for line in start if read_header(line.lstrip('"'))), False)
    for number, line in source.lines():
        if is_quoted and len(line) < csv.field_size_limit():
            yield number, "\t".join(next(csv.reader([line], csv.excel_tab))).rstrip("\t")
        else:
            yield number, line
