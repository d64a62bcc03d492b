"""The record of why a turn went as it did."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.conversations import messages
from app.conversations.locked import LockedConversation
from app.conversations.models import Turn, traces
from app.conversations.planning.recorder import Recorder
from app.conversations.schemas import Delays, SentPlan, Trace
from app.registry import usage
from app.registry.spaces import Space

_NEW = insert(traces)
_SAVE = _NEW.on_conflict_do_update(index_elements=["turn_id"], set_={"data": _NEW.excluded.data})


def save(conversation: LockedConversation, turn: Turn, recorder: Recorder) -> None:
    data = {
        "stages": recorder.stages,
        "memories": recorder.memories,
        "prompt": recorder.prompt,
        "tries": recorder.tries,
        "tokens": vars(recorder.usage),
    }
    row = {"turn_id": turn.id, "created_at": conversation.now, "data": data}
    conversation.space.transaction.write_at_commit(_SAVE, row)
    usage.record(conversation.space, recorder.usage, conversation.id)


async def load(space: Space, turn: Turn) -> Trace:
    progress = turn.progress
    sent_ids = [bubble.message_id for bubble in progress.sent if bubble.message_id]
    sent = await messages.by_ids(space, turn.conversation_id, sent_ids)
    texts = {message.id: message.statement for message in sent}
    bubbles = [
        bubble.model_copy(update={"text": texts.get(bubble.message_id or "", bubble.text)})
        for bubble in progress.bubbles
    ]
    plan = progress.mode and SentPlan(
        mode=progress.mode,
        messages=[bubble.text for bubble in bubbles if bubble.text],
        tool_calls=progress.tool_calls,
        withdrawn_bubbles=progress.withdrawn_bubbles,
    )
    recorded = await space.transaction.scalar(
        select(traces.c.data).where(traces.c.turn_id == turn.id)
    )
    return Trace(
        **vars(turn),
        **recorded or {},
        availability=progress.availability,
        attempts=progress.attempts,
        plan=plan,
        delays=Delays(**dict(progress) | {"arrived_at": turn.arrived_at, "bubbles": bubbles}),
    )
