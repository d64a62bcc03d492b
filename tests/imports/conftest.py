import io
import json
from zoneinfo import ZoneInfo

import pytest

from app.imports.formats.files import Export
from app.imports.schemas import ImportOptions
from app.imports.sorting import sort


@pytest.fixture
def read():
    """The messages of an export, with no server: `(role, text, time in UTC)`."""

    def messages_of(export, zone="UTC", date_order=None, **names):
        export = json.dumps(export) if isinstance(export, dict | list) else export
        file = io.BytesIO(export.encode() if isinstance(export, str) else export)
        options = ImportOptions(**{key: name.split("|") for key, name in names.items()})
        sort(Export(file, ZoneInfo(zone), date_order), options, batches := io.BytesIO())
        lines = (json.loads(line.partition(b" ")[2]) for line in batches.getvalue().splitlines())
        return [(role, text, at[:19]) for line in lines for _, role, text, at, *_ in line]

    return messages_of
