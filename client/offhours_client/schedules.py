from collections.abc import AsyncIterator, Sequence
from datetime import date
from typing import Any, Literal, cast

from offhours_client import types
from offhours_client.resource import Resource, given, segment


class ScheduleClient(Resource):
    def events(
        self,
        start: types.When | None = None,
        end: types.When | None = None,
        *,
        conversation_id: str | None = None,
    ) -> AsyncIterator[types.ScheduleEvent]:
        """With a `conversation_id`, that user's appointments too."""
        return self._each(
            "/schedule", conversation_id=conversation_id, **{"from": start, "to": end}
        )

    async def generate(
        self,
        scope: Literal["day", "week", "month"],
        *,
        anchor_date: date | str | None = None,
        timezone: str | None = None,
        special_dates: dict[date, str] | None = None,
        wait: float | None = None,
    ) -> types.Generation:
        occasions = [{"date": day, "name": name} for day, name in (special_dates or {}).items()]
        body = given(
            scope=scope, anchor_date=anchor_date, timezone=timezone, special_dates=occasions
        )
        return cast(
            types.Generation, await self._call("POST", "/schedule/generate", body, wait=wait)
        )

    async def add(
        self,
        title: str,
        start_at: types.When,
        end_at: types.When,
        availability_mode: types.Mode = "online",
        **more: Any,
    ) -> types.ScheduleEvent:
        body = given(
            title=title, start_at=start_at, end_at=end_at, availability_mode=availability_mode
        )
        return cast(types.ScheduleEvent, await self._call("POST", "/schedule/events", body | more))

    async def remove(self, event_id: str) -> None:
        await self._call("DELETE", f"/schedule/events/{segment(event_id)}")

    async def prune(self, before: types.When | None = None) -> int:
        return int((await self._call("POST", "/schedule/prune", given(before=before)))["pruned"])

    async def set_routine(self, blocks: Sequence[types.Block]) -> None:
        await self._call("PUT", "/routine", {"blocks": list(blocks)})

    async def icalendar(self) -> bytes:
        return (await self._transport.send("GET", f"{self._path}/schedule.ics")).content
