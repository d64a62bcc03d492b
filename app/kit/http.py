from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_LONGEST_RETRY_AFTER_SECONDS = 3600.0


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response asks us to wait, or 0."""
    value = headers.get("retry-after", "")
    seconds = 0.0
    try:
        seconds = float(value)
    except ValueError:
        with suppress(ValueError, TypeError):
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return min(seconds, _LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else 0
