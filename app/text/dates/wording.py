"""Times and durations in plain English, whatever the host's locale."""

from datetime import date, datetime, timedelta

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def say_date(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def say_day(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()]} {say_date(day)}"


def say_moment(moment: datetime) -> str:
    weekday, month = WEEKDAYS[moment.weekday()], MONTHS[moment.month - 1]
    return f"{weekday} {moment.day} {month}, {moment:%H:%M} ({moment.year})"


def say_duration(duration: timedelta) -> str:
    minutes = duration.total_seconds() / 60
    if minutes >= 47 * 60:
        return f"{round(minutes / 1440)} days"
    if minutes >= 100:
        return f"{round(minutes / 60)} hours"
    return f"{round(minutes)} minutes" if minutes >= 2 else "a moment"
