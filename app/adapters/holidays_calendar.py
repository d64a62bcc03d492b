"""The special dates port, on the `holidays` package."""

from collections.abc import Sequence
from datetime import date


def holidays_on(days: Sequence[date], country: str | None) -> dict[date, str]:
    """A country that the package does not know has no holidays."""
    if country is None:
        return {}
    import holidays

    try:
        # Left to itself, the package names holidays in the host's language.
        calendar = holidays.country_holidays(country, language="en_US")
    except NotImplementedError:
        return {}
    return {day: calendar[day] for day in days if day in calendar}
