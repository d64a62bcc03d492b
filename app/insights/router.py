from datetime import UTC, date

from fastapi import APIRouter, Request

from app.insights import reports
from app.insights.schemas import Insights
from app.kit.errors import InvalidError
from app.kit.fields import Id
from app.registry.spaces import require_persona
from app.web.access.keys import key_of
from app.web.dependencies import RuntimeDep
from app.web.usage import From, To, days_of, personas_asked_for

router = APIRouter(prefix="/v1", tags=["usage"])

_USUAL_DAYS, _MOST_DAYS = 30, 3660


@router.get("/insights")
async def get_insights(
    runtime: RuntimeDep,
    request: Request,
    first: From = None,
    last: To = None,
    persona_id: Id | None = None,
) -> Insights:
    """By whole days in UTC, with both ends' days. By default, the thirty that end today."""
    first, last = days_of(first, last)
    last = last or runtime.clocks.story.now().astimezone(UTC).date()
    first = first or date.fromordinal(max(1, last.toordinal() - _USUAL_DAYS + 1))
    if last < first:
        raise InvalidError("invalid_request", "`from` must not be after today, unless `to` is too.")
    if (last - first).days >= _MOST_DAYS:
        raise InvalidError("invalid_request", f"`from` to `to` may span {_MOST_DAYS} days at most.")
    if persona_id:
        if key := key_of(request):
            key.check_persona(persona_id)
        async with runtime.database.transaction() as transaction:
            await require_persona(transaction, persona_id)
    personas = personas_asked_for(request, persona_id)
    return Insights(items=await reports.report(runtime, personas, first, last))
