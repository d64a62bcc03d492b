"""Asking the database about every alarm at once."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import cast

from sqlalchemy import ColumnElement, bindparam, func, literal_column, or_, select, true, union_all
from sqlalchemy.dialects.postgresql import array

from app.db.database import Database, Query
from app.db.tables import Timestamp
from app.jobs.catalog import Alarm
from app.jobs.lanes import DueJob
from app.jobs.queue import ANY_QUEUED
from app.kit.clock import Clocks

_PAGE = 500
_ONE_SECOND_IN = 20


class Sweeper:
    def __init__(self, database: Database, clocks: Clocks, alarms: Sequence[Alarm]) -> None:
        self._database, self._clocks, self._alarms = database, clocks, alarms
        self._oldest = union_all(*(_oldest_due(n, alarm) for n, alarm in enumerate(alarms)))
        self._shared = union_all(*(_shared_page(n, alarm) for n, alarm in enumerate(alarms)))
        self._may_share_at = 0.0
        leases = [_earliest(alarm).is_not(None) for alarm in alarms if alarm.is_wall_time]
        stories = [_earliest(alarm) for alarm in alarms if not alarm.is_wall_time]
        self._next = select(or_(ANY_QUEUED, *leases), func.least(*stories))

    async def due(self, *, with_grace: bool = True) -> list[DueJob]:
        by = {
            f"by_{n}": self._now(alarm) - alarm.grace * with_grace
            for n, alarm in enumerate(self._alarms)
        }
        rows = await self._database.rows(self._oldest, by)
        # A full page may hide other personas' rows. Finding those means reading all that are due,
        # so it gets only a small part of the time.
        is_full = _PAGE in Counter(row[0] for row in rows).values()
        if is_full and (began := time.monotonic()) >= self._may_share_at:
            rows = await self._database.rows(self._shared, by)
            self._may_share_at = began + (time.monotonic() - began) * _ONE_SECOND_IN
        found = ((self._alarms[row[0]], row[1]) for row in rows)
        return [DueJob(alarm.job, tuple(zip(alarm.ids, ids, strict=True))) for alarm, ids in found]

    async def next_due(self) -> datetime | None:
        """The earliest story time at which something is to happen. It may be past.

        While a job is queued or a lease is held, that is now. One statement reads them all, so no
        work can slip from one kind to another unseen.
        """
        is_busy, at = (await self._database.rows(self._next))[0]
        return self._clocks.story.now() if is_busy else cast(datetime | None, at)

    async def depths(self) -> Counter[tuple[str, str]]:
        """How many rows wait for each job, as `due` or `later`."""
        depths: Counter[tuple[str, str]] = Counter()
        for alarm in self._alarms:
            is_due = (alarm.time <= self._now(alarm)).label("is_due")
            query = select(is_due, func.count()).where(alarm.time.is_not(None), _applies(alarm))
            for due, count in await self._database.rows(query.group_by(is_due)):
                depths[alarm.job, "due" if due else "later"] += count
        return depths

    def _now(self, alarm: Alarm) -> datetime:
        return (self._clocks.wall if alarm.is_wall_time else self._clocks.story).now()


def _earliest(alarm: Alarm) -> ColumnElement[datetime]:
    return select(func.min(alarm.time)).where(_applies(alarm)).scalar_subquery()


def _applies(alarm: Alarm) -> ColumnElement[bool]:
    return true() if alarm.only is None else alarm.only


def _oldest_due(number: int, alarm: Alarm) -> Query:
    return (
        select(literal_column(str(number)), array([*alarm.ids.values()]))
        .where(alarm.time <= bindparam(f"by_{number}", type_=Timestamp), _applies(alarm))
        .order_by(alarm.time)
        .limit(literal_column(str(_PAGE)))
    )


def _shared_page(number: int, alarm: Alarm) -> Query:
    """Each persona's oldest row comes before any second one, so no persona fills the page."""
    place = (
        func.row_number()
        .over(partition_by=next(iter(alarm.ids.values())), order_by=alarm.time)
        .label("place")
    )
    return _oldest_due(number, alarm).add_columns(place).order_by(None).order_by(place, alarm.time)
