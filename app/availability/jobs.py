from app.availability.models import presence
from app.availability.presence import announce, announce_in_conversation, ring_alarms
from app.jobs.catalog import Alarm, Handler, Job
from app.registry.passes import Pass, Step
from app.registry.spaces import open_space, unless_erased
from app.runtime import Runtime


@unless_erased
async def announce_availability(
    runtime: Runtime, persona_id: str, conversation_id: str | None = None
) -> None:
    """A change in one conversation takes a shared lock, so it holds up no other."""
    async with open_space(
        runtime, persona_id, "write" if conversation_id else "exclusive"
    ) as space:
        await (
            announce_in_conversation(space, conversation_id) if conversation_id else announce(space)
        )


HANDLERS: dict[Job, Handler] = {Job.ANNOUNCE_AVAILABILITY: announce_availability}
PASSES: dict[Pass, Step] = {Pass.PRESENCE: ring_alarms}
ALARMS = [
    Alarm(
        Job.ANNOUNCE_AVAILABILITY,
        presence.c.check_at,
        {"persona_id": presence.c.persona_id, "conversation_id": presence.c.conversation_id},
    )
]
