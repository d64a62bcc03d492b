"""The schedule as iCalendar."""

import re
from collections.abc import Iterable
from datetime import datetime

import icalendar

from app.schedules.schemas import ScheduleEvent

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f]")


def to_icalendar(name: str, events: Iterable[ScheduleEvent], now: datetime) -> bytes:
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//Offhours//Schedule//EN")
    calendar.add("version", "2.0")
    # The library escapes a property that it does not know only if told that it is text.
    calendar.add("x-wr-calname", icalendar.vText(_text(name)))
    for event in events:
        entry = icalendar.Event()
        entry.add("uid", f"{event.id}@offhours")
        entry.add("dtstamp", now)
        entry.add("dtstart", event.start_at)
        entry.add("dtend", event.end_at)
        entry.add("summary", _text(event.title))
        entry.add("transp", "TRANSPARENT" if event.availability_mode == "online" else "OPAQUE")
        entry.add("x-offhours-availability", event.availability_mode)
        if event.description:
            entry.add("description", _text(event.description))
        if event.topics:
            entry.add("categories", [_text(topic) for topic in event.topics])
        calendar.add_component(entry)
    if not calendar.subcomponents:
        # RFC 5545 wants at least one component, and this one shows nothing.
        calendar.add_component(icalendar.Timezone.from_tzid("UTC"))
    return bytes(calendar.to_ical())


def _text(text: str) -> str:
    """The format can escape a line feed, and no other control character."""
    return _CONTROL_CHARACTERS.sub("", re.sub("\r\n?", "\n", text))
