"""Copies of the service with one guard cut out, to show that the checker notices."""

import shutil
from pathlib import Path
from typing import NamedTuple

from tests.support.servers import ROOT


class Patch(NamedTuple):
    file: str
    guard: str
    replacement: str


GUARDS = {
    "resume": Patch(
        "app/events/router.py",
        "return after if last_event_id is None else last_event_id",
        "return after",
    ),
    "external-id": Patch(
        "app/conversations/turns/intake.py",
        "if first := await _first_delivery(conversation, request):",
        "if first := None:",
    ),
    "due-time": Patch(
        "app/conversations/delivery.py",
        "        if not is_due(conversation, turn):\n            return\n",
        "",
    ),
}


def copy_without(guard: str, folder: Path) -> None:
    """`python -m app` in that folder then runs the copy."""
    for package in ("app", "migrations"):
        shutil.copytree(ROOT / package, folder / package)
    patch = GUARDS[guard]
    source = (folder / patch.file).read_text()
    if source.count(patch.guard) != 1:
        raise LookupError(f"{patch.file} no longer holds the {guard} guard as it is written here.")
    (folder / patch.file).write_text(source.replace(patch.guard, patch.replacement))
