"""Times on the clock, in English."""

import re

HOURS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_HOUR = rf"\d\d?|{'|'.join(HOURS)}"

CLOCK = (
    rf"(?:noon|midnight|(?:half past )?(?:{_HOUR})(?:[:.][0-5]\d)?(?: ?[ap]\.?m)?(?:ish)?)\b"
    r"(?! (?:min|hour|day|week))"
)
_PARTS_OF_CLOCK = re.compile(rf"(half past )?({_HOUR})(?:[:.](\d\d))? ?([ap])?")


def readings(clock: str) -> list[int]:
    """The minutes after midnight that a `CLOCK` may mean. dateparser takes "six" for June."""
    if not (found := _PARTS_OF_CLOCK.match(clock)):
        return [(12 if clock == "noon" else 24) * 60]
    half_past, spelled, minutes, meridiem = found.groups()
    hour = int(spelled) if spelled.isdigit() else HOURS.index(spelled) + 1
    past = 30 if half_past else int(minutes or 0)
    if hour > 12 or spelled.startswith("0"):
        return [hour * 60 + past] if hour <= 24 else []
    both = [hour % 12 * 60 + past, (hour % 12 + 12) * 60 + past]
    return [both[meridiem == "p"]] if meridiem else both
