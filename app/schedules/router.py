import asyncio
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Response
from pydantic import TypeAdapter

from app.events.schemas import Audience
from app.events.waiting import HubDep, wait_until
from app.kit.errors import InvalidError, WorkFailedError
from app.kit.fields import Id, Instant, StoredInstant
from app.registry.spaces import open_space
from app.schedules import days, generation, service
from app.schedules.calendar_export import to_icalendar
from app.schedules.schemas import (
    EventCreate,
    GenerateRequest,
    GenerationResult,
    GenerationView,
    PruneRequest,
    PruneResult,
    Routine,
    ScheduleEvent,
)
from app.schedules.timetable import FAR_FUTURE, load_timetable, position
from app.text.dates.wall_time import instant_at
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1/personas/{persona_id}", tags=["schedule"], route_class=JsonRoute)

From = Annotated[Instant | None, Query(alias="from")]
WithAppointments = Annotated[Id | None, Query(description="Adds that user's appointments.")]

_EVENT_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[StoredInstant, Id])
_WEEK = timedelta(weeks=1)
_MOST_OCCURRENCES_EXPORTED = 5000


@router.get("/schedule")
async def list_events(
    runtime: RuntimeDep,
    persona_id: Id,
    from_: From = None,
    to: Instant | None = None,
    limit: Limit = 500,
    cursor: Cursor = None,
    conversation_id: WithAppointments = None,
) -> Page[ScheduleEvent]:
    """The events that overlap a span, which by default is a week from the start of today."""
    after = read_cursor(cursor, _EVENT_CURSOR)
    async with open_space(runtime, persona_id, "read") as space:
        start = from_ or instant_at(space.today, 0, space.persona.zone)
        end = to or start + _WEEK
        _check_order(start, end)
        start = max(start, after[0]) if after else start
        timetable = await load_timetable(space, start, end, conversation_id)
    events = (
        event for event in timetable.events(start, end) if not after or position(event) > after
    )
    page, next_cursor = cut_page(list(islice(events, limit + 1)), limit, position)
    return Page(items=[service.to_view(event) for event in page], next_cursor=next_cursor)


@router.get(
    "/schedule.ics", response_class=Response, responses={200: {"content": {"text/calendar": {}}}}
)
async def export_calendar(
    runtime: RuntimeDep,
    persona_id: Id,
    from_: From = None,
    to: Instant | None = None,
    conversation_id: WithAppointments = None,
) -> Response:
    """By default every stored event, and the routine from a week ago to 13 weeks ahead."""
    start, end = from_ or service.FAR_PAST, to or FAR_FUTURE
    _check_order(start, end)
    async with open_space(runtime, persona_id, "read") as space:
        timetable = await load_timetable(space, start, end, conversation_id)
    repeat_from = from_ or space.now - _WEEK
    repeating = timetable.repeating(repeat_from, to or repeat_from + 14 * _WEEK)
    events = chain(timetable.stored, islice(repeating, _MOST_OCCURRENCES_EXPORTED))
    name, views = space.persona.display_name, map(service.to_view, events)
    return Response(
        await asyncio.to_thread(to_icalendar, name, views, space.now), media_type="text/calendar"
    )


@router.post("/schedule/events", status_code=201)
async def create_event(runtime: RuntimeDep, persona_id: Id, body: EventCreate) -> ScheduleEvent:
    event = service.to_fact(body, "api")
    async with open_space(runtime, persona_id, "exclusive") as space:
        await service.replace_events(space, [], [event])
    return service.to_view(event)


@router.delete("/schedule/events/{event_id}", status_code=204)
async def delete_event(runtime: RuntimeDep, persona_id: Id, event_id: Id) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        await service.remove_event(space, event_id)


@router.post("/schedule/prune")
async def prune_events(
    runtime: RuntimeDep, persona_id: Id, body: PruneRequest | None = None
) -> PruneResult:
    """Retire the events that have ended by then. It writes markers, and changes no fact."""
    async with open_space(runtime, persona_id, "exclusive") as space:
        before = body.before if body and body.before else space.now
        return PruneResult(pruned=await service.prune(space, before))


@router.get("/routine")
async def get_routine(runtime: RuntimeDep, persona_id: Id) -> Routine:
    async with open_space(runtime, persona_id, "read") as space:
        routine = await service.current_routine(space)
    return Routine(blocks=routine.metadata["blocks"] if routine else [])


@router.put("/routine")
async def set_routine(runtime: RuntimeDep, persona_id: Id, body: Routine) -> Routine:
    """The week that repeats in the persona's zone. It needs no model."""
    async with open_space(runtime, persona_id, "exclusive") as space:
        await service.set_routine(space, body)
    return body


@router.delete("/routine", status_code=204)
async def delete_routine(runtime: RuntimeDep, persona_id: Id) -> None:
    await set_routine(runtime, persona_id, Routine(blocks=[]))


@router.post(
    "/schedule/generate",
    responses={202: {"model": GenerationResult, "description": "It is under way."}},
)
async def generate_schedule(
    runtime: RuntimeDep,
    hub: HubDep,
    response: Response,
    persona_id: Id,
    body: GenerateRequest,
    wait: Wait = 0,
) -> GenerationResult:
    """Replace the span's generated events. Hand-written ones stay."""
    async with open_space(runtime, persona_id, "exclusive") as space:
        space.require_ready()
        started = generation.from_request(space, body)
        await generation.start(space, started)
    result = await wait_until(
        hub,
        Audience(persona_id),
        wait,
        lambda: get_generation(runtime, persona_id, started.id),
        lambda found: found.status != "generating",
    )
    if result.status == "failed":
        message = f"The schedule could not be generated: {result.reason}"
        raise WorkFailedError("schedule_failed", message, {"generation_id": result.id})
    response.status_code = 200 if result.status == "completed" else 202
    return result


@router.get("/schedule/generations")
async def list_generations(
    runtime: RuntimeDep, persona_id: Id, limit: Limit = 20
) -> Page[GenerationView]:
    """The latest, newest first."""
    async with open_space(runtime, persona_id, "read") as space:
        return Page(items=[*map(GenerationView.of, await generation.latest(space, limit))])


@router.get("/schedule/generations/{generation_id}")
async def get_generation(
    runtime: RuntimeDep, persona_id: Id, generation_id: Id
) -> GenerationResult:
    async with open_space(runtime, persona_id, "read") as space:
        found = await generation.get(space, generation_id)
        dates, made = found.dates, []
        if found.status == "completed":
            around = await days.events_around(space, dates[0], dates[-1], ZoneInfo(found.timezone))
            made = [
                service.to_view(event) for event in around if days.generated_for(event) in dates
            ]
    return GenerationResult.of(found, items=made)


def _check_order(start: datetime, end: datetime) -> None:
    if end < start:
        raise InvalidError("invalid_request", "`to` must not be before `from`.")
